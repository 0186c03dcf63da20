"""`report`: its tables, flags and filters."""
import json
import os
import pty
import socket
import subprocess

import pytest

from support import PROGRAM
from support.perfdata import KERNEL, USER, Recording
from support.toolchain import addresses_of, run
from support.toyprogram import Toy


@pytest.fixture
def toy(tmp_path):
    """Twenty samples of equal weight. `parse` calls itself."""
    toy = Toy(tmp_path, app=["main", "parse", "emit"], libc=["copy"])
    toy.process(20, "tool")
    toy.recording.fork(10, 10, tid=11)
    toy.recording.comm(10, "worker", tid=11)
    toy.sample("main parse", 4)
    toy.sample("main parse parse copy", 6, cpu=1)
    toy.sample("main emit copy", 3)
    toy.sample("main", 1)
    toy.sample("main emit", 2, tid=11)
    toy.sample("main copy", 4, pid=20)
    toy.write()
    return toy


def rows(perfsym, *flags):
    """The lines of a report without graphs, with their spacing reduced to single spaces."""
    text = perfsym("report", "-q", "--no-call-graph", *flags)
    return [" ".join(line.split()) for line in text.splitlines() if line]


def test_layout(perfsym, toy):
    assert perfsym("report", "--stdio", "-g", "none", "-n", "--show-total-period").split("\n") == [
        "# To display the perf.data header info, please use --header/--header-only options.",
        "#",
        "#",
        "# Total Lost Samples: 0",
        "#",
        "# Samples: 20  of event 'cpu-clock'",
        "# Event count (approx.): 2000",
        "#",
        "# Children      Self       Samples        Period  Command  Shared Object  Symbol   ",
        "# ........  ........  ............  ............  .......  .............  .........",
        "#",
        "    70.00%     5.00%             1           100  app      app            [.] main",
        "    50.00%    20.00%             4           400  app      app            [.] parse",
        "    45.00%    45.00%             9           900  app      libc           [.] copy",
        "    20.00%    20.00%             4           400  tool     libc           [.] copy",
        "    20.00%     0.00%             0             0  tool     app            [.] main",
        "    15.00%     0.00%             0             0  app      app            [.] emit",
        "    10.00%    10.00%             2           200  worker   app            [.] emit",
        "    10.00%     0.00%             0             0  worker   app            [.] main",
        "", "", ""]


@pytest.mark.parametrize("flags, expected", [
    ("-s sym", ["100.00% 5.00% [.] main", "65.00% 65.00% [.] copy", "50.00% 20.00% [.] parse",
                "25.00% 10.00% [.] emit"]),
    ("-s dso", ["100.00% 35.00% app", "65.00% 65.00% libc"]),
    ("-s comm", ["70.00% 70.00% app", "20.00% 20.00% tool", "10.00% 10.00% worker"]),
    ("-s pid --no-children", ["70.00% 10:app", "20.00% 20:tool", "10.00% 11:worker"]),
    ("-s tgid --no-children", ["80.00% 10:app", "20.00% 20:tool"]),
    ("-s cpu --no-children", ["70.00% 000", "30.00% 001"]),
    ("-s +cpu --no-children --percent-limit 25", ["30.00% app libc [.] copy 001"]),
    ("-s sym --percent-limit 65", ["100.00% 5.00% [.] main", "65.00% 65.00% [.] copy"]),
    ("-s sym --max-stack 1 --percent-limit 20",  # with Children, callers come first
     ["100.00% 5.00% [.] main", "65.00% 65.00% [.] copy", "20.00% 20.00% [.] parse"]),
    ("-s srcline --no-children --percent-limit 20", ["65.00% copy+8", "20.00% parse+8"]),
    ("-s comm,sym -c tool", ["20.00% 20.00% [.] copy", "20.00% 0.00% [.] main"]),
    ("-s sym -c tool --percentage relative", ["100.00% 100.00% [.] copy", "100.00% 0.00% [.] main"]),
    ("-s sym --tid 11", ["10.00% 10.00% [.] emit", "10.00% 0.00% [.] main"]),
    ("-s sym --pid 20 --no-children", ["20.00% [.] copy"]),
    ("-s sym -C 1 --no-children", ["100.00% [.] copy"]),
    ("-s dso,sym -d app", ["100.00% 5.00% [.] main", "50.00% 20.00% [.] parse", "25.00% 10.00% [.] emit"]),
    ("-s sym -d app --percentage relative",
     ["100.00% 14.29% [.] main", "57.14% 57.14% [.] parse", "28.57% 28.57% [.] emit"]),
    ("-s sym -S parse", ["50.00% 20.00% [.] parse"]),
    ("-s comm -S emit -c app", ["15.00% 0.00% app"]),
    ("-s comm -S copy,emit --no-children", ["45.00% app", "20.00% tool", "10.00% worker"]),
    ("-s comm -S 0x2000008 --no-children", ["45.00% app", "20.00% tool"]),
])
def test_keys_and_filters(perfsym, toy, flags, expected):
    assert rows(perfsym, *flags.split()) == expected


def test_a_dropped_column_is_named_above_the_table(perfsym, toy):
    text = perfsym("report", "-c", "tool")
    assert "# comm: tool\n" in text and "Command" not in text


def test_separator(perfsym, toy):
    lines = perfsym("report", "-g", "none", "-t", ",", "-n", "-s", "dso,sym").splitlines()
    assert lines[8:10] == ["# Children,    Self,     Samples,Shared Object,Symbol   ",
                           " 100.00%, 5.00%  , 1          ,app          ,[.] main"]


def test_hierarchy(perfsym, toy):
    text = perfsym("report", "--hierarchy", "--no-children", "-g", "none", "--percent-limit", "21")
    assert text.splitlines()[8:-2] == [
        "#       Overhead  Command / Shared Object / Symbol",
        "# ..............  ................................",
        "#",
        "    70.00%        app    ",
        "       45.00%        libc         ",
        "          45.00%        [.] copy",
        "       25.00%        app          ",
        "                        no entry >= 21.00%"]


def test_each_level_of_a_hierarchy_counts_a_sample_once(perfsym, toy):
    assert rows(perfsym, "-H", "-s", "dso,sym") == [
        "100.00% 35.00% app", "100.00% 5.00% [.] main", "50.00% 20.00% [.] parse", "25.00% 10.00% [.] emit",
        "65.00% 65.00% libc", "65.00% 65.00% [.] copy"]


def test_addresses_without_names(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    gap = toy.address("main") - 8 + 0x100
    toy.sample(["main", gap], 4)
    toy.sample(["main", 0x7000], 3)
    toy.sample(["main", 0x7001], 2)
    toy.sample([0x7002, gap + 0x10, "main"], 1)
    toy.write()
    assert rows(perfsym, "-s", "dso,sym") == [
        "100.00% 10.00% app [.] main",
        "40.00% 40.00% app [.] 0x0000000000001100",
        "30.00% 30.00% [unknown] [.] 0x0000000000007000",
        "20.00% 20.00% [unknown] [.] 0x0000000000007001",
        "10.00% 0.00% [unknown] [.] 0x0000000000007002",
        "10.00% 0.00% app [.] 0x0000000000001110"]
    assert "10.00% main;0x1110;0x7002\n" in perfsym("report", "--no-children", "-g", "folded")
    assert perfsym("report", "-U", "-q", "-s", "sym", "-g", "folded").split() == [
        "100.00%", "100.00%", "[.]", "main", "100.00%", "main"]


def test_functions_of_one_name_stay_apart(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["init", "init"])
    toy.sample("init", 3)
    toy.sample([toy.address("init") - 0x40])
    toy.write()
    assert rows(perfsym, "--no-children", "-s", "sym") == ["75.00% [.] init", "25.00% [.] init"]


def two_events(folder, grouped):
    toy = Toy(folder, events=[{"name": "cycles"}, {"name": "faults"}, {"name": "dummy"}], app=["main", "touch"])
    cycles, faults, _ = toy.events
    if grouped:
        toy.recording.group(cycles, 2)
    toy.sample("main", 3, event=cycles, period=1000)
    toy.sample("main touch", 1, event=cycles, period=2000)
    toy.sample("main touch", 2, event=faults, period=1)
    toy.write()


@pytest.mark.parametrize("grouped", [False, True])
def test_each_event_has_its_own_table(perfsym, tmp_path, grouped):
    two_events(tmp_path, grouped)
    assert rows(perfsym, "--no-children", "-s", "sym") == [
        "60.00% [.] main", "40.00% [.] touch", "100.00% [.] touch"]
    events = json.loads(perfsym("report", "--json"))["events"]
    assert [(event["name"], event["samples"], event["period"]) for event in events] == [
        ("cycles", 4, 5000), ("faults", 2, 2)]


@pytest.mark.parametrize("grouped", [False, True])
def test_perf_s_default_joins_only_recorded_groups(perfsym, tmp_path, grouped):
    two_events(tmp_path, grouped)
    (tmp_path / "perf").symlink_to(PROGRAM)
    (tmp_path / "config").write_text("[report] group = true")
    expected = perfsym("report", *["--group"] * grouped)
    assert perfsym("report", env={"PERF_CONFIG": "config"}) == expected
    for flags, text in ([], expected), (["--no-group"], perfsym("report")):
        assert subprocess.check_output(["./perf", "report", *flags], cwd=tmp_path, env=perfsym.env, text=True,
                                       stdin=subprocess.DEVNULL) == text


@pytest.mark.parametrize("grouped, title", [(False, "cycles, faults"), (True, "anon group { cycles, faults }")])
def test_group(perfsym, tmp_path, grouped, title):
    two_events(tmp_path, grouped)
    assert perfsym("report", "--group", "--no-children", "-n", "-g", "none", "-s", "sym").splitlines()[5:-2] == [
        f"# Samples: 6  of events '{title}'",
        "# Event count (approx.): 5000, 2",
        "#",
        "#         Overhead                   Samples  Symbol   ",
        "# ................  ........................  .........",
        "#",
        "    60.00%   0.00%             3           0  [.] main",
        "    40.00% 100.00%             1           2  [.] touch"]


def test_branches(perfsym, tmp_path):
    event = {"fields": "ip tid time period branch_stack", "branch_sample_type": 8}
    toy = Toy(tmp_path, events=[event], app=["main"], libc=["copy"])
    main, copy = toy.address("main"), toy.address("copy")
    call, back = (main, copy, {"cycles": 3, "predicted": 1}), (copy, main, {"mispredicted": 1})
    toy.sample("main", 2, branch_stack=[call, back, call, (main, 0x7000)])
    toy.write()
    assert "# Samples: 2  of event 'cpu-clock'\n# Event count (approx.): 8\n" in perfsym("report")
    assert rows(perfsym, "-n") == ["50.00% 4 app app [.] main [.] copy 3",
                                   "25.00% 2 app app [.] main [.] 0x0000000000007000 -",
                                   "25.00% 2 app libc [.] copy [.] main -"]
    assert rows(perfsym, "-b", "-U", "-s", "dso_to,mispredict") == ["66.67% libc N", "33.33% app Y"]
    assert rows(perfsym, "-U", "-s", "addr_from,addr_to") == [
        "66.67% [.] main+0x8 [.] copy+0x8", "33.33% [.] copy+0x8 [.] main+0x8"]
    assert rows(perfsym, "-U", "-s", "srcline_from,srcline_to") == ["66.67% main+8 copy+8", "33.33% copy+8 main+8"]
    assert json.loads(perfsym("report", "--json", "-s", "addr_to"))["events"][0]["rows"][0]["addr_to"] == "copy+0x8"
    assert rows(perfsym, "--no-branch-stack") == ["100.00% app app [.] main"]
    row = json.loads(perfsym("report", "--json"))["events"][0]["rows"][1]
    assert (row["symbol_from"], row["named_from"], row["named_to"], row["cycles"]) == ("main", True, False, 0)


def test_tracepoints_are_counted_by_payload(perfsym, tmp_path):
    recording = Recording()
    recording.event("demo:tick", type=2, config=7, fields="ip tid time period raw", period=1)
    recording.tracing_data({"demo": [
        "name: tick\nID: 7\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
        '\tfield:int n;\toffset:8;\tsize:4;\tsigned:1;\n\nprint fmt: "n=%d", REC->n\n']})
    for n in (5, 9, 9, 9):
        recording.sample(10, 0x1000, raw=recording.pack("H6xi", 7, n))
    recording.write(tmp_path / "perf.data")
    assert rows(perfsym) == ["75.00% n=9", "25.00% n=5"]


SOURCE = """\
volatile int sink;
static inline __attribute__((always_inline)) void helper(void)
{
    sink = 1; __asm__ volatile(".globl in_helper; .set in_helper, . - 1");
}
int main(void)
{
    helper();
    sink = 2; __asm__ volatile(".globl in_main; .set in_main, . - 1");
}
"""


def test_lines_and_inlined_functions(perfsym, tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    program = tmp_path / "app"
    run("gcc", "-g", "-O1", "-fPIE", "-pie", "-o", program, tmp_path / "app.c")
    marks = addresses_of(program)
    run("objcopy", "-N", "in_helper", "-N", "in_main", program)
    recording = Recording(arch=os.uname().machine)
    recording.mmap(10, 0x100000, 0x10000, program)
    for mark in ["in_helper"] * 3 + ["in_main"]:
        recording.sample(10, 0x100000 + marks[mark], [USER, 0x100000 + marks[mark]])
    recording.write(tmp_path / "perf.data")

    assert rows(perfsym, "-s", "sym") == ["100.00% 100.00% [.] main", "75.00% 0.00% [.] helper (inlined)"]
    assert rows(perfsym, "-s", "sym", "--no-inline") == ["100.00% 100.00% [.] main"]
    assert rows(perfsym, "-s", "sym", "-S", "helper") == ["75.00% 0.00% [.] helper (inlined)"]
    assert rows(perfsym, "-s", "srcline") == ["75.00% 75.00% app.c:4", "75.00% 0.00% app.c:8",
                                              "25.00% 25.00% app.c:9"]
    assert rows(perfsym, "-s", "srcline", "--no-children") == ["75.00% app.c:4", "25.00% app.c:9"]
    assert rows(perfsym, "-s", "srcfile", "--full-source-path") == [f"100.00% 100.00% {tmp_path}/app.c"]
    for grain in ("srcline", "address"):
        text = perfsym("report", "--no-children", "-g", f"folded,caller,{grain}")
        assert "75.00% main app.c:8;helper app.c:4 (inlined)\n25.00% main app.c:9\n" in text


HOSTILE = {b"</script>": "</script>", b"a;b": "a;b", b"say \"x\" 'y'": "say \"x\" 'y'", b"x,y": "x,y",
           b"two\nlines": "two\\x0alines", b"\x1b[31mred": "\\x1b[31mred", b"bad\xff": "bad\\xff"}


@pytest.mark.parametrize("name, shown", HOSTILE.items())
def test_a_hostile_name_stays_one_name(perfsym, tmp_path, name, shown):
    toy = Toy(tmp_path, app=["main", name])
    toy.process(20, name)
    toy.sample(["main", name], pid=20)
    toy.write()
    flags = ["report", "-q", "--no-children", "-s", "comm,sym"]
    assert perfsym(*flags).splitlines()[:3] == [
        f"   100.00%  {shown:7}  [.] {shown}", " " * 12 + "|", " " * 12 + f"---{shown}"]
    assert perfsym(*flags, "-g", "folded").splitlines()[1] == f"100.00% {shown.replace(';', '.')};main"
    dotted = shown.replace(",", ".")
    assert [cell.strip() for cell in perfsym(*flags, "-g", "none", "-t", ",").split(",")] == [
        "100.00%", dotted, f"[.] {dotted}"]
    row, = json.loads(perfsym(*flags, "--json"))["events"][0]["rows"]
    assert row["comm"] == row["symbol"] == row["graph"][0]["frames"][0]["symbol"] == name.decode(
        errors="backslashreplace")


def test_json(perfsym, toy):
    report = json.loads(perfsym("report", "--json", "-s", "pid,cpu,sym", "-g", "none", "--percent-limit", "35"))
    assert report == {"version": 1, "sort": ["pid", "cpu", "symbol"], "lost_samples": 0, "events": [
        {"name": "cpu-clock", "samples": 20, "period": 2000, "rows": [
            {"self": {"percent": 5, "samples": 1, "period": 100},
             "children": {"percent": 40, "samples": 8, "period": 800},
             "pid": 10, "pid_comm": "app", "cpu": 0,
             "symbol": "main", "mode": ".", "named": True, "inlined": False}]}]}
    nested = json.loads(perfsym("report", "--json", "-H", "-s", "dso,sym"))["events"][0]["rows"]
    assert [(row["dso"], [inner["symbol"] for inner in row["rows"]]) for row in nested] == [
        ("app", ["main", "parse", "emit"]), ("libc", ["copy"])]


def test_percentages_round_as_printf_does(perfsym, tmp_path):
    periods = [1, 3, 5, 7, 25, 75, 125, 201, 1001]
    periods.append(20000 - sum(periods))
    toy = Toy(tmp_path, app=[f"f{period}" for period in periods])
    for period in periods:
        toy.sample(f"f{period}", period=period)
    toy.write()
    assert rows(perfsym, "--no-children", "-s", "sym") == [
        f"{100 * period / 20000:.2f}% [.] f{period}" for period in reversed(periods)]


def test_header_and_lost_samples(perfsym, toy):
    toy.recording.lost_samples(7)
    toy.write()
    header, text = perfsym("report", "--header-only"), perfsym("report", "--header")
    assert f"# hostname : {socket.gethostname()}\n" in header and "Children" not in header
    assert f"# hostname : {socket.gethostname()}\n" in text and "# Total Lost Samples: 7\n" in text


def test_stats(perfsym, toy):
    assert ["SAMPLE", "events:", "20"] in [line.split()[:3] for line in perfsym("report", "--stats").splitlines()]


def test_kernel_frames_are_marked_also_as_callers(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    kernel = 0xffffffff81000000
    toy.recording.sample(10, kernel, [KERNEL, kernel, kernel + 0x10, USER, toy.address("main")])
    toy.write()
    assert rows(perfsym, "-s", "sym") == [
        "100.00% 100.00% [k] 0xffffffff81000000", "100.00% 0.00% [.] main", "100.00% 0.00% [k] 0xffffffff81000010"]


def test_a_recording_without_samples(perfsym, tmp_path):
    Toy(tmp_path, app=["main"]).write()
    assert "no samples" in perfsym.run("report").stderr
    assert perfsym.run("report", "-q").stderr == ""
    assert json.loads(perfsym("report", "--json"))["events"] == []


def test_a_terminal_gets_colour_through_the_pager(perfsym, toy):
    ours, theirs = pty.openpty()
    env = {**perfsym.env, "TERM": "xterm", "NO_COLOR": "", "PERF_PAGER": "cat > paged"}
    subprocess.run([PROGRAM, "report", "--stdio"], cwd=toy.folder, env=env,
                   stdin=theirs, stdout=theirs, check=True)
    os.close(ours)
    os.close(theirs)
    paged = (toy.folder / "paged").read_text()
    assert "\033[31m  70.00%\033[m" in paged
    assert paged == perfsym("report", "--stdio-color", "always")
    assert paged.replace("\033[31m", "").replace("\033[32m", "").replace("\033[m", "") == perfsym("report")


@pytest.mark.parametrize("flags, status, words", [
    ("-s simd", 2, "'simd'"), ("-s ,", 2, "at least one key"), ("-s symbol_to", 2, "needs branch stacks"),
    ("-g sideways", 2, "'sideways'"), ("-g graph,1,x", 2, "'x'"), ("--percent-limit nan", 2, "'nan'"),
    ("--percentage half", 2, "'half'"), ("-t .", 2, "separator"), ("--json --group", 2, "--group"),
    ("--stdio-color pink", 2, "'pink'"), ("--gtk", 2, "--gtk is a flag of perf"),
    ("--latency", 2, "--latency is a flag"),
    ("-b", 1, "perfsym record -b"),
])
def test_refusals(perfsym, toy, flags, status, words):
    done = perfsym.run("report", *flags.split(), status=status)
    assert words in done.stderr and not done.stdout


def test_a_recording_without_stacks(perfsym, tmp_path):
    toy = Toy(tmp_path, events=[{"fields": "ip tid time period"}], app=["main"])
    toy.sample("main")
    toy.write()
    assert perfsym("report", "-q") == "   100.00%  app      app            [.] main\n\n\n"
    assert "perfsym record -g" in perfsym.run("report", "-g", status=1).stderr
