"""Files of running processes, of other namespaces, and the perf maps of pids that are used again."""
import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.finding import BASE, HOST, compile_spin, inode_of, record, recording_of, script
from support.toolchain import run

JIT = dict(offset=0, prot="rwx")
MAP = f"{BASE:x} 100 generated\n"
UNSHARE = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"]


@contextlib.contextmanager
def running(command, folder):
    """Gives the pid of a program that has printed a line, and ends with its input."""
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        yield int(children.read_text()) if command[0] == "unshare" else process.pid


def contained(folder, command):
    """Runs `command` where `image` is mounted on /tmp."""
    if subprocess.run([*UNSHARE, "mount", "--bind", folder, "/tmp"], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")
    return [*UNSHARE, "sh", "-c", f"mount --bind image /tmp && exec {command}"]


@pytest.fixture
def image(tmp_path):
    (tmp_path / "image").mkdir()
    return tmp_path / "image"


@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_program_in_a_container(perfsym, tmp_path, image, link_flag):
    name = f"perfsym-test-{os.getpid()}"
    build_id, address = compile_spin(tmp_path, link_flag, output=image / name)
    with running(contained(tmp_path, f"/tmp/{name} wait"), tmp_path) as pid:
        recording_of(f"/tmp/{name}", pid, HOST, address & ~0xfff, at=address & 0xfff, build_id=build_id,
                     **inode_of(image / name)).write(tmp_path / "perf.data")
        assert script(perfsym, "--no-inline") == (["spin"], "")
    assert script(perfsym)[0] == ["[unknown]"]
    (tmp_path / "root").mkdir()
    image.rename(tmp_path / "root/tmp")
    assert script(perfsym, "--no-inline", "--debug-dir", "root") == (["spin"], "")


def test_a_containers_file_is_added_to_the_cache(perfsym, tmp_path, image):
    build_id, _ = compile_spin(tmp_path, output=image / "app")
    (image / "out").symlink_to(tmp_path / "image/app")
    with running(contained(tmp_path, "/tmp/app wait"), tmp_path) as pid:
        for path in "/tmp/out", "image/app", "/../tmp/app":
            perfsym.run("buildid-cache", "--target-ns", pid, "-a", path, status=1)
        perfsym("buildid-cache", "--target-ns", pid, "-a", "/tmp/app")
        assert perfsym("buildid-cache", "-l") == f"{build_id} /tmp/app\n"
        perfsym("buildid-cache", "--target-ns", pid, "-r", "/tmp/app")
    assert perfsym("buildid-cache", "-l") == ""


def test_container_recorded_for_real(perfsym, tmp_path, image):
    compile_spin(tmp_path, output=image / "app")
    record(perfsym, "-N", "--buildid-mmap", "--", *contained(tmp_path, "/tmp/app"))
    assert "spin" not in script(perfsym)[0]
    assert script(perfsym, "--debug-dir", "image")[0].count("spin") > 20


def test_removed_file_of_a_running_process(perfsym, tmp_path):
    build_id, address = compile_spin(tmp_path)
    with running(["./app", "wait"], tmp_path) as pid:
        (tmp_path / "app").unlink()
        recording_of(f"{tmp_path}/app (deleted)", pid, HOST, address & ~0xfff, at=address & 0xfff,
                     build_id=build_id).write(tmp_path / "perf.data")
        assert script(perfsym, "--no-inline")[0] == ["spin"]


def test_program_of_a_later_process_is_not_taken(perfsym, tmp_path):
    _, address = compile_spin(tmp_path)
    with running(["./app", "wait"], tmp_path) as pid:
        recording_of("/gone/app", pid, "elsewhere", address & ~0xfff, at=address & 0xfff,
                     inode=1).write(tmp_path / "perf.data")
        assert script(perfsym)[0] == ["[unknown]"]


WAITER = "sh -c 'echo; read line'"


def test_perf_map_by_the_inner_pid(perfsym, tmp_path, image):
    (image / "perf-1.map").write_text(MAP)
    with running(contained(tmp_path, WAITER), tmp_path) as pid:
        data = recording_of("//anon", pid, HOST, **JIT).write(tmp_path / "perf.data")
        assert script(perfsym)[0] == ["generated"]
        os.utime(data, (time.time() - 5,) * 2)  # so the process is a later one
        assert script(perfsym)[0] == ["[unknown]"]


@pytest.fixture
def perf_map(tmp_path):
    """The pid of a running process, and its map in /tmp."""
    with running(["sh", "-c", "echo; read line"], tmp_path) as pid:
        path = Path(f"/tmp/perf-{pid}.map")
        path.write_text(MAP)
        yield pid, path
        path.unlink()


def test_perf_map_of_this_host_only(perfsym, tmp_path, perf_map):
    recording_of("//anon", perf_map[0], HOST, **JIT).write(tmp_path / "perf.data")
    assert script(perfsym) == (["generated"], "")
    recording_of("//anon", perf_map[0], "elsewhere", **JIT).write(tmp_path / "perf.data")
    names, warnings = script(perfsym)
    assert names == ["[unknown]"] and "from another host (--debug-dir /tmp" in warnings
    assert script(perfsym, "--debug-dir", "/tmp")[0] == ["generated"]


@pytest.mark.parametrize("which", ["a later", "an earlier"])
def test_perf_map_of_a_reused_pid(perfsym, tmp_path, perf_map, which):
    pid, path = perf_map
    data = recording_of("//anon", pid, HOST, **JIT).write(tmp_path / "perf.data")
    os.utime(data if which == "a later" else path, (time.time() - 5,) * 2)
    names, warnings = script(perfsym)
    assert names == ["[unknown]"] and f"{which} process with the same pid" in warnings


@pytest.mark.skipif(os.geteuid(), reason="only root can give a file away")
def test_perf_map_of_another_user(perfsym, tmp_path, perf_map):
    pid, path = perf_map
    recording_of("//anon", pid, HOST, **JIT).write(tmp_path / "perf.data")
    run("chown", "12345", path, cwd=tmp_path)
    names, warnings = script(perfsym)
    assert names == ["[unknown]"] and "another user" in warnings
    assert script(perfsym, "-f")[0] == ["generated"]
