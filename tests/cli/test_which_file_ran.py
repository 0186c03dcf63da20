"""Evidence against a file outweighs its build id, and a right file is not refused."""
import http.server
import os
import shutil
import socket
import threading
import time

import pytest

from support.elfwriter import ET_EXEC, Elf
from support.finding import (BASE, HOST, ID, NO_PID, OTHER_ID, cache_entry, inode_of, link_of, program, recording_of,
                             sample, script)
from support.perfdata import Recording

RIGHT, NONE = ["right"], ["[unknown]"]
GONE = "/gone/bin/app"
LONG_ID = ID + "c3" * 12


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def fixed_program(path, offset):
    """The same program at the same address, with its code at `offset` in the file, as after patchelf."""
    elf = Elf(type=ET_EXEC, build_id=ID)
    elf.section(".text", addr=0x401000, size=0x2000, offset=offset)
    elf.symbol("right", 0x401000, 0x1000)
    elf.symbol("wrong", 0x402000, 0x1000)
    return elf.write(path)


def run_fixed(rec, path, offset, pid=NO_PID):
    rec.mmap(pid, 0x400000, 0x1000, path, 0, build_id=ID, prot="r--")
    rec.mmap(pid, 0x401000, 0x2000, path, offset, build_id=ID)
    sample(rec, 0x401010, pid=pid)


@pytest.mark.parametrize("still_there", [True, False])
def test_cached_file_has_its_code_elsewhere(perfsym, tmp_path, data, still_there):
    fixed_program(cache_entry(perfsym.home / ".debug", tmp_path / "built"), 0x1000)
    if still_there:
        fixed_program(tmp_path / "app", 0x2000)
    rec = Recording()
    run_fixed(rec, tmp_path / "app", 0x2000)
    rec.write(data)
    assert script(perfsym)[0] == RIGHT


def test_code_moved_between_two_runs(perfsym, tmp_path, data):
    fixed_program(cache_entry(perfsym.home / ".debug", tmp_path / "app"), 0x1000)
    rec = Recording()
    run_fixed(rec, tmp_path / "app", 0x1000)
    run_fixed(rec, fixed_program(tmp_path / "app", 0x2000), 0x2000, NO_PID + 1)
    rec.write(data)
    assert script(perfsym)[0] == RIGHT * 2
    perfsym("archive", "-o", "packed.tar.zst")
    assert script(perfsym, "-i", "packed.tar.zst")[0] == RIGHT * 2


def test_two_programs_with_one_id(perfsym, tmp_path, data):
    program(cache_entry(perfsym.home / ".debug", "/other/app"), "wrong", size=0x200)
    app = program(tmp_path / "app")
    recording_of(app, build_id=ID).write(data)
    assert script(perfsym) == (RIGHT, "")
    program(app, strip=True)
    recording_of(app, build_id=ID).write(data)
    assert script(perfsym)[0] == NONE


def test_file_that_came_later_yields_to_the_cache(perfsym, tmp_path, data):
    program(cache_entry(perfsym.home / ".debug", tmp_path / "app"))
    recording_of(tmp_path / "app", build_id=ID).write(data)
    os.utime(data, (time.time() - 10,) * 2)
    program(tmp_path / "app", "wrong")
    assert script(perfsym) == (RIGHT, "")


def run_twice(path, first, second, hostname=HOST):
    """The header has the id of the second build."""
    rec = recording_of(path, hostname=hostname, **first)
    rec.mmap(NO_PID + 1, BASE + 0x1000, 0x1000, path, 0x1000, **second)
    sample(rec, BASE + 0x1010, pid=NO_PID + 1)
    rec.build_id(path, ID)
    return rec


def replace(tmp_path):
    """Puts the build ID in place of OTHER_ID. Gives the path, and the inode of the first."""
    app = program(tmp_path / "app", "first", OTHER_ID)
    first = inode_of(app)
    os.link(app, tmp_path / "first")
    program(tmp_path / "new").rename(app)
    return app, first


def test_replaced_before_the_header_was_written(perfsym, tmp_path, data):
    app, first = replace(tmp_path)
    rec = recording_of(app, **first)
    rec.build_id(app, ID)
    rec.write(data)
    program(link_of(tmp_path / "tree", suffix=".debug"), debug_only=True)
    names, warnings = script(perfsym, "--debug-dir", "tree")
    assert names == NONE and "replaced during the recording" in warnings
    perfsym("archive", "-o", "packed.tar.zst")
    assert script(perfsym, "-i", "packed.tar.zst", "--debug-dir", "tree")[0] == NONE
    os.link(tmp_path / "first", cache_entry(perfsym.home / ".debug", app, build_id=OTHER_ID))
    assert script(perfsym)[0] == ["first"]


def test_same_build_installed_after_the_recording(perfsym, tmp_path, data):
    app = program(tmp_path / "app")
    rec = recording_of(app, **inode_of(app))
    rec.build_id(app, ID)
    rec.write(data)
    os.utime(data, (time.time() - 5,) * 2)
    shutil.copy(app, tmp_path / "copy")
    (tmp_path / "copy").rename(app)
    assert script(perfsym) == (RIGHT, "")


def test_both_builds_ran(perfsym, tmp_path, data):
    app, first = replace(tmp_path)
    run_twice(app, first, inode_of(app)).write(data)
    assert script(perfsym)[0] == NONE + RIGHT
    perfsym("archive", "-o", "packed.tar.zst")
    assert script(perfsym, "-i", "packed.tar.zst")[0] == NONE + RIGHT


@pytest.mark.parametrize("second, expected", [
    (dict(inode=6, device=(8, 1)), NONE + RIGHT),
    (dict(inode=5, device=(8, 1), generation=9), NONE + RIGHT),
    (dict(inode=6, device=(8, 2)), RIGHT + RIGHT),
], ids=["new inode", "reused inode", "other file system"])
def test_both_builds_ran_on_another_host(perfsym, data, second, expected):
    program(cache_entry(perfsym.home / ".debug", GONE))
    run_twice(GONE, dict(inode=5, device=(8, 1), generation=7), second, "elsewhere").write(data)
    assert script(perfsym)[0] == expected


def test_overwritten_in_place_between_two_runs(perfsym, tmp_path, data):
    app = program(tmp_path / "app")
    inode = {**inode_of(app), "generation": inode_of(app)["generation"] or 7}
    rec = Recording()
    for pid, age in (NO_PID, 20), (NO_PID + 1, 0):
        rec.time = time.monotonic_ns() - age * 10**9
        rec.mmap(pid, BASE + 0x1000, 0x1000, app, 0x1000, **inode)
        sample(rec, BASE + 0x1010, pid=pid)
    rec.features["sample_time"] = rec.words([rec.time - 20 * 10**9, rec.time])
    rec.build_id(app, ID)
    rec.write(data)
    os.utime(app, (time.time() - 10,) * 2)
    assert script(perfsym)[0] == NONE + RIGHT


def test_another_hosts_file_only_where_the_user_says(perfsym, tmp_path, data):
    app = program(tmp_path / "app", build_id=None)
    recording_of(app, hostname="elsewhere", inode=1, device=(9, 9)).write(data)
    names, warnings = script(perfsym)
    assert names == NONE and "--symfs /" in warnings
    for flags in ["--symfs", "/"], ["--debug-dir", tmp_path], ["--debug-dir", "."]:
        assert script(perfsym, *flags) == (RIGHT, "")


def test_another_hosts_file_only_from_a_named_cache(perfsym, data):
    program(cache_entry(perfsym.home / ".debug", GONE))
    recording_of(GONE, hostname="elsewhere").write(data)
    names, warnings = script(perfsym)
    assert names == NONE and "--buildid-dir" in warnings
    assert script(perfsym, "--buildid-dir", perfsym.home / ".debug") == (RIGHT, "")


def test_injected_map_has_no_real_generation(perfsym, tmp_path, data):
    jitted = program(tmp_path / "jitted-7-1.so", build_id=None)
    recording_of(jitted, **{**inode_of(jitted), "generation": 1}).write(data)
    assert script(perfsym) == (RIGHT, "")


def test_debug_file_alone_after_a_data_map(perfsym, tmp_path, data):
    program(tmp_path / "tree/app.debug", debug_only=True)
    rec = Recording()
    rec.mmap(NO_PID, BASE, 0x3000, GONE, 0, build_id=ID, prot="r--")
    rec.mmap(NO_PID, BASE + 0x1000, 0x1000, GONE, 0x1000, build_id=ID)
    sample(rec, BASE + 0x1010)
    rec.write(data)
    assert script(perfsym, "--debug-dir", "tree") == (RIGHT, "")


@pytest.mark.parametrize("has_binary", [True, False])
def test_long_id_in_the_debug_folder(perfsym, tmp_path, data, has_binary):
    recording_of(GONE, build_id=ID).write(data)
    if has_binary:
        program(tmp_path / ("root" + GONE), build_id=LONG_ID, strip=True)
    program(link_of(tmp_path / "root/usr/lib/debug", LONG_ID, ".debug"), build_id=LONG_ID, debug_only=True)
    assert script(perfsym, "--symfs", "root") == (RIGHT, "")


@pytest.fixture
def server(tmp_path):
    """A debuginfod server on loopback for the folder `served`. It pauses for `delay` within each file."""
    class Files(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

        def copyfile(self, source, output):
            output.write(source.read(1000))
            time.sleep(listener.delay)
            output.write(source.read())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as listener:
        listener.delay = 0
        listener.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}", "no_proxy": "127.0.0.1"}
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield listener
        listener.shutdown()


def test_long_id_on_a_server(perfsym, tmp_path, data, server):
    recording_of(program(tmp_path / "app", build_id=LONG_ID, strip=True), build_id=ID).write(data)
    program(tmp_path / "served/buildid" / LONG_ID / "debuginfo", build_id=LONG_ID, debug_only=True)
    assert script(perfsym, env=server.env)[0] == RIGHT


def test_slow_download_is_announced(perfsym, tmp_path, data, server):
    recording_of(GONE, build_id=ID).write(data)
    program(tmp_path / "served/buildid" / ID / "executable")
    server.delay = 3
    names, warnings = script(perfsym, env=server.env)
    assert names == RIGHT and warnings.count(f"from debuginfod for {GONE}") == 1


def test_server_that_timed_out_is_not_asked_again(perfsym, tmp_path, data):
    rec = Recording()
    for index, build_id in enumerate([OTHER_ID, "c3" * 20, ID]):
        rec.mmap(NO_PID + index, BASE + 0x1000, 0x1000, f"{GONE}{index}", 0x1000, build_id=build_id)
        sample(rec, BASE + 0x1010, pid=NO_PID + index)
    rec.write(data)
    program(tmp_path / "downloads" / ID / "executable")
    with socket.create_server(("127.0.0.1", 0), backlog=20) as silent:
        names, warnings = script(perfsym, env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_RETRY_LIMIT": "0",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")})
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert names == NONE * 2 + RIGHT and "timed out" in warnings
