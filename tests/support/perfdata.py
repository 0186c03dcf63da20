"""Writes perf.data for cases that cannot be recorded, in any byte order and word size.

    rec = Recording(arch="s390x", big_endian=True)
    rec.event("cycles", fields="ip tid time period callchain")  # optional: see Recording.event
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 0x400000, 0x1000, "/bin/app", build_id="ab" * 20)
    rec.sample(10, 0x400010, callchain=[USER, 0x400010, 0x400200])
    rec.write(tmp_path / "perf.data")  # or .file(), .pipe(), .write_directory(path)

Each record comes one microsecond after the one before, unless it is given a `time`. Every record
also takes `cpu` and `event`, and `tid` defaults to `pid`. An id of bytes may be given in hexadecimal.
"""
import struct
from pathlib import Path

# Context markers of call chains.
HV, KERNEL, USER, USER_DEFERRED, GUEST, GUEST_KERNEL, GUEST_USER = (
    2**64 - n for n in (32, 128, 512, 640, 2048, 2176, 2560))

MODES = {"unknown": 0, "kernel": 1, "user": 2, "hypervisor": 3, "guest_kernel": 4, "guest_user": 5}

# In the order of their bits.
FIELDS = """ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user stack_user
    weight data_src identifier transaction regs_intr phys_addr aux cgroup data_page_size code_page_size
    weight_struct""".split()
READ_FORMAT = "time_enabled time_running id group lost".split()
FLAGS = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm
    freq inherit_stat enable_on_exec task watermark precise_ip_low precise_ip_high mmap_data sample_id_all
    exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid
    context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup text_poke build_id
    inherit_thread remove_on_exec sigtrap defer_callchain defer_output""".split()
FEATURES = """reserved tracing_data build_id hostname osrelease version arch nrcpus cpudesc cpuid total_mem
    cmdline event_desc cpu_topology numa_topology branch_stack pmu_mappings group_desc auxtrace stat cache
    sample_time mem_topology clockid dir_format bpf_prog_info bpf_btf compressed cpu_pmu_caps clock_data
    hybrid_topology pmu_caps cpu_domain_info e_machine cln_size""".split()

SAMPLE_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw branch_stack
    regs_user stack_user weight weight_struct data_src transaction regs_intr phys_addr cgroup data_page_size
    code_page_size aux""".split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19
BRANCH_FLAGS = {"mispredicted": 1, "predicted": 1, "in_transaction": 1, "aborted": 1, "cycles": 16,
                "type": 4, "speculation": 2, "new_type": 4, "privilege": 3, "not_taken": 1}


def mask(names, table):
    return sum(1 << table.index(name) for name in set(names))


def pad(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def text(value):
    return (value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")) + b"\0"


def binary(value):
    return bytes.fromhex(value) if isinstance(value, str) else bytes(value)


def zstd_blocks(data):
    """Stored blocks of a zstd frame that never ends, as perf's does not."""
    parts = (data[at:at + 1024] for at in range(0, len(data), 1024))
    return b"\x28\xb5\x2f\xfd\x00\x50" + b"".join((len(p) << 3).to_bytes(3, "little") + p for p in parts)


class Event:
    """`fields`, `read_format` and `flags` are names from the tables above, parted by spaces.

    `regs_user` and `regs_intr` are masks, or lists of perf's register numbers. With a `name` of
    None on every event, the recording has no descriptions of its events.
    """

    def __init__(self, name, ids, fields="ip tid time period", type=1, config=0, period=1000,
                 read_format="", flags="sample_id_all", regs_user=0, regs_intr=0, stack_user=0,
                 branch_sample_type=0, clockid=None, bp_type=0, config1=0):
        self.name, self.ids, self.type, self.config, self.period = name, ids, type, config, period
        self.fields, self.read_format, self.flags = fields.split(), read_format.split(), flags.split()
        self.flags += ["use_clockid"] * (clockid is not None)
        self.regs_user, self.regs_intr = (
            regs if isinstance(regs, int) else sum(1 << n for n in regs) for regs in (regs_user, regs_intr))
        self.stack_user, self.branch_sample_type, self.clockid = stack_user, branch_sample_type, clockid or 0
        self.bp_type, self.config1 = bp_type, config1


class Recording:
    """A string feature of None is left out. `features` takes any other, as bytes by name or number."""

    def __init__(self, arch="x86_64", big_endian=False, word_size=8, hostname="test", osrelease="6.1.0-test",
                 version="7.2", cmdline=None, attr_size=136):
        self.big_endian, self.word_size, self.attr_size = big_endian, word_size, attr_size
        self.events, self.records, self.groups, self.build_ids, self.bpf_programs = [], [], [], [], []
        self.time = 1_000_000_000
        strings = {"hostname": hostname, "osrelease": osrelease, "version": version, "arch": arch}
        self.features = {name: self.string(value) for name, value in strings.items() if value is not None}
        if cmdline:
            self.features["cmdline"] = self.pack("I", len(cmdline)) + b"".join(map(self.string, cmdline))

    def pack(self, layout, *values):
        return struct.pack(("<", ">")[self.big_endian] + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *(value % 2**64 for value in values))

    def string(self, value):
        data = pad(text(value), 64)
        return self.pack("I", len(data)) + data

    def bitfields(self, fields):
        """A 64-bit word of (value, width), laid out as the target's C compiler does."""
        word = at = 0
        for value, width in fields:
            word |= int(value) << (64 - at - width if self.big_endian else at)
            at += width
        return self.words([word])

    # Events and features.

    def event(self, name="cpu-clock", ids=None, **options):
        """Adds an Event. Without any, the first record adds one with call chains.

        Where there are several, each needs "identifier" (or all "id") among its fields.
        """
        self.events.append(Event(name, [100 + len(self.events)] if ids is None else ids, **options))
        return self.events[-1]

    def group(self, leader, members, name="{anon_group}"):
        """`members` counts the leader and the events that follow it."""
        self.groups.append(self.string(name) + self.pack("II", self.events.index(leader), members))

    def build_id(self, path, build_id, mode="user", pid=-1, sized=True):
        """An entry of the header's table. Old recorders did not store the id's size."""
        data = binary(build_id)
        body = self.pack("i20sB3x", pid, data, len(data) * sized) + pad(text(path), 64)
        self.build_ids.append((MODES[mode] | sized << 15, body))

    def bpf_program(self, program_id, functions, tag=bytes(8), name=""):
        """`functions` are (address, code), or (address, code, tag)."""
        code, count = b"".join(function[1] for function in functions), len(functions)
        arrays = [pad(code), self.words([function[0] for function in functions]),
                  pad(self.pack(f"{count}I", *(len(function[1]) for function in functions))),
                  b"".join(binary((*function, tag)[2]) for function in functions)]
        _, addresses, lengths, tags = (sum(map(len, arrays[:n])) for n in range(4))
        info = self.pack("II8sI44x16s24xIIQQ52xIQ40x", 0, program_id, binary(tag), len(code), name.encode(),
                         count, count, addresses, lengths, count, tags)
        data = b"".join(arrays)
        self.bpf_programs.append(self.pack("IIQ", len(info), len(data), 0b100011001) + info + data)

    def tracing_data(self, formats):
        """`formats` maps the name of a system to the texts of its events' `format` files."""
        def sized(value):
            return self.words([len(value)]) + value.encode()
        page = (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.word_size};\tsigned:1;\n")
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.big_endian, self.word_size, 4096)
        data += text("header_page") + sized(page) + text("header_event") + sized("")
        data += self.pack("II", 0, len(formats))
        for system, events in formats.items():
            data += text(system) + self.pack("I", len(events)) + b"".join(map(sized, events))
        self.features["tracing_data"] = data + bytes(16)

    # Records. Each method appends to `records`, a list of bytes that a test may rearrange.

    def frame(self, type, body, misc=0):
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    def raw(self, type, body=b"", misc=0):
        """A record without a sample-id trailer."""
        self.records.append(self.frame(type, body, misc))

    def identity(self, pid, tid=None, time=None, cpu=0, event=None, id=None):
        """The event of a record, and the bytes of the fields that samples and trailers share."""
        if not self.events:
            self.event(fields="ip tid time period callchain")
        event = event or self.events[0]
        if time is None:
            time = self.time = self.time + 1000
        ident = self.words([(*event.ids, 0)[0] if id is None else id])
        return event, {"tid": self.pack("ii", pid, pid if tid is None else tid), "time": self.words([time]),
                       "cpu": self.pack("iI", cpu, 0), "id": ident, "stream_id": ident, "identifier": ident}

    def record(self, type, body=b"", misc=0, pid=0, tid=None, **common):
        """A record of the kernel's, with its trailer."""
        event, values = self.identity(pid, tid, **common)
        trailer = [values[name] for name in TRAILER_ORDER if name in event.fields]
        self.raw(type, pad(body) + b"".join(trailer if "sample_id_all" in event.flags else []), misc)

    def task_record(self, type, body, misc, pid, tid, common):
        self.record(type, self.pack("ii", pid, pid if tid is None else tid) + body, misc, pid, tid, **common)

    def mmap(self, pid, start, size, path, offset=0, tid=None, build_id=None, inode=0, device=(0, 0),
             generation=0, prot="r-x", flags=2, mode="user", version=2, **common):
        """MMAP2, or MMAP with `version` 1. `flags` are mmap(2)'s: 1 is shared, 2 private."""
        misc, body = MODES[mode] | ("x" not in prot) << 13, self.words([start, size, offset])
        if version == 2:
            if build_id:
                misc |= 1 << 14
                body += self.pack("B3x20s", len(binary(build_id)), binary(build_id))
            else:
                body += self.pack("IIQQ", *device, inode, generation)
            body += self.pack("II", mask(prot.replace("-", ""), "rwx"), flags)
        self.task_record(10 if version == 2 else 1, body + text(path), misc, pid, tid, common)

    def kernel_mmap(self, start, size, path="[kernel.kallsyms]_text", offset=None, **options):
        """The kernel, whose offset is its reference symbol's address, or a module."""
        if offset is None:
            offset = start if str(path).startswith("[kernel.kallsyms]") else 0
        defaults = {"tid": 0, "mode": "kernel", "time": 0, "version": 2 if options.get("build_id") else 1}
        self.mmap(-1, start, size, path, offset, **{**defaults, **options})

    def comm(self, pid, name, tid=None, exec=False, **common):
        self.task_record(3, text(name), exec << 13, pid, tid, common)

    def task(self, type, misc, pid, parent, tid=None, parent_tid=None, **common):
        ids = (pid, parent, pid if tid is None else tid, parent if parent_tid is None else parent_tid)
        body = self.pack("4iQ", *ids, common.get("time", self.time + 1000))
        self.record(type, body, misc, pid, tid, **common)

    def fork(self, pid, parent, synthesized=False, **options):
        """A new thread is fork(pid, pid, tid=new)."""
        self.task(7, synthesized << 13, pid, parent, **options)

    def exit(self, pid, parent=1, **options):
        self.task(4, 0, pid, parent, **options)

    def ksymbol(self, address, size, name, unregister=False, type=1, **common):
        """`type` 1 is BPF, 2 other code that the kernel made."""
        self.record(17, self.pack("QIHH", address, size, type, unregister) + text(name), **common)

    def lost(self, count, **common):
        self.record(2, self.words([100, count]), **common)

    def lost_samples(self, count, **common):
        self.record(13, self.words([count]), **common)

    def switch(self, pid, out=False, preempt=False, other=None, **common):
        """With `other`, a (pid, tid), the record is of the CPU-wide kind."""
        body = self.pack("ii", *other) if other else b""
        self.record(15 if other else 14, body, out << 13 | preempt << 14, pid, **common)

    def deferred(self, pid, cookie, chain, **common):
        """The user frames of samples whose chains end in USER_DEFERRED, cookie."""
        self.record(22, self.words([cookie, len(chain), *chain]), MODES["user"], pid, **common)

    def round(self):
        self.raw(68)

    def sample(self, pid, ip, callchain=(), tid=None, time=None, cpu=0, event=None, id=None, mode=None,
               **given):
        """`mode` defaults to that of the chain's first marker, else to "user". Other fields by name:

        regs_user, regs_intr: {number: value}; `abi` 1 marks a 32-bit task
        stack_user, raw, aux: bytes; the stack is filled up to the event's `stack_user`
        branch_stack: [(from, to)] or [(from, to, {flag: value})]
        read: a count, or for a group {event: count}
        """
        event, values = self.identity(pid, tid, time, cpu, event, id)
        given = {"ip": ip, "period": event.period, "callchain": callchain, **given}
        body = b"".join(values.get(name) or self.sample_field(event, name, given)
                        for name in SAMPLE_ORDER if name in event.fields)
        self.raw(9, body, MODES[mode or ("kernel" if KERNEL in callchain[:1] else "user")])

    def sample_field(self, event, name, given):
        value = given.get(name)
        if name == "callchain":
            return self.words([len(value), *value])
        if name == "read":
            return self.read_values(event, value)
        if name == "branch_stack":
            return self.branches(event, value or [])
        if name == "raw":
            data = pad(bytes(4) + (value or b""))[4:]
            return self.pack("I", len(data)) + data
        if name == "aux":
            return self.words([len(pad(value or b""))]) + pad(value or b"")
        if name in ("regs_user", "regs_intr"):
            regs = [(value or {}).get(n, 0) for n in range(64) if getattr(event, name) >> n & 1]
            return self.words([0] if value is None else [given.get("abi", self.word_size // 4), *regs])
        if name == "stack_user" and value:
            copy = pad(value).ljust(event.stack_user, b"\0")
            return self.words([len(copy)]) + copy + self.words([len(value)])
        return self.words([value or 0])

    def read_values(self, event, value):
        def present(**items):
            return [item for name, item in items.items() if name in event.read_format]
        times = present(time_enabled=1, time_running=1)
        if "group" not in event.read_format:
            return self.words([value, *times, *present(id=event.ids[0], lost=0)])
        members = [[count, *present(id=member.ids[0], lost=0)] for member, count in value.items()]
        return self.words([len(members), *times, *sum(members, [])])

    def branches(self, event, entries):
        data = self.words([len(entries)] + [0] * bool(event.branch_sample_type & BRANCH_HW_INDEX))
        for source, target, *rest in entries:
            flags = rest[0] if rest else {}
            data += self.words([source, target])
            data += self.bitfields((flags.get(name, 0), width) for name, width in BRANCH_FLAGS.items())
        return data + self.words([0] * len(entries) * bool(event.branch_sample_type & BRANCH_COUNTERS))

    def compress(self, type=83, piece=1000, codec=zstd_blocks):
        """Replaces the records so far by COMPRESSED2 (or 81, COMPRESSED) ones, which they straddle."""
        stream, self.records = codec(b"".join(self.records)), []
        for at in range(0, len(stream), piece):
            part = stream[at:at + piece]
            self.raw(type, self.words([len(part)]) + pad(part) if type == 83 else part)
        self.features["compressed"] = self.pack("5I", 0, 1, 1, 1, 528384)

    # Containers.

    def attr(self, event):
        data = self.pack("IIQQQQ", event.type, self.attr_size, event.config, event.period,
                         mask(event.fields, FIELDS), mask(event.read_format, READ_FORMAT))
        data += self.bitfields((flag in event.flags, 1) for flag in FLAGS)
        data += self.pack("IIQQQQIiQ", 0, event.bp_type, event.config1, 0, event.branch_sample_type,
                          event.regs_user, event.stack_user, event.clockid, event.regs_intr)
        return data.ljust(self.attr_size, b"\0")[:self.attr_size]

    def all_features(self):
        """Sorted (number, bytes)."""
        features = {}
        if any(event.name for event in self.events):
            features["event_desc"] = self.pack("II", len(self.events), self.attr_size) + b"".join(
                self.attr(e) + self.pack("I", len(e.ids)) + self.string(e.name) + self.words(e.ids)
                for e in self.events)
        if self.build_ids:
            features["build_id"] = b"".join(self.frame(0, body, misc) for misc, body in self.build_ids)
        for name, items in ("group_desc", self.groups), ("bpf_prog_info", self.bpf_programs):
            if items:
                features[name] = self.pack("I", len(items)) + b"".join(items)
        return sorted((key if isinstance(key, int) else FEATURES.index(key), value)
                      for key, value in {**features, **self.features}.items())

    def file(self, killed=False):
        """The bytes of a file. One whose recorder was `killed` has no size of data, and no features."""
        self.identity(0, time=0)
        ids, attrs = b"", b""
        for event in self.events:
            attrs += self.attr(event) + self.words([104 + len(ids), 8 * len(event.ids)])
            ids += self.words(event.ids)
        data, features = b"".join(self.records), self.all_features()
        start, bits = 104 + len(ids) + len(attrs), sum(1 << number for number, _ in features)
        head = self.words([0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids), len(attrs),
                           start, 0 if killed else len(data), 0, 0])
        width = 8 * self.word_size
        for at in range(0, 256, width):
            head += self.pack("Q" if width == 64 else "I", (bits >> at) % 2**width)
        table, at = b"", start + len(data) + 16 * len(features)
        for _, value in features:
            table += self.words([at, len(value)])
            at += len(value)
        return head + ids + attrs + data + (b"" if killed else table + b"".join(v for _, v in features))

    def pipe(self):
        """The bytes that `perf record -o -` writes."""
        self.identity(0, time=0)
        parts = [self.words([0x32454c4946524550, 16])]
        parts += [self.frame(64, self.attr(event) + self.words(event.ids)) for event in self.events]
        for number, value in self.all_features():
            if FEATURES[number:number + 1] == ["tracing_data"]:
                parts.append(self.frame(66, self.pack("II", len(pad(value)), 0)) + pad(value))
            elif FEATURES[number:number + 1] != ["build_id"]:
                parts.append(self.frame(80, self.words([number]) + value))
        parts += [self.frame(67, body, misc) for misc, body in self.build_ids]
        return b"".join(parts + self.records)

    def write(self, path, pipe=False):
        Path(path).write_bytes(self.pipe() if pipe else self.file())
        return path

    def take(self):
        """Removes the records so far and returns them, for write_directory()."""
        taken, self.records = self.records, []
        return taken

    def write_directory(self, path, threads=(), kcore=None):
        """`threads` has a list of records for each data.N. `kcore` maps names in kcore_dir to bytes."""
        folder = Path(path)
        folder.mkdir()
        if threads:
            self.features["dir_format"] = self.words([1])
        self.write(folder / "data")
        for number, records in enumerate(threads):
            (folder / f"data.{number}").write_bytes(b"".join(records))
        for name, contents in (kcore or {}).items():
            (folder / "kcore_dir").mkdir(exist_ok=True)
            (folder / "kcore_dir" / name).write_bytes(contents)
        return path
