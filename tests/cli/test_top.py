"""`top` on programs that the tests start: in tmux, and as tables."""
import re
import signal
import subprocess

import pytest

from support import PROGRAM
from support.toolchain import run

# Spins in `before` until the file `switch` exists, and then in `after`, or for as long as its argument says.
SOURCE = """
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
volatile long sink;
#define SPIN(name, step) __attribute__((noipa)) void name(void) { for (long i = 0; i < 300000; i++) sink += step; }
SPIN(before, 1) SPIN(after, 2)
__attribute__((noipa)) void work(void) { access("switch", F_OK) ? before() : after(); sink++; }
int main(int argc, char **argv)
{
    alarm(120);
    while (argc < 2 || clock() < atof(argv[1]) * CLOCKS_PER_SEC)
        work(), usleep(argc < 2 ? 1000 : 0);
    return 3;
}
"""
EVENT = ["-e", "cpu-clock:u"]
ROW = re.compile(r"^[-+ ]+(\d+\.\d\d)% +(\d+\.\d\d)% .*\[\.\] (\S+)", re.M)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("top")
    (folder / "app.c").write_text(SOURCE)
    run("gcc", "-O2", "-g", "-fomit-frame-pointer", "-o", folder / "app", folder / "app.c")
    return folder / "app"


@pytest.fixture
def running(app, tmp_path):
    with subprocess.Popen([app], cwd=tmp_path) as process:
        yield process
        process.kill()


def shares(text):
    return {name: (float(children), float(own)) for children, own, name in ROW.findall(text)}


def leads(name):
    return lambda screen: next(iter(shares(screen)), None) == name


def test_tables_of_a_command(perfsym, app):
    done = perfsym.run("top", *EVENT, "-d", "0.1", "-E", "1000", app, "0.4", status=3)
    tables = done.stdout.split("\n\n")[:-1]
    last = shares(tables[-1])
    assert len(tables) >= 2 and leads("before")(tables[-1])
    assert last["before"][1] > 80 and last["main"][0] > 90 and last["work"][0] > 90  # without frame pointers


def test_entries_bound_a_table(perfsym, app):
    assert list(shares(perfsym("top", *EVENT, "-d", "60", "-E", "1", app, "0.1", status=3))) == ["before"]


@pytest.mark.parametrize("flags, shown", [
    ("--symbols work", {"work"}), ("--comms other", set()), ("--dsos absent", set()),
    ("-K --max-stack 1", {"before", "_start"})])
def test_filters(perfsym, app, flags, shown):
    tables = perfsym("top", *EVENT, "-d", "60", "--percent-limit", "50", *flags.split(), app, "0.1", status=3)
    assert set(shares(tables)) == shown


def test_zero_forgets_earlier_refreshes(perfsym, app):
    tables = perfsym("top", *EVENT, "-z", "-d", "0.1", "-F", "1000", app, "0.6", status=3)
    assert 0 < max(map(int, re.findall(r"# (\d+) samples", tables))) < 200


def test_a_signal_ends_the_tables_and_the_command(perfsym, app, tmp_path):
    command = [PROGRAM, "top", *EVENT, "-d", "0.1", "sh", "-c", f"echo $$ >child; exec {app}"]
    with subprocess.Popen(command, cwd=tmp_path, env=perfsym.env, stdout=subprocess.PIPE, text=True) as top:
        next(line for line in top.stdout if line.endswith("before\n"))
        top.send_signal(signal.SIGTERM)
        assert "samples of event" in top.stdout.read() and top.wait() == 0
    assert subprocess.run(["test", "-d", f"/proc/{(tmp_path / 'child').read_text().strip()}"]).returncode


@pytest.mark.parametrize("flags, status, words", [
    ("-d 0 true", 2, "-d takes"), ("--window 0 true", 2, "--window takes"), ("--sort nonsense true", 2, "nonsense"),
    ("./absent", 1, "cannot run ./absent"), ("-e nonsense true", None, "nonsense")])
def test_errors(perfsym, flags, status, words):
    done = perfsym.run("top", *flags.split(), status=status)
    assert words in done.stderr and done.returncode


def test_old_samples_fade_and_the_selection_stays(terminal, running, tmp_path):
    terminal.start("top", *EVENT, "-d", "0.1", "--window", "6", "-p", running.pid)
    terminal.wait("live", leads("before"))
    terminal.press("Down Up")
    (tmp_path / "switch").touch()
    terminal.wait(leads("after"), "before")
    terminal.press("f", "frozen")
    terminal.selects("before")
    terminal.press("c", "┌ work")
    terminal.press("q a", re.compile(r"Percent +before").search)
    terminal.press("Q", "exit 0")
    assert terminal.is_restored() and running.poll() is None


def test_freezing_and_zeroing(terminal, running, tmp_path):
    terminal.start("top", *EVENT, "-d", "0.1", "-p", running.pid)
    terminal.wait(leads("before"))
    frozen = terminal.press("f", "frozen")
    (tmp_path / "switch").touch()
    terminal.press("g", "▏main")
    assert shares(terminal.press("q", "Children")) == shares(frozen)
    terminal.press("f", "after")
    terminal.press("z", leads("after"), lambda screen: "before" not in screen)


def test_the_saved_window_has_the_maps_of_long_ago(perfsym, terminal, running, tmp_path):
    """Once `before` has left the window, so have the records of the maps, and the profile has been replaced."""
    terminal.start("top", *EVENT, "-d", "0.1", "--window", "1", "-p", running.pid)
    terminal.wait(leads("before"))
    (tmp_path / "switch").touch()
    while True:
        terminal.wait(leads("after"), lambda screen: "before" not in screen)
        terminal.press("Down", lambda screen: "aved" not in screen)
        screen = terminal.press("W", "aved")
        for name in re.findall(r"as (perf\.data\.\d+)", screen):
            saved = shares(perfsym("report", "-i", name, "-g", "none"))
            if "before" not in saved:
                assert saved["after"][1] > 50 and saved["main"][0] > 90
                return


def test_the_last_picture_stays(terminal, app):
    terminal.start("top", *EVENT, "-d", "0.1", app, "0.2")
    terminal.wait("ended", leads("before"))
    terminal.press("C-c", "exit 0")
    assert terminal.is_restored()
