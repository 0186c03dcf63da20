"""Commands that only perf has go to the next perf on PATH."""
import os
import pty
import shutil
import subprocess

import pytest

from support import PROGRAM


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path.parent


@pytest.fixture
def installed(tmp_path):
    return script(tmp_path / "installed/perf", 'printf "[%s]" "$@"; exit 7')


def path_of(*folders):
    return {"PATH": ":".join(map(str, folders))}


@pytest.mark.parametrize("arguments", [
    ["stat", "-e", "task-clock", "--", "a b", ""],
    ["--debug", "verbose=2", "--no-pager", "sched", "latency"],
    ["--buildid-dir", "report", "inject", "-b"],
    ["help", "trace"],
    ["script", "report", "flamegraph"],
    ["version", "--build-options"],
    ["--list-cmds"],
])
def test_perf_gets_the_arguments_and_gives_the_status(perfsym, installed, arguments):
    done = perfsym.run(*arguments, env=path_of(installed), status=7)
    assert (done.stdout, done.stderr) == ("".join(f"[{word}]" for word in arguments), "")


@pytest.mark.parametrize("arguments, status", [
    ("--buildid-dir stat version", 0), ("script -i stat", 1), ("report trace", 1), ("stats", 2)])
def test_other_lines_stay_with_us(perfsym, installed, arguments, status):
    assert "[" not in perfsym.run(*arguments.split(), env=path_of(installed), status=status).stdout


def test_a_terminal_is_told(perfsym, installed):
    terminal, device = pty.openpty()
    subprocess.run([PROGRAM, "stat"], env={**perfsym.env, **path_of(installed)}, stderr=device,
                   stdout=subprocess.DEVNULL)
    os.close(device)
    assert os.read(terminal, 4096).decode() == f"perfsym: handing 'stat' to {installed}/perf\r\n"


@pytest.mark.parametrize("make", [
    lambda path: path.symlink_to(PROGRAM),
    lambda path: shutil.copy(PROGRAM, path),
    lambda path: script(path, f'exec {PROGRAM} "$@"'),
    lambda path: script(path, f'{PROGRAM} --no-pager "$@"'),
], ids=["link", "copy", "wrapper", "forking wrapper"])
def test_a_perf_that_leads_back_is_passed_over(perfsym, installed, tmp_path, make):
    ours = tmp_path / "ours"
    ours.mkdir()
    make(ours / "perf")
    assert perfsym.run("stat", env=path_of(ours, ours, installed), status=7).stdout.endswith("[stat]")
    assert "linux-perf" in perfsym.run("stat", env=path_of(ours, ours), status=1).stderr


def test_what_cannot_run_is_passed_over(perfsym, installed, tmp_path):
    (tmp_path / "folder/perf").mkdir(parents=True)
    (tmp_path / "text").mkdir()
    (tmp_path / "text/perf").touch()
    assert perfsym("stat", env=path_of(tmp_path / "folder", tmp_path / "text", installed), status=7) == "[stat]"


def test_perf_s_workload_may_hand_off_too(perfsym, tmp_path):
    folder = script(tmp_path / "installed/perf", 'echo "$1"; shift; "$@"')
    assert perfsym("stat", PROGRAM, "trace", env=path_of(folder)) == "stat\ntrace\n"


def test_an_ignored_signal_stays_ignored(perfsym, tmp_path):
    folder = script(tmp_path / "installed/perf", "kill -PIPE $$; echo alive")
    done = subprocess.run(["/bin/sh", "-c", f"trap '' PIPE; exec {PROGRAM} stat"], capture_output=True,
                          env={**perfsym.env, **path_of(folder)})
    assert done.stdout == b"alive\n"


def test_under_the_name_perf_a_flag_that_we_lack_goes_to_perf(perfsym, installed, tmp_path):
    (tmp_path / "perf").symlink_to(PROGRAM)

    def as_perf(*arguments, path):
        done = subprocess.run([tmp_path / "perf", *arguments], capture_output=True, text=True,
                              env={**perfsym.env, **path_of(*path)})
        return done.returncode, done.stdout + done.stderr

    line = "--no-pager", "report", "-i", "x", "--gtk"
    assert as_perf(*line, path=[tmp_path, installed]) == (7, "[--no-pager][report][-i][x][--gtk]")
    refusal = perfsym.run(*line, env=path_of(installed), status=2).stderr
    assert as_perf(*line, path=[tmp_path]) == (2, refusal)
    assert as_perf("report", "--gtx", path=[installed])[0] == 2
    for theirs in "script -F +pid,+ipc", "script -F hw:flags", "report -s sym,parallelism", "report -F +latency":
        assert as_perf(*theirs.split(), path=[installed])[0] == 7
    for ours in "script -F -ipc", "script -F +ip", "report -s sym":
        assert "none.data" in as_perf(*ours.split(), "-i", "none.data", path=[installed])[1]
