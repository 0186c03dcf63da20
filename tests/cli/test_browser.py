"""The terminal browser of `report` and `annotate`, driven in tmux. Its numbers are those of --stdio."""
import re
import signal

import pytest

from support import PROGRAM
from support.finding import BASE, OTHER_ID, compile_spin, recording_of, sample
from support.toolchain import addresses_of, run
from support.toyprogram import Toy

SECOND = 10**9
ROW = re.compile(r"^[-+ ]+((?:\d+\.\d\d% +)+\S.*\[\.\] .*\S)", re.M)


def rows(text):
    return [" ".join(row.split()) for row in ROW.findall(text)]


def shows_rows_of(perfsym, *flags):
    expected = rows(perfsym("report", "--stdio", *flags))
    assert expected
    return lambda screen: rows(screen) == expected


def lines(*expected):
    """These lines follow each other, whatever their spaces and bars."""
    def has_them(screen):
        return "\n".join(expected) in "\n".join(" ".join(re.sub("[█-▏]", " ", line).split())
                                                for line in screen.splitlines())
    return has_them


@pytest.fixture
def toy(tmp_path):
    """100 samples: the first second parses, and the second runs, also in another process."""
    toy = Toy(tmp_path, app=["main", "parse", "lex", "run", "step"], lib=["copy"])
    toy.process(20, "helper")
    stacks = [("main parse lex", 30, 10), ("main parse copy", 15, 10), ("main parse", 5, 10),
              ("main run step copy", 25, 10), ("main run", 15, 10), ("main run step", 10, 20)]
    time = 2 * SECOND
    for stack, count, pid in stacks:
        for _ in range(count):
            toy.sample(stack, pid=pid, time=time)
            time += SECOND // 50
    toy.write()
    return toy


@pytest.mark.parametrize("flags", ["", "--no-children", "-n --show-total-period", "--sort pid,symbol", "-d lib",
                                   "--percent-limit 26", "-i perf.data -i perf.data"])
def test_rows_are_those_of_stdio(perfsym, terminal, toy, flags):
    screen = terminal.start("report", *flags.split(), size=(120, 24))
    expected = rows(perfsym("report", "--stdio", *flags.split()))
    if flags == "-d lib":  # the text drops the column that has one value
        assert rows(screen) == [row.replace("app", "app lib") for row in expected]
    else:
        assert sorted(rows(screen)) == sorted(expected) and rows(screen)[0] == expected[0]
    terminal.press("q", "exit 0")
    assert terminal.is_restored()


def test_trees_open_in_place(terminal, toy):
    terminal.start("report")
    terminal.press("+", lines("- 90.00% 0.00% app app [.] main", "50.00% ├─+ parse", "40.00% └─+ run", "+ 50.00%"))
    terminal.press("Down +", lines("50.00% ├─- parse", "30.00% │ ├── lex", "15.00% │ └── copy", "40.00% └─+ run"))
    terminal.press("C Home e", lines("40.00% └─- run", "25.00% step", "copy", "+ 50.00%"))
    terminal.press("C r / c o p y Enter E", "callers",
                   lines("- 40.00% 40.00% app lib [.] copy", "25.00% ├─- step", "│ run", "│ main", "15.00% └─- parse"))


def test_sorting_keeps_the_numbers(terminal, toy):
    by_children = rows(terminal.start("report"))
    by_self = rows(terminal.press("s", lambda screen: rows(screen)[0].endswith("copy")))
    assert sorted(by_self) == sorted(by_children)
    assert [row.split()[1] for row in by_self[:4]] == ["40.00%", "30.00%", "15.00%", "10.00%"]
    terminal.click(60, 2)
    terminal.wait(lambda screen: [row.split()[-1] for row in rows(screen)][:3] == ["copy", "lex", "main"])


def test_zooms(perfsym, terminal, toy):
    everything = shows_rows_of(perfsym)
    terminal.start("report")
    terminal.press("End t", "▸ helper", shows_rows_of(perfsym, "--pid", "20"))
    terminal.press("F", shows_rows_of(perfsym, "--pid", "20", "--percentage", "relative"))
    terminal.press("F Escape", everything)
    terminal.press("/ c o Enter d", "▸ lib")
    terminal.press("Escape", lambda screen: "/co" not in screen and rows(screen) == ["40.00% 40.00% app lib [.] copy"])
    terminal.press("d", everything)
    terminal.press("k", "Nothing passes")
    terminal.press("k L 4 5 Enter", shows_rows_of(perfsym, "--percent-limit", "45"))
    terminal.press("L x Enter", "'x' is not a number")
    terminal.press("L 0 Enter p", lines("10.00% 20 helper"))
    terminal.press("Down Enter", "▸ helper 20", shows_rows_of(perfsym, "--pid", "20"))


def test_a_range_of_time_narrows_every_view(perfsym, terminal, toy):
    assert "all 2.0 s" in terminal.start("report")
    terminal.press("T", "0.0–0.2 s", shows_rows_of(perfsym, "--time", "2,2.199"))
    terminal.press("Up End Enter", "1.6–2.0 s", shows_rows_of(perfsym, "--time", "3.6,4"))
    assert "parse" not in terminal.press("g", "▏run")
    terminal.click(1, 1, release_x=28)
    terminal.wait("0.0–0.9 s", "▏parse", lambda screen: "run" not in screen)
    terminal.press("q Escape", "all 2.0 s", shows_rows_of(perfsym))


def test_callers_and_callees(terminal, toy):
    terminal.start("report")
    terminal.press("/ p a r Enter c", lines("caller 50.00% 100.0% ┌ main app", "50.00% 10.0% self ▸ parse app",
                                            "callee 30.00% 60.0% └ lex app", "callee 15.00% 30.0% └ copy lib"))
    terminal.press("Down Down Enter", lines("caller 15.00% 37.5% ┌ parse app", "caller 25.00% 62.5% ┌ step app",
                                            "40.00% 100.0% self ▸ copy lib"))
    terminal.press("q", "▸ parse")
    terminal.press("q q", "exit 0")


def test_recursion_counts_once(terminal, tmp_path):
    toy = Toy(tmp_path, app=["main", "walk"])
    toy.sample("main walk walk walk", 3), toy.sample("main")
    toy.write()
    terminal.start("report")
    terminal.press("Down c", lines("75.00% 100.0% self ▸ walk app", "callee 75.00% 100.0% └ walk app"))


def test_flame_graph(terminal, toy):
    terminal.start("report")
    boxes = terminal.press("g", "▏all").splitlines()[3:8]
    assert [[(box.start(), box[1]) for box in re.finditer(r"▏(\w+)", line)] for line in boxes] == [
        [(0, "all")], [(0, "main")], [(0, "parse"), (40, "run")], [(0, "copy"), (12, "lex"), (40, "step")],
        [(40, "copy")]]
    terminal.press("/ c o p Enter", "/cop is in 40.00%")
    terminal.press("n", "15.00% of all")
    terminal.press("Up Right Enter", "50.00% of all, 100.00% of the width", lambda screen: "parse" not in screen)
    terminal.press("Escape", lambda screen: "/cop" not in screen)
    terminal.press("Escape", "▏parse")
    terminal.press("r", lambda screen: screen.splitlines()[4].startswith("▏copy" + " " * 27 + "▏lex"))


def test_hierarchy(terminal, toy):
    terminal.start("report", "-H")
    terminal.press("+ Down +", lines("- 90.00% 90.00% app", "- 90.00% 50.00% app", "+ 90.00% 0.00% [.] main"))


def test_events(terminal, tmp_path):
    toy = Toy(tmp_path, events=[{"name": "idle"}, {"name": "cycles"}, {"name": "faults"}], app=["work", "touch"])
    toy.sample("work", event=toy.events[1]), toy.sample("touch", event=toy.events[2])
    toy.write()
    assert "cycles (1 of 2)" in terminal.start("report")
    terminal.press("Tab", "faults (2 of 2)", "touch")
    terminal.press("Tab", "cycles (1 of 2)", "work")


def test_mouse_and_menu(terminal, toy):
    terminal.start("report")
    terminal.click(50, 4)
    terminal.selects("parse")
    terminal.click(50, 4)
    terminal.wait("├── lex")
    terminal.click(terminal.screen().splitlines()[-1].index("g flame"), 23)
    terminal.wait("▏all")
    terminal.press("q Enter", "Zoom into thread app")
    terminal.press("Down Enter", "▸ parse")


def test_help_and_header(terminal, toy):
    terminal.start("report")
    terminal.press("?", "annotate the function", "↓ more")
    terminal.press("End", "Mouse")
    terminal.press("q i", "os release : 6.1.0-test")


def test_why_is_doctors_answer(perfsym, terminal, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    toy.recording.mmap(10, 0x7000000, 0x1000, "/gone/lib.so", build_id=OTHER_ID)
    toy.sample(["main"] * 126 + [0x7000010])
    toy.write()
    terminal.start("report")
    terminal.press("s", "no name: file missing (w says why)")
    terminal.press("a", "cannot be annotated")
    screen = terminal.press("w", "/gone/lib.so: no name, file missing", "chain limit")
    commands = re.findall(r"^ {8,}(\S.*)", screen, re.M)
    assert len(commands) == 4 and all(command in perfsym("doctor") for command in commands)


@pytest.fixture
def spin(tmp_path):
    """More samples at each instruction of `spin`, into which `step` is inlined, than at the one before."""
    build_id, address = compile_spin(tmp_path)
    rec = recording_of(tmp_path / "app", offset=address & ~0xfff, at=address & 0xfff, build_id=build_id)
    listing = run("objdump", "--disassemble=spin", "--no-show-raw-insn", tmp_path / "app")
    for count, start in enumerate(re.findall(r"^ +(\w+):", listing, re.M)):
        for _ in range(count):
            sample(rec, BASE + int(start, 16))
    rec.write(tmp_path / "perf.data")


def test_annotation(perfsym, terminal, spin):
    listed = re.findall(r"^ +(\d+\.\d\d) : +\w+: +(\w+)", perfsym("annotate", "--stdio", "spin"), re.M)
    hot = [(percent, mnemonic) for percent, mnemonic in listed if percent != "0.00"]
    screen = terminal.start("annotate", "spin", size=(120, 50))
    assert re.findall(r"^ +(\d+\.\d\d) \W+\w+  (\w+)", screen, re.M) == hot and "sink += i * i" in screen
    ranked = sorted(hot, key=lambda pair: -float(pair[0]))
    for percent, _ in ranked[:3]:
        terminal.selects(percent)
        terminal.press("Tab")
    source = terminal.press("S", lambda screen: hot[0][1] + " " not in screen)
    assert sum(map(float, re.findall(r"^ +(\d+\.\d\d) +\d+  ", source, re.M))) == pytest.approx(100, abs=0.05)
    terminal.press("s", lambda screen: "sink +=" not in screen, hot[0][1])
    terminal.press("q", "Children")


def test_report_gives_its_flags_to_the_listing(terminal, spin):
    terminal.start("report", "--no-source", "-M", "intel", "--no-children", size=(120, 50))
    screen = terminal.press("a", "qword ptr")
    assert "sink +=" not in screen


def test_jumps_and_calls_are_followed(terminal, tmp_path):
    build_id, address = compile_spin(tmp_path)
    main = addresses_of(tmp_path / "app")["main"]
    rec = recording_of(tmp_path / "app", offset=main & ~0xfff, at=main & 0xfff, build_id=build_id)
    rec.write(tmp_path / "perf.data")
    terminal.start("annotate", size=(100, 60))
    terminal.press("s / s p i n Enter Enter", lambda screen: re.search(r"Percent +spin ", screen))
    screen = terminal.press("s", lambda screen: "sink +=" not in screen)
    listing = screen.splitlines()[2:]
    jump = next(place for place, line in enumerate(listing) if line.endswith("↑"))
    target = listing[jump].split()[-2]
    assert "└─" in listing[jump] and re.search(rf"┌▸ +{target}  ", screen)
    terminal.press("Home " + "Down " * jump + "Enter")
    terminal.selects(f" {target}  ")
    terminal.press("Left")
    terminal.selects("↑")
    terminal.press("Left", lambda screen: re.search(r"Percent +main ", screen))


def test_inlines_on_and_off(perfsym, terminal, spin):
    terminal.start("report", "--no-inline")
    terminal.wait("no inlines", shows_rows_of(perfsym, "--no-inline"))
    terminal.press("I", "step (inlined)", shows_rows_of(perfsym))
    terminal.press("/ s t e p Enter a", lambda screen: re.search(r"Percent +spin ", screen))


LONG_NAMES = {
    "std::panicking::catch_unwind::do_call::<&dyn Fn<(), Output = i32>, i32>": "…catch_unwind::do_call::<…>",
    "deep::space::Table<std::pair<std::string, std::vector<int> >, deep::Hash>::insert_unique":
        "Table<…>::insert_unique",
    "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop": "<Vec<…> as Drop>::drop",
    "boolean java.util.concurrent.ConcurrentHashMap.containsKey(java.lang.Object)": "ConcurrentHashMap.containsKey",
    "very::long_namespace_name::another_namespace::Stream::operator<<": "…Stream::operator<<",
    "github.com/example/project/internal/server.(*Pool).acquire": "/server.(*Pool).acquire",
}


def test_long_names_lose_what_tells_least(terminal, tmp_path):
    toy = Toy(tmp_path, app=list(LONG_NAMES))
    for count, name in enumerate(reversed(LONG_NAMES), 1):
        toy.sample([name], count)
    toy.write()
    shown = [row.split("[.] ")[1] for row in rows(terminal.start("report"))]
    assert all(name.endswith(short) for name, short in zip(shown, LONG_NAMES.values(), strict=True)), shown
    terminal.press("v", lambda screen: next(iter(LONG_NAMES)).replace(" ", "") in "".join(screen.split()))
    terminal.press("q")
    terminal.tmux("resize-window", "-x", 200, "-y", 50)
    terminal.wait(*LONG_NAMES, lambda screen: screen.splitlines()[49].endswith("q quit"))


@pytest.mark.parametrize("env, shown", [
    ({}, "宽字符"), ({"LC_ALL": "C"}, "???"), ({"NO_COLOR": "1"}, "宽字符"), ({"TERM": "vt100", "LC_ALL": "C"}, "???")])
def test_names_stay_text_on_any_terminal(terminal, tmp_path, env, shown):
    toy = Toy(tmp_path, app=["main", "\x1b[2J\x1b]0;title\x07", "宽字符" * 20])
    toy.sample(["main", "\x1b[2J\x1b]0;title\x07"]), toy.sample(["main", "宽字符" * 20])
    toy.write()
    terminal.start("report", env=env)
    screen = terminal.press("E", r"\x1b[2J\x1b]0;title\x07", shown, lambda screen: "- " in screen)
    assert "title" not in terminal.tmux("display", "-p", "#{pane_title}")
    assert screen.isascii() == ("LC_ALL" in env) and len(rows(screen)) == 3
    assert (re.search(r"\x1b\[[34][0-8]", terminal.screen(styled=True)) is None) == ("NO_COLOR" in env or "TERM" in env)


@pytest.mark.parametrize("size", [(1, 1), (12, 4), (30, 6)])
def test_every_screen_survives_a_tiny_terminal(terminal, spin, size):
    terminal.start("report")
    terminal.tmux("resize-window", "-x", size[0], "-y", size[1])
    terminal.press("E End c q g Down Enter q a S s Tab q w q ? End q v q p q Enter q C")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.press("q", "exit 0")


def test_text_where_the_browser_cannot_be(perfsym, terminal, toy):
    terminal.start("report", "-q", "-g", "none", env={"TERM": "dumb", "PERF_PAGER": ""}, until="exit 0")
    terminal.wait(shows_rows_of(perfsym))
    assert "--tui does not go with --json" in perfsym.run("report", "--tui", "--json", status=2).stderr


def test_insisting_on_a_dumb_terminal_is_an_error(terminal, toy):
    assert "use --stdio" in terminal.start("report", "--tui", env={"TERM": "dumb"}, until="exit 1")


def test_a_silent_pipe_can_be_left(terminal, toy, tmp_path):
    (tmp_path / "piped").write_bytes(toy.recording.pipe())
    terminal.start("report", "--tui", "-i", "fifo", before="mkfifo fifo; exec 3<>fifo; cat piped >&3; ",
                   until="Reading")
    terminal.press("q", "exit 0")
    assert terminal.is_restored()


@pytest.mark.parametrize("ending, status", [("C-c", 130), (signal.SIGTERM, 143), (None, 1)])
def test_the_terminal_is_left_as_it_was(terminal, toy, ending, status):
    if ending is None:
        assert "no samples in absent" in terminal.start("annotate", "absent", until="exit 1")
    else:
        terminal.start("report")
        terminal.press(ending) if isinstance(ending, str) else terminal.signal(ending)
    terminal.wait(f"exit {status}")
    assert terminal.is_restored()


def test_suspending(terminal, toy):
    terminal.shell("TERM=tmux-256color PS1='ready ' exec dash -i")
    terminal.wait("ready")
    terminal.tmux("send-keys", f"stty -g >modes; {PROGRAM} report", "Enter")
    terminal.wait("Children")
    terminal.press("C-z", "Stopped")
    terminal.tmux("send-keys", "stty -g >>modes; echo no$?ted", "Enter")
    terminal.wait("no0ted")
    assert terminal.is_restored()
    terminal.press("f g Enter", "Children")
    terminal.press("+", "├─+ parse")


def test_warnings_wait_for_the_end(terminal, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    toy.recording.mmap(10, 0x7000000, 0x1000, tmp_path / "app", build_id=OTHER_ID)
    toy.sample(["main", 0x7000010])
    toy.write()
    assert "perfsym:" not in terminal.start("report", size=(300, 24), until="1 warning (w)")
    terminal.press("w", "Warnings", "is not used")
    terminal.press("q q", "exit 0", "perfsym: ", "is not used")
