"""The syntax of -e, the attributes that follow from it, and `perfsym list`. No event is opened."""
import json
import os
import re
import subprocess

import pytest

from support import TOOLS
from support.sysfs import write_machine

HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW, BREAKPOINT = range(6)
SAMPLE = {name: 1 << bit for bit, name in enumerate(
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC "
    "IDENTIFIER".split())}
BRANCH = {name: 1 << bit for bit, name in enumerate(
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL NO_FLAGS "
    "NO_CYCLES TYPE_SAVE HW_INDEX".split())}
SKYLAKE = {"LIBPFM_FORCE_PMU": "skl"}


def ask(env, *flags):
    return subprocess.run([TOOLS / "event_attrs", *flags], env={**os.environ, **env}, capture_output=True, text=True)


def events(env, *flags):
    done = ask(env, *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


@pytest.fixture
def machine(tmp_path):
    return write_machine(tmp_path)


@pytest.mark.parametrize("text, expected", [
    ("cycles", dict(type=HARDWARE, config=0, freq=1, sample_period=999, exclude_kernel=0, inherit=1)),
    ("cs:uI", dict(type=SOFTWARE, config=3, exclude_kernel=1, exclude_hv=1, exclude_user=0, exclude_idle=1)),
    ("LLC-store-misses", dict(type=CACHE, config=0x10102)),
    ("l1d-miss-read:kpp", dict(type=CACHE, config=0x10000, precise_ip=2, exclude_user=1)),
    ("r0x1A2:G", dict(type=RAW, config=0x1a2, exclude_host=1, exclude_guest=0)),
    ("cpu/event=0x1c2,umask=3,inv,cmask=1/u", dict(type=RAW, config=0x1018003c2, exclude_kernel=1)),
    ("cpu/mem-loads,ldlat=30/P", dict(config=0x1cd, config1=30, precise_ip=3)),
    ("MEM-LOADS/period=7/", dict(type=RAW, config=0x1cd, config1=3, freq=0, sample_period=7)),
    ("cpu/r12,wide=0xffffffffffffffff,name='a,b/c'/", dict(config=0x12, config3=2**64 - 1, name="a,b/c")),
    ("cycles/call-graph=dwarf,stack-size=999,max-stack=9,no-inherit/",
     dict(sample_stack_user=1000, sample_max_stack=9, inherit=0)),
    ("sched:sched_switch", dict(type=TRACEPOINT, config=300, freq=0, sample_period=1)),
    ("probe_app:work/period=5/", dict(type=TRACEPOINT, config=302, sample_period=5, name="probe_app:work")),
    ("mem:0x1000/8:w:u", dict(type=BREAKPOINT, config1=0x1000, config2=8, bp_type=2, exclude_kernel=1)),
])
def test_one_event(machine, text, expected):
    (event,) = events(machine, "-e", text)
    assert {key: event[key] for key in expected} == expected


def test_patterns_give_several(machine):
    assert columns(events(machine, "-e", "s*:sched_*, uncore_imc/reads/", "-e", "reads"), "name type config") == [
        ("sched:sched_switch", TRACEPOINT, 300), ("sched:sched_wakeup", TRACEPOINT, 301),
        *2 * [("uncore_imc_0/reads/", 20, 0x304), ("uncore_imc_1/reads/", 21, 0x304)]]


def test_group(machine):
    assert columns(events(machine, "-e", "cs,mine{cycles:k,cpu/event=1,umask=2/}:uSD,faults"),
                   "leader disabled sample_period pinned exclude_kernel exclude_user") == [
        (0, 1, 999, 0, 0, 0), (1, 1, 999, 1, 0, 0), (1, 0, 0, 0, 1, 0), (3, 1, 999, 0, 0, 0)]


def test_hybrid_cpu(tmp_path):
    machine = write_machine(tmp_path, hybrid=True)
    assert columns(events(machine, "-e", "cycles:u,r3c,cpu_core/branch-misses/,slots"), "name type config") == [
        ("cpu_atom/cycles/u", HARDWARE, 10 << 32), ("cpu_core/cycles/u", HARDWARE, 4 << 32),
        ("cpu_atom/r3c/", 10, 0x3c), ("cpu_core/r3c/", 4, 0x3c), ("cpu_core/branch-misses/", HARDWARE, 4 << 32 | 5),
        ("cpu_atom/slots/", 10, 0x400), ("cpu_core/slots/", 4, 0x400)]
    assert columns(events(machine, "-e", "{cycles,cs,dTLB-loads}"), "name leader") == [
        ("cpu_atom/cycles/", 0), ("cpu_atom/dTLB-loads/", 0), ("cpu_core/cycles/", 2), ("cpu_core/dTLB-loads/", 2),
        ("cs", 4)]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 has only its own architecture's tables")
@pytest.mark.parametrize("text", ["mem_load_retired.l3_miss:upp", "MEM_LOAD_RETIRED:L3_MISS:upp",
                                  "skl::mem_load_retired.l3_miss/period=9/upp"])
def test_vendors_name(machine, text):
    (event,) = events({**machine, **SKYLAKE}, "-e", text)
    assert event["config"] & 0xffff == 0x20d1 and columns([event], "type precise_ip exclude_kernel") == [(RAW, 2, 1)]


@pytest.mark.parametrize("ring, size", [("64K", 8192), ("1M", 32768), ("1024", 65528)])
def test_stack_copy_is_as_large_as_the_ring_allows(machine, ring, size):
    assert events(machine, "--call-graph", "dwarf", "-m", ring)[0]["sample_stack_user"] == size


@pytest.mark.parametrize("flags, message", [
    ("-e nonsense", "nonsense: unknown event; `perfsym list`"),
    ("-e sched:nonsense", "sched:nonsense: unknown event"),
    ("-e iTLB-stores", "unknown event"),
    ("-e cycles:z", "'z' are not modifiers"),
    ("-e cycles:pppp", "the most precise is ppp"),
    ("-e cpu/umask=256/", "umask: it can be at most 0xff"),
    ("-e cpu/color=1/", "cpu has no such term"),
    ("-e cpu/event=x/", "'x' is not a number"),
    ("-e cpu/event=1", "lack their closing /"),
    ("-e {cycles", "lacks its }"),
    ("-e cycles}", "closes no group"),
    ("-e cycles,", "name is missing"),
    ("-e mem:here", "it is not mem:ADDRESS"),
    ("-F 9 -c 9", "either -F or -c"),
    ("--call-graph dwarf,70000", "from 1 to 65528"),
    ("--call-graph dwarf,65528 -m 64K", "give a larger -m"),
    ("--call-graph lbr -b", "needs the branch records"),
    ("-k sundial", "-k takes monotonic"),
    ("-m 3X", "-m takes"),
    ("-j sideways", "no kind of branch"),
])
def test_refusal(machine, flags, message):
    done = ask(machine, *flags.split())
    assert done.returncode == 1 and message in done.stderr


def test_missing_tracefs_is_the_cause(machine):
    assert "sudo mount -t tracefs" in ask({**machine, "TRACEFS_PATH": "/missing"}, "-e", "sched:sched_switch").stderr


def first_attr_of_perf(env, folder, flags):
    """What `perf record -vv` shows of its first event, whether or not the kernel then takes it."""
    log = subprocess.run(["perf", "record", "-vv", "-N", "-B", "--no-bpf-event", "-o", "out", *flags, "true"],
                         cwd=folder, env={**os.environ, **env, "HOME": str(folder)}, capture_output=True,
                         text=True).stderr
    block = next(block for block in log.split("perf_event_attr:\n")[1:] if "sample_type" in block.split("---")[0])
    attr = {}
    for key, value in re.findall(r"^  (\{.*\}|\w+) +(\S+)", block.split("---")[0], re.M):
        bits = {"sample_type": SAMPLE, "branch_sample_type": BRANCH}.get(key)
        key = "sample_period" if "sample_period" in key else re.findall(r"\w+", key)[-1]
        attr[key] = sum(bits[name] for name in value.split("|")) if bits else value
    return attr


@pytest.mark.parametrize("flags", [
    *(f"-F 999 -e {text}" for text in [
        "cycles", "instructions:u", "branch-misses:kpp", "ref-cycles:uh", "stalled-cycles-backend:I", "cache-misses:D",
        "L1-dcache-load-misses", "L1-icache-prefetches", "dTLB-store-misses", "branch-loads", "node-stores", "r1a2",
        "cpu-clock:u", "minor-faults", "cpu/event=0x1c2,umask=3,inv,cmask=1/u", "cpu/mem-loads/pp",
        "cpu/config=5,config1=6,config2=7/", "{cycles,instructions}:S", "cycles/period=77/"]),
    "-c 1000 -e cycles -d", "-F 999 -e cycles -b", "-F 999 -e cycles -j any_call,u", "-e mem:0x1000/8:w",
    "-e mem:4096:x", *(f"-F 999 -e cycles --call-graph {mode}" for mode in ["fp", "lbr", "dwarf,4096"]),
])
def test_attributes_are_those_of_perf(machine, tmp_path, flags):
    ours, theirs = events(machine, *flags.split())[0], first_attr_of_perf(machine, tmp_path, flags.split())
    # We always have ids. Older perfs add the data's address to a copy of the stack.
    free = SAMPLE["ID"] | SAMPLE["IDENTIFIER"] | (SAMPLE["ADDR"] | SAMPLE["DATA_SRC"]) * ("dwarf" in flags)
    assert ours["sample_type"] | free == theirs["sample_type"] | free
    for key in ("type config config1 config2 sample_period freq pinned exclude_user exclude_kernel exclude_hv "
                "exclude_idle precise_ip bp_type branch_sample_type sample_stack_user enable_on_exec").split():
        assert ours[key] == int(str(theirs.get(key, 0)), 0), key


def listed(perfsym, machine, *words):
    return [event["name"] for event in json.loads(perfsym("list", "--json", *words, env=machine))["events"]]


def test_list_by_kind_and_pattern(perfsym, machine):
    assert listed(perfsym, machine, "pmu", "sched:*up") == [
        "cpu/mem-loads/", "cpu/slots/", "uncore_imc_0/reads/", "uncore_imc_1/reads/", "sched:sched_wakeup"]
    assert "page-faults OR faults" in perfsym("list", "sw", env=machine)
    assert perfsym("list", "-v", "probe_app", env=machine).split() == (
        "probe_app:work [Tracepoint event] pid_t pid; char comm[16];".split())


def test_whatever_is_listed_can_be_asked_for(perfsym, machine):
    machine.update(SKYLAKE if os.uname().machine == "x86_64" else {})
    names = listed(perfsym, machine)
    assert {"cpu-clock", "cpu/slots/", "probe_app:work"} < set(names)
    assert [event["name"] for event in events(machine, "-e", ",".join(names))] == names


def test_list_without_tracefs(perfsym, machine):
    machine["TRACEFS_PATH"] = "/missing"
    assert "no tracepoint events are listed" in perfsym.run("list", env=machine).stderr
    assert "sudo mount" in perfsym.run("list", "tracepoint", env=machine, status=1).stderr
