"""What -o does to the file that it names."""
import os
import stat
import subprocess

import pytest

from support import PROGRAM
from support.toyprogram import Toy

FOLDED, OTHER_USER = "app;main;a 100\n", 54321
WRITERS = [["export"], ["flamegraph"], ["archive"], ["diff", "-i", "other.data"]]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")


@pytest.fixture(autouse=True)
def toy(tmp_path):
    toy = Toy(tmp_path, app=["main", "a"])
    toy.sample("main a")
    (tmp_path / "other.data").write_bytes(toy.write().read_bytes())
    return toy


def assert_refused(perfsym, output, *arguments):
    before = (perfsym.folder / output).read_bytes()
    assert "would replace an input" in perfsym.run(*arguments, "-o", output, status=2).stderr
    assert (perfsym.folder / output).read_bytes() == before


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_no_input_is_replaced(perfsym, tmp_path, toy, command):
    perfsym("archive", "-o", "a.tar")
    toy.recording.write_directory(tmp_path / "folder", [[]], {"kallsyms": b""})
    (tmp_path / "link").symlink_to("perf.data")
    (tmp_path / "table").write_text("ffffffff81000000 T _text\n")
    for output, *flags in [("link", "-i", "perf.data"), ("a.tar", "-i", "a.tar"), ("app", "-i", "perf.data"),
                           ("folder/data", "-i", "folder"), ("folder/data.0", "-i", "folder"),
                           ("folder/kcore_dir/kallsyms", "-i", "folder"),
                           ("a.tar", "-i", "perf.data", "--archive", "a.tar"),
                           ("table", "-i", "perf.data", "--kallsyms", "table")]:
        assert_refused(perfsym, output, *command, *flags)


def test_earlier_input_and_list_of_names_are_inputs(perfsym, tmp_path):
    (tmp_path / "names").write_text("app\n")
    assert_refused(perfsym, "other.data", "export", "other.data", "perf.data")
    assert_refused(perfsym, "names", "export", "--comms", "x,file://names")


def test_standard_input_is_an_input(perfsym, tmp_path):
    with open(tmp_path / "perf.data") as recording:
        done = subprocess.run([PROGRAM, "export", "-i", "-", "-o", "perf.data"], cwd=tmp_path, env=perfsym.env,
                              stdin=recording, capture_output=True)
    assert done.returncode == 2 and (tmp_path / "perf.data").read_bytes() == (tmp_path / "other.data").read_bytes()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_mode_is_kept(perfsym, tmp_path, mode):
    (tmp_path / "out").touch()
    (tmp_path / "out").chmod(mode)
    perfsym("export", "-o", "out")
    assert (stat.S_IMODE((tmp_path / "out").stat().st_mode), (tmp_path / "out").read_text()) == (mode, FOLDED)


@needs_root
@pytest.mark.parametrize("folder_mode, owner, mode", [(0o755, OTHER_USER, 0o666), (0o1777, 0, 0o600)])
def test_owner_is_kept_unless_anyone_could_have_left_the_file(perfsym, tmp_path, folder_mode, owner, mode):
    out = tmp_path / "folder/out"
    out.parent.mkdir()
    out.touch()
    out.parent.chmod(folder_mode), out.chmod(0o666), os.chown(out, OTHER_USER, OTHER_USER)
    perfsym("archive", "-o", out)
    assert (out.stat().st_uid, stat.S_IMODE(out.stat().st_mode)) == (owner, mode)


@pytest.mark.parametrize("kind", ["symbolic", "dangling", "hard"])
def test_link_is_written_through(perfsym, tmp_path, kind):
    target, link = tmp_path / "target", tmp_path / "folder/link"
    link.parent.mkdir()
    if kind != "dangling":
        target.write_text("older, and longer than the result\n")
    os.link(target, link) if kind == "hard" else link.symlink_to("../target")
    perfsym("export", "-o", "folder/link")
    assert target.read_text() == FOLDED and link.is_symlink() == (kind != "hard")


@needs_root
@pytest.mark.parametrize("exists", [False, True])
def test_planted_link_is_not_written_through(perfsym, tmp_path, exists):
    if exists:
        (tmp_path / "target").touch()
    (tmp_path / "link").symlink_to("target")
    os.lchown(tmp_path / "link", OTHER_USER, OTHER_USER)
    assert "another user's link" in perfsym.run("export", "-o", "link", status=1).stderr
    assert [path.read_text() for path in tmp_path.glob("target")] == [""] * exists


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
@pytest.mark.parametrize("redirection", [">", ">>"])
def test_descriptor_keeps_its_place(perfsym, tmp_path, name, redirection):
    (tmp_path / "log").write_text("old\n")
    subprocess.run(f"(echo before; {PROGRAM} export -o {name}; echo after) {redirection} log", shell=True,
                   cwd=tmp_path, env=perfsym.env, check=True)
    assert (tmp_path / "log").read_text() == "old\n" * (redirection == ">>") + f"before\n{FOLDED}after\n"
