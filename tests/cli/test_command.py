"""What all commands share: flags, help, exit statuses, pipes, terminals."""
import os
import pty
import re
import subprocess
import time

import pytest

from support import PROGRAM
from support.perfdata import Recording
from support.stand_ins import Program


@pytest.fixture
def rec(tmp_path):
    rec = Recording()
    Program(tmp_path / "app", "main").map(rec, 1, 0x400000)
    for _ in range(20000):
        rec.sample(1, 0x400000)
    rec.write(tmp_path / "perf.data")
    return rec


def start(perfsym, *arguments, env=None, **streams):
    return subprocess.Popen([PROGRAM, *arguments], cwd=perfsym.folder, env={**perfsym.env, **(env or {})},
                            **{"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **streams})


def test_every_command_has_help_with_examples(perfsym):
    commands = re.findall(r"^  (\S+)  ", perfsym("--help"), re.M)
    assert "script" in commands
    for command in commands:
        text = perfsym(command, "--help")
        assert text == perfsym("help", command)
        assert f"perfsym {command}" in text.split("examples:")[1]


@pytest.mark.parametrize("arguments, message", [
    ("nothing", "'nothing' is not a command"),
    ("--nothing script", "unknown flag --nothing"),
    ("script --nothing", "flag --nothing"),
    ("script -Gy", "unknown flag -y"),
    ("script -i", "-i needs a value"),
    ("script --jobs", "--jobs needs a value"),
    ("script --jobs many", "'many' is not a number"),
    ("script --ns=1", "takes no value"),
    ("script home", "unexpected argument 'home'"),
    ("script --itrace=i", "--itrace is a flag of perf"),
    ("script -s x.py", "-s is a flag of perf"),
])
def test_wrong_usage_is_status_2(perfsym, arguments, message):
    assert message in perfsym.run(*arguments.split(), status=2).stderr


def test_a_missing_recording_is_status_1(perfsym):
    assert "perf.data: No such file" in perfsym.run("script", status=1).stderr


def test_the_cache_may_be_named_before_or_after_the_command(perfsym, rec, tmp_path):
    perfsym("--buildid-dir", "cache", "buildid-cache", "--add", "app")
    (tmp_path / "app").unlink()
    done = perfsym.run("script")
    assert "main" not in done.stdout and "100.0% of the weight has no name; `perfsym doctor`" in done.stderr
    for arguments in ["--buildid-dir=cache", "script"], ["script", "--buildid-dir", "cache"]:
        done = perfsym.run(*arguments)
        assert "main+0x0" in done.stdout and not done.stderr


def test_a_pipe_on_standard_input_is_the_default(perfsym, rec, tmp_path):
    expected = perfsym("script")
    (tmp_path / "perf.data").unlink()
    assert perfsym("script", stdin=rec.pipe()) == expected


def test_a_closed_pipe_ends_quietly(perfsym, rec):
    with start(perfsym, "script", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_full_disk_is_an_error(perfsym, rec):
    with open("/dev/full", "w") as full, start(perfsym, "script", stdout=full) as process:
        assert b"standard output: No space left" in process.stderr.read() and process.wait() == 1


def test_a_file_that_shrinks_is_an_error(perfsym, rec, tmp_path):
    with start(perfsym, "script", "--jobs", "1", stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        os.truncate(tmp_path / "perf.data", 0)
        assert b"shrank" in process.communicate()[1] and process.wait() == 1


def test_a_terminal_gets_the_pager(perfsym, rec, tmp_path):
    terminal, device = pty.openpty()
    with start(perfsym, "script", stdout=device, env={"PERF_PAGER": "cat >paged"}) as process:
        assert process.wait() == 0
    os.close(terminal)
    assert (tmp_path / "paged").read_text() == perfsym("script")


def test_a_missing_pager_is_an_error(perfsym, rec):
    terminal, device = pty.openpty()
    with start(perfsym, "script", stdout=device, env={"PERF_PAGER": "./no-such-pager"}) as process:
        assert b"cannot run the pager" in process.stderr.read() and process.wait() == 1
    os.close(terminal)


def test_slow_work_shows_progress_on_a_terminal(perfsym, rec):
    terminal, device = pty.openpty()
    with start(perfsym, "script", "--jobs", "1", stdout=subprocess.PIPE, stderr=device) as process:
        process.stdout.read(1)
        time.sleep(1.2)
        process.communicate()
    os.close(device)
    assert re.search(rb"read \d+ MB of \d+ .*\r\x1b\[K$", os.read(terminal, 65536), re.S)
