"""Small recordings that have a little of everything, for the tests of damage and as seeds for fuzzing."""
from support.perfdata import KERNEL, USER, USER_DEFERRED, Recording


def trace_format(name, number, fields, printing):
    """The `format` file of a tracepoint. `fields` are (declaration, offset, size)."""
    def lines(items):
        return "".join(f"\tfield:{text};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                       for text, offset, size in items) + "\n"
    common = lines([("unsigned short common_type", 0, 2), ("int common_pid", 4, 4)])
    return f"name: {name}\nID: {number}\nformat:\n{common}{lines(fields)}print fmt: {printing}\n"


def rich(**options):
    rec = Recording(cmdline=["perf", "record"], **options)
    basic = "identifier ip tid time cpu period "
    leader = rec.event("cycles", fields=basic + "read callchain", read_format="id group",
                       flags="sample_id_all defer_callchain")
    member = rec.event("instructions", fields=basic + "read callchain", read_format="id group")
    memory = rec.event("loads", regs_user=[6, 7, 8], regs_intr=[0], stack_user=32, fields=basic + (
        "addr callchain branch_stack regs_user stack_user weight data_src regs_intr"))
    trace = rec.event("test:open", type=2, config=7, fields=basic + "raw")
    rec.group(leader, 2)
    rec.build_id("/bin/app", "ab" * 20)
    rec.bpf_program(3, [(0xf000, b"\x90\xc3")], name="filter")
    rec.tracing_data({"test": [trace_format(
        "open", 7, [("__data_loc char[] path", 8, 4), ("u32 mode", 12, 4), ("u8 key[4]", 16, 4)],
        '"%s %#x %pI4", __get_str(path), REC->mode, REC->key')]})
    rec.kernel_mmap(0x80000000, 0x1000, build_id="cd" * 20)  # an id keeps /proc/kallsyms out of it
    rec.comm(10, "app", exec=True)
    rec.mmap(10, 0x400000, 0x1000, "/bin/app", build_id="ab" * 20)
    rec.ksymbol(0xf000, 2, "bpf_prog_0_filter")
    rec.fork(11, 10)
    rec.round()
    rec.sample(10, 0x80000010, [KERNEL, 0x80000010, USER_DEFERRED, 5], read={leader: 3, member: 4})
    rec.deferred(10, 5, [0x400010, 0x400020])
    rec.sample(11, 0x400010, [USER], event=memory, addr=8, branch_stack=[(0x400010, 0x400030)],
               regs_user={7: 0x7000, 8: 0x400010}, regs_intr={0: 1}, stack_user=bytes(range(24)))
    rec.sample(11, 0x400010, event=trace, raw=rec.pack("HxxiII4s", 7, 11, 3 << 16 | 20, 3, b"abcd") + b"/a\0")
    rec.switch(11, out=True)
    rec.lost(2)
    rec.round()
    rec.exit(11)
    return rec


def rare(**options):
    """The records that only a dump and the --show-*-events print."""
    rec = Recording(**options)
    rec.event(fields="identifier ip tid time cpu", read_format="time_enabled id")
    rec.raw(69, rec.words([1, 100, 0, -1, 10]))
    rec.raw(73, rec.words([2, 10]) + bytes(16) + rec.words([11]) + bytes(16))
    rec.raw(74, rec.pack("HH4H4x", 0, 4, 0, 1, 2, 5))
    rec.raw(74, rec.pack("HHHI6x", 1, 1, 4, 0b1101))
    rec.raw(74, rec.pack("HBxHH", 2, 0, 4, 7))
    rec.raw(78, rec.words([0, 100]) + b"msec\0\0\0\0")
    rec.raw(78, rec.words([1, 100]) + rec.pack("d", 0.5))
    rec.raw(79, rec.words([31, 7, 9]))
    rec.raw(84, rec.pack("512sQ64s256s", b"filter", 1, b"version", b"1.2"))
    rec.comm(10, "app")
    rec.record(16, rec.pack("iiQ", 10, 10, 5) + rec.words([4, 0xf0] * 5), pid=1)
    rec.record(19, rec.words([9]) + b"/jobs\0", pid=10)
    rec.ksymbol(0xf000, 2, "bpf_prog_0_filter", pid=10)
    rec.record(18, rec.pack("HHI8x", 1, 0, 3), pid=10)
    rec.record(20, rec.pack("QHH", 0xf000, 1, 2) + b"\x90\xeb\x02", pid=10)
    rec.record(11, rec.words([0x10, 0x20, 5]), pid=10)
    rec.record(12, rec.pack("ii", 10, 11), pid=10)
    rec.record(8, rec.pack("ii", 10, 11) + rec.words([7, 8, 100]), pid=10)
    rec.lost(2, pid=10)
    rec.lost_samples(3, pid=10)
    rec.record(5, rec.words([0, 100, 100]), pid=10)
    return rec


def every_container():
    """The bytes of `rich` by the name of their form."""
    compressed = rich(word_size=4, arch="armv7l")
    compressed.compress(piece=400)
    return {"file": rich().file(), "pipe": rich(big_endian=True, arch="s390x").pipe(),
            "zstd": compressed.file()}
