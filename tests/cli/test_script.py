"""The layout, fields and filters of `script`."""
import random
import subprocess

import pytest

from support.perfdata import USER, Recording
from support.stand_ins import Program, samples, stacks

AT = 0x400000


@pytest.fixture
def app(tmp_path):
    return Program(tmp_path / "app", "work", "_ZN2ns4restEi", "main")


def recording(app, fields):
    rec = Recording()
    rec.event(fields=fields)
    rec.comm(10, "app", exec=True, time=1)
    app.map(rec, 10, AT, time=2)
    return rec


@pytest.fixture
def flat(app, tmp_path):
    rec = recording(app, "ip tid time cpu period")
    rec.sample(10, AT + 4, tid=10, time=12_345_678_912, cpu=3, period=250)
    return rec.write(tmp_path / "perf.data")


@pytest.fixture
def chained(app, tmp_path):
    rec = recording(app, "ip tid time period callchain")
    rec.sample(10, AT + 4, callchain=[USER, AT + 4, AT + 0x200, AT + 0x210, 0x99], time=123456_000_001_000)
    return rec.write(tmp_path / "perf.data")


def test_a_sample_without_a_stack_is_one_line(perfsym, flat, app):
    assert perfsym("script") == (
        f"             app      10 [003]    12.345678:        250 cpu-clock:  "
        f"          400004 work+0x4 ({app.path})\n")


def test_a_stack_has_a_line_for_each_frame_and_callers_are_looked_up_one_byte_back(perfsym, chained, app):
    assert perfsym("script") == (
        "app      10 123456.000001:       1000 cpu-clock: \n"
        f"\t          400004 work+0x4 ({app.path})\n"
        f"\t          400200 ns::rest+0x100 ({app.path})\n"
        f"\t          400210 main+0x10 ({app.path})\n"
        "\t              99 [unknown] ([unknown])\n\n")


@pytest.mark.parametrize("flags, line", [
    ("-F pid", "     10 "),
    ("-F pid,tid,cpu", "     10/10      [003] "),
    ("-F time --ns", "   12.345678912: "),
    ("-F time --reltime", "    0.000000: "),
    ("-F period,event", "       250 cpu-clock: "),
    ("-F ip,sym", "           400004 work"),
    ("-F ip,dsoff", "           400004 (APP+0x1004)"),
    ("-F ip,srcline", "           400004\n  app[1004]"),
    ("-F -comm,-tid,-time,-ip -F -cpu,+pid,-period", "     10 cpu-clock: "),
    ("-F comm -F sw:event -F hw:tid", "cpu-clock: "),
])
def test_fields(perfsym, flat, app, flags, line):
    assert perfsym("script", *flags.split()) == line.replace("APP", str(app.path)) + "\n"


@pytest.mark.parametrize("flags, names", [
    ("", "work ns::rest main [unknown]"),
    ("-v", "work ns::rest(int) main [unknown]"),
    ("--no-demangle", "work _ZN2ns4restEi main [unknown]"),
    ("--max-stack 2", "work ns::rest"),
    ("-G", "work"),
])
def test_names_and_depth(perfsym, chained, flags, names):
    assert perfsym("script", "-F", "ip,sym", *flags.split()).split()[1::2] == names.split()


@pytest.mark.parametrize("flags, status, message", [
    ("-F nothing", 2, "unknown field 'nothing'"),
    ("-F ipc", 2, "'ipc' is a field of perf"),
    ("-F +pid,tid", 2, "all fields have + or -"),
    ("-F other:pid", 2, "event type"),
    ("-F symoff", 2, "needs sym"),
    ("-F addr", 1, "Samples for 'cpu-clock' event do not have ADDR attribute set. "
                   "Cannot print 'addr' field. Record with -d"),
    ("--cpu 1", 1, "--sample-cpu"),
    ("--pid x", 2, "not a list of numbers"),
    ("--pid=", 2, "--pid: the list is empty"),
    ("--comms=", 2, "--comms: the list is empty"),
    ("--time 5,4", 2, "--time"),
    ("--json --header", 2, "--json"),
    ("--itrace=i", 2, "--itrace is a flag of perf"),
])
def test_what_cannot_be_shown_is_refused(perfsym, chained, flags, status, message):
    done = perfsym.run("script", *flags.split(), status=status)
    assert message in done.stderr and not done.stdout


def test_each_event_shows_the_fields_that_it_has(perfsym, app, tmp_path):
    rec = Recording()
    short = rec.event("a", fields="identifier ip tid time")
    long = rec.event("longer", fields="identifier ip tid time cpu callchain")
    app.map(rec, 10, AT)
    rec.sample(10, AT, event=short)
    rec.sample(10, AT, event=long, cpu=12)
    rec.write(tmp_path / "perf.data")
    assert perfsym("script", "-F", "cpu,event,ip,sym") == (
        "     a:            400000 work\n[012] longer: \n\t          400000 work\n\n")


@pytest.mark.parametrize("flags, periods", [
    ("--comms other,none", [2, 3]),
    ("--comms file://names", [0, 1]),
    ("--pid 11", [2, 3]),
    ("--tid 10,12", [0, 1, 3]),
    ("--cpu 0,2-3", [0, 2, 3]),
    ("--dsos app", [0, 1, 2]),
    ("--symbols ns::rest,main", [1, 2]),
    ("--symbols 0x400100", [1]),
    ("--time 2,3.0", [1, 2]),
    ("--time ,1.5", [0]),
    ("--time 3.5,", [3]),
    ("--time 50%/2", [2, 3]),
    ("--time 0%-10%,90%-100%", [0, 3]),
    ("--pid 11 --dsos app", [2]),
])
def test_filters(perfsym, app, tmp_path, flags, periods):
    rec = recording(app, "ip tid time cpu period")
    rec.fork(11, 10, time=3)
    rec.comm(11, "other", time=4)
    rec.fork(11, 11, tid=12, time=5)
    for n, (pid, tid, offset) in enumerate([(10, 10, 0), (10, 10, 0x104), (11, 11, 0x200), (11, 12, AT)]):
        rec.sample(pid, AT + offset, tid=tid, cpu=n, time=(n + 1) * 10**9, period=n)
    rec.features["sample_time"] = rec.words([10**9, 4 * 10**9])
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfapp\r\n\r\nnone")
    assert [sample["period"] for sample in samples(perfsym, rec, *flags.split())] == periods


def test_reltime_counts_from_the_first_sample_shown(perfsym, app):
    rec = recording(app, "ip tid time")
    for n in range(6000):
        rec.sample(10, AT if n < 5000 else AT + 0x200)
    times = [sample["time_ns"] for sample in samples(perfsym, rec, "--reltime", "-S", "main", "--jobs", 8)]
    assert times == list(range(0, 1_000_000, 1000))


def test_json(perfsym, app):
    rec = recording(app, "ip tid time cpu period addr callchain")
    rec.sample(10, AT + 4, callchain=[USER, AT + 4, AT + 0x800, 7], time=99, cpu=1, addr=0xabc)
    where = {"object": str(app.path), "kind": "user"}
    nowhere = {"object": None, "kind": None}
    assert samples(perfsym, rec) == [{
        "event": "cpu-clock", "comm": "app", "pid": 10, "tid": 10, "cpu": 1, "time_ns": 99, "period": 1000,
        "data_addr": "0xabc", "frames": [
            {"addr": "0x0000000000400004", "function": "work", "offset": 4, **where},
            {"addr": "0x0000000000400800", "function": None, "reason": "no symbol", **where},
            {"addr": "0x0000000000000007", "function": None, "reason": "not mapped", **nowhere}]}]


def test_hostile_names_stay_text(perfsym, tmp_path):
    rec = Recording()
    rec.comm(10, b"a\x1b[2J\n")
    Program(tmp_path / "x\ty", b'"\\\xff\xc2\x9b\xc3\xa9\n').map(rec, 10, AT)
    rec.sample(10, AT)
    assert stacks(perfsym, rec) == ['a\x1b[2J\n: "\\\\xff\x9b\xe9\n']
    assert perfsym("script", "-F", "comm,ip,sym,dso") == (
        f'a\\x1b[2J\\x0a \n\t          400000 "\\\\xff\\xc2\\x9b\xe9\\x0a ({tmp_path}/x\\x09y)\n\n')


def test_inlines_and_lines(perfsym, tmp_path):
    (tmp_path / "a.c").write_text(
        "volatile int v;\n"
        "static inline __attribute__((always_inline)) void inner(void) { v = 1; }\n"
        "void _start(void) {\ninner(); }\n")
    subprocess.run("gcc -O2 -g -nostdlib -static -Wl,--build-id=0xabcdef12,-Ttext=0x401000 a.c",
                   shell=True, cwd=tmp_path, check=True)
    rec = Recording()
    rec.mmap(1, 0x401000, 0x1000, tmp_path / "a.out", offset=0x1000, build_id="abcdef12")
    rec.sample(1, 0x401002)
    rec.write(tmp_path / "perf.data")
    assert perfsym("script", "-F", "ip,sym,symoff,dso,srcline") == (
        "\n\t          401002 inner+0x2\n  a.c:2 (inlined)\n"
        f"\t          401002 _start+0x2 ({tmp_path}/a.out)\n  a.c:4\n\n")
    assert perfsym("script", "-F", "ip,sym,srcline", "--no-inline", "--full-source-path") == (
        f"\n\t          401002 _start\n  {tmp_path}/a.c:2\n\n")


def test_records_come_between_the_samples(perfsym, app, tmp_path):
    rec = recording(app, "ip tid time")
    rec.sample(10, AT, time=3000)
    rec.fork(11, 10, time=4000)
    rec.write(tmp_path / "perf.data")
    assert perfsym("script", "-F", "comm,time", "--show-task-events").splitlines() == [
        "             app     0.000000: PERF_RECORD_COMM exec: app:10/10",
        "             app     0.000003: ",
        "             app     0.000004: PERF_RECORD_FORK(11:11):(10:10)"]


def test_any_number_of_jobs_gives_the_same_and_the_right_frames(perfsym, tmp_path):
    programs = [Program(tmp_path / f"p{n}", *(f"f{n}_{i}" for i in range(16))) for n in range(4)]
    rng, rec, spaces, expected = random.Random(1), Recording(), {1: {}}, []
    for _ in range(20000):
        pid, choice = rng.choice(list(spaces)), rng.random()
        if choice < 0.01:
            child = rng.randrange(2, 12)
            if child != pid:
                rec.fork(child, pid)
                spaces[child] = dict(spaces[pid])
        elif choice < 0.04:
            slot = rng.randrange(1, 5)
            spaces[pid][slot] = rng.choice(programs)
            spaces[pid][slot].map(rec, pid, slot * AT)
        else:
            chain = [(rng.randrange(1, 5), rng.randrange(16)) for _ in range(rng.randrange(1, 6))]
            rec.sample(pid, AT, callchain=[USER, *(slot * AT + i * 0x100 + 8 for slot, i in chain)])
            expected.append(f":{pid}: " + " ".join(
                spaces[pid][slot].functions[i] if slot in spaces[pid] else "?" for slot, i in chain))
    assert stacks(perfsym, rec, "--jobs", 8) == expected
    assert len({perfsym("script", "--jobs", jobs) for jobs in (1, 2, 8)}) == 1
