"""The `perfsym` fixture: runs the command in a scratch folder, with an empty home.

ctest shows nothing of a file that passes, so skipped tests are listed in the build folder.
"""
import os
import subprocess

import pytest

from support import BUILD, PROGRAM
from support.terminal import Terminal


def pytest_terminal_summary(terminalreporter):
    with open(BUILD / "skipped-tests", "a", buffering=1) as skipped:
        for report in terminalreporter.stats.get("skipped", []):
            _, _, reason = report.longrepr
            skipped.write(f"{report.nodeid}: {reason.removeprefix('Skipped: ')}\n")


class Runner:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        self.env = {**os.environ, "HOME": str(self.home), "XDG_CACHE_HOME": str(self.home),
                    "DEBUGINFOD_URLS": "", "PERF_CONFIG_NOSYSTEM": "1"}
        for name in "PERF_BUILDID_DIR", "PERF_CONFIG", "PERF_CONFIG_NOGLOBAL":
            self.env.pop(name, None)

    def run(self, *arguments, status=0, stdin=None, env=None, text=True):
        """Returns the finished process, after checking its exit status unless that is None."""
        feed = {"stdin": subprocess.DEVNULL} if stdin is None else {
            "input": stdin.encode() if isinstance(stdin, str) else stdin}
        done = subprocess.run([PROGRAM, *map(str, arguments)], cwd=self.folder, timeout=120,
                              capture_output=True, env={**self.env, **(env or {})}, **feed)
        done.stderr = done.stderr.decode()
        if text:
            done.stdout = done.stdout.decode()
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stderr
        return done

    def __call__(self, *arguments, **options):
        """Returns the standard output of a run that succeeds."""
        return self.run(*arguments, **options).stdout


@pytest.fixture(autouse=os.environ.get("PERFSYM_SANITIZE") == "thread")
def no_races(tmp_path_factory, monkeypatch):
    """Also sees the races of a process whose messages and status no test reads, such as one in a terminal."""
    reports = tmp_path_factory.mktemp("races")
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={reports}/report")
    yield
    assert not (text := "".join(path.read_text() for path in reports.iterdir())), text


@pytest.fixture
def perfsym(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def terminal(perfsym):
    terminal = Terminal(perfsym)
    yield terminal
    terminal.close()
