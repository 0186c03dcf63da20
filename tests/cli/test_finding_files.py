"""Where files are found, and which are trusted."""
import http.server
import lzma
import os
import shutil
import socket
import threading
import time

import pytest

from support.elfwriter import EM_AARCH64, ET_REL, SHF_ALLOC, Elf
from support.finding import (HOST, ID, NO_PID, OTHER_ID, cache_entry, compile_spin, doctor, inode_of, link_of, program,
                             record, record_spin, recording_of, sample, script)
from support.perfdata import KERNEL, Recording
from support.toolchain import run

RIGHT, NONE = ["right"], ["[unknown]"]
GONE = "/gone/bin/app"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def set_date(path, seconds_from_now):
    date = time.time() + seconds_from_now
    os.utime(path, (date, date))


# With a build id.

@pytest.mark.parametrize("place, flags", [
    ("tree" + GONE, ["--symfs", "tree"]),
    ("tree" + GONE, ["--symfs", "tree,hierarchy"]),
    ("tree/app", ["--symfs", "tree,flat"]),
    ("tree,v2" + GONE, ["--symfs", "tree,v2"]),
    ("tree" + GONE, ["--debug-dir", "tree/"]),
    ("tree/deep/down/app", ["--debug-dir", "home", "--debug-dir", "tree"]),
    ("tree/deep/down/renamed.bin", ["--debug-dir", "tree"]),
    (f"tree/.build-id/a1/{ID[2:]}", ["--debug-dir", "tree"]),
])
def test_found_in_a_named_folder(perfsym, tmp_path, data, place, flags):
    program(tmp_path / "tree/a/app", "wrong", OTHER_ID)
    os.mkfifo(tmp_path / "tree/fifo")
    (tmp_path / "tree/loop").symlink_to(".")
    program(tmp_path / place)
    recording_of(GONE, build_id=ID).write(data)
    assert script(perfsym)[0] == NONE
    assert script(perfsym, *flags) == (RIGHT, "")


@pytest.mark.parametrize("name", ["elf", ""], ids=["folder", "old layout"])
def test_found_in_the_cache(perfsym, tmp_path, data, name):
    recording_of(GONE, build_id=ID).write(data)
    program(cache_entry(tmp_path / "a [cache]", GONE, name))
    assert script(perfsym)[0] == NONE
    assert script(perfsym, "--buildid-dir", "a [cache]")[0] == RIGHT
    assert script(perfsym, env={"PERF_BUILDID_DIR": "a [cache]"})[0] == RIGHT
    (tmp_path / "a [cache]").rename(perfsym.home / ".debug")
    assert script(perfsym)[0] == RIGHT


def test_overwritten_cache_entry_is_refused(perfsym, tmp_path, data):
    recording_of(tmp_path / "app", build_id=ID).write(data)
    program(cache_entry(perfsym.home / ".debug", tmp_path / "app"), "wrong", OTHER_ID)
    names, warnings = script(perfsym)
    assert names == NONE and f"its build id is {OTHER_ID}, not {ID}" in warnings
    program(tmp_path / "app")
    assert script(perfsym) == (RIGHT, "")


@pytest.mark.parametrize("damage", ["stripped", "cut", "debug only", "empty"])
def test_poor_cache_entry_hides_nothing(perfsym, tmp_path, data, damage):
    recording_of(tmp_path / "app", build_id=ID).write(data)
    entry = program(cache_entry(perfsym.home / ".debug", tmp_path / "app"), strip=damage != "cut",
                    debug_only=damage == "debug only")
    if damage in ("cut", "empty"):
        os.truncate(entry, 0x1140 if damage == "cut" else 0)
    program(tmp_path / "app")
    assert script(perfsym) == (RIGHT, "")


def test_deleted_path(perfsym, tmp_path, data):
    recording_of(f"{tmp_path}/app (deleted)", build_id=ID).write(data)
    program(tmp_path / "app")
    assert script(perfsym)[0] == RIGHT
    program(tmp_path / "app", "wrong", OTHER_ID)
    assert script(perfsym)[0] == NONE


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_special_file_is_not_read(perfsym, tmp_path, data, make):
    make(tmp_path / "app")
    recording_of(tmp_path / "app", build_id=ID).write(data)
    names, warnings = script(perfsym)
    assert names == NONE and "app is not used: not a regular file" in warnings


# Without one.

@pytest.fixture
def app(tmp_path):
    return program(tmp_path / "app", build_id=None)


def test_same_inode_is_used_and_unverified(perfsym, app, data):
    recording_of(app, hostname=HOST, **inode_of(app)).write(data)
    os.link(app, app.with_name("as perf's cache does"))
    assert script(perfsym) == (RIGHT, "")
    assert doctor(perfsym)["frames"]["unverified"] == 1
    assert "perf record --buildid-mmap" in perfsym.run("doctor").stdout


def test_device_number_does_not_count(perfsym, app, data):
    """btrfs and overlayfs show another in stat() than in a map record."""
    recording_of(app, hostname=HOST, **{**inode_of(app), "device": (0, 999)}).write(data)
    assert script(perfsym) == (RIGHT, "")


def numbers_inodes(folder):
    return run("stat", "-f", "-c", "%T", ".", cwd=folder).strip() not in ("overlayfs", "fuseblk", "fuse")


@pytest.mark.parametrize("killed", [False, True], ids=["whole", "without features"])
@pytest.mark.parametrize("field", ["inode", "generation"])
def test_another_inode_is_refused_whatever_the_dates(perfsym, tmp_path, app, data, field, killed):
    identity = inode_of(app)
    if not identity[field] or not numbers_inodes(tmp_path):
        pytest.skip(f"this file system has no {field}")
    identity[field] ^= 1
    data.write_bytes(recording_of(app, hostname=HOST, **identity).file(killed=killed))
    set_date(data, 3600)
    names, warnings = script(perfsym)
    assert names == NONE and f"{app} is not used" in warnings
    assert script(perfsym, "--symfs", "/")[0] == RIGHT


def test_another_host_has_other_inodes(perfsym, app, data):
    recording_of(app, hostname="elsewhere", inode=1, device=(8, 1), generation=7).write(data)
    set_date(data, -3600)
    assert script(perfsym, "--debug-dir", app.parent) == (RIGHT, "")
    assert doctor(perfsym, "--debug-dir", app.parent)["frames"]["unverified"] == 1


@pytest.mark.parametrize("keeps_date", [False, True], ids=["cp", "cp -p"])
def test_overwritten_in_place_is_refused(perfsym, app, data, keeps_date):
    recording_of(app, hostname=HOST, **inode_of(app)).write(data)
    set_date(data, -10)
    program(app, "wrong", None)
    if keeps_date:
        set_date(app, -3600)
    names, warnings = script(perfsym)
    assert names == NONE and "changed after it was recorded" in warnings


def test_copy_of_a_recording_is_dated_by_its_records(perfsym, app, data):
    if not inode_of(app)["generation"]:
        pytest.skip("this file system has no generation")
    recording_of(app, hostname=HOST, **inode_of(app)).write(data)
    set_date(program(app, "wrong", None), 86400)
    set_date(data, 2 * 86400)
    assert script(perfsym)[0] == NONE


def test_date_that_tar_rounded_down(perfsym, app, data):
    recording_of(app, hostname=HOST, **inode_of(app)).write(data)
    os.utime(data, (int(app.stat().st_ctime),) * 2)
    assert script(perfsym)[0] == RIGHT


@pytest.mark.parametrize("other, size", [({"size": 0x3000}, 0x1000), ({}, 0x3000), ({"machine": EM_AARCH64}, 0x1000)])
def test_contents_that_contradict_the_map(perfsym, tmp_path, data, other, size):
    program(tmp_path / ("root" + GONE), "wrong", None, **other)
    recording_of(GONE, size=size).write(data)
    names, warnings = script(perfsym, "--symfs", "root")
    assert names == NONE and "is not used" in warnings


def test_cached_by_path_if_one_build_fits(perfsym, data):
    cache = perfsym.home / ".debug"
    recording_of(GONE, hostname="elsewhere").write(data)
    program(cache_entry(cache, GONE))
    program(cache_entry(cache, GONE, build_id=OTHER_ID), "wrong", OTHER_ID, size=0x3000)
    assert script(perfsym, "--buildid-dir", cache) == (RIGHT, "")
    program(link_of(cache, OTHER_ID) / "elf", "wrong", OTHER_ID)
    assert script(perfsym, "--buildid-dir", cache)[0] == NONE


def test_cached_by_path_on_its_own_host_needs_the_inode(perfsym, app, data):
    cached = program(cache_entry(perfsym.home / ".debug", GONE))
    recording_of(GONE, hostname=HOST, **inode_of(app)).write(data)
    assert script(perfsym)[0] == NONE
    recording_of(GONE, hostname=HOST, **inode_of(cached)).write(data)
    assert script(perfsym)[0] == RIGHT


def test_rebuilt_after_a_real_recording(perfsym, tmp_path):
    compile_spin(tmp_path)
    record(perfsym, "-B", "./app")
    assert "spin" in script(perfsym)[0]
    (tmp_path / "spin.c").write_text((tmp_path / "spin.c").read_text().replace("spin", "never_called"))
    run("gcc", "-O2", "spin.c", "-o", "app", cwd=tmp_path)
    names, warnings = script(perfsym)
    assert not {"spin", "never_called"} & set(names) and "app is not used" in warnings


# Debug files.

def split_off(folder, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "app", target, cwd=folder)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={target}", "app", cwd=folder)


@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug", "tree/far/app.debug"])
def test_debug_link(perfsym, tmp_path, link_flag, place):
    record_spin(tmp_path, link_flag)
    split_off(tmp_path, tmp_path / place)
    set_date(tmp_path / "perf.data", 1)
    (tmp_path / "tree").mkdir(exist_ok=True)
    assert {"spin", "step"} <= {name.split()[0] for name in script(perfsym, "--debug-dir", "tree")[0]}
    compile_spin(tmp_path, link_flag, "-O1", output=place)
    assert set(script(perfsym, "--debug-dir", "tree")[0]) == {"[unknown]"}


def test_debug_file_by_id_under_symfs(perfsym, tmp_path, data):
    recording_of(GONE, build_id=ID).write(data)
    program(tmp_path / ("root" + GONE), strip=True)
    assert script(perfsym, "--symfs", "root")[0] == NONE
    program(link_of(tmp_path / "root/usr/lib/debug", suffix=".debug"), debug_only=True)
    assert script(perfsym, "--symfs", "root")[0] == RIGHT


def has_inlines(perfsym, *flags):
    return any(name.startswith("step") for name in script(perfsym, *flags)[0])


@pytest.mark.parametrize("packaged", [False, True], ids=["dwo", "dwp"])
def test_split_dwarf_that_has_moved(perfsym, tmp_path, packaged):
    record_spin(tmp_path, "-gsplit-dwarf", "-gdwarf-4")
    assert has_inlines(perfsym)
    moved, (dwo,) = tmp_path / "tree/moved", tmp_path.glob("*.dwo")
    moved.mkdir(parents=True)
    if packaged:
        run("dwp", dwo, "-o", moved / "app.dwp", cwd=tmp_path)
    dwo.rename(tmp_path / "gone" if packaged else moved / dwo.name)
    assert not has_inlines(perfsym)
    assert has_inlines(perfsym, "--debug-dir", "tree")


def test_relative_dwz_file_of_a_cached_program(perfsym, tmp_path):
    record_spin(tmp_path)
    shutil.copy(tmp_path / "app", tmp_path / "twin")
    (tmp_path / "shared").mkdir()
    run("dwz", "-m", "shared/common", "-r", "app", "twin", cwd=tmp_path)
    perfsym("buildid-cache", "--add", "app")
    assert has_inlines(perfsym)
    (tmp_path / "shared").rename(tmp_path / "tree")
    assert not has_inlines(perfsym)
    assert has_inlines(perfsym, "--debug-dir", "tree")


@pytest.fixture
def server(tmp_path):
    """Serves the folder `served` on loopback, as debuginfod's protocol is plain paths. Gives its address."""
    class Files(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=tmp_path / "served")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


def test_debuginfod(perfsym, tmp_path, server):
    served = tmp_path / "served/buildid" / record_spin(tmp_path)
    split_off(tmp_path, served / "debuginfo")
    (tmp_path / "app").rename(served / "executable")
    assert set(script(perfsym)[0]) == {"[unknown]"}
    env = {"DEBUGINFOD_URLS": server, "no_proxy": "127.0.0.1"}
    names, warnings = script(perfsym, env=env)
    assert "step (inlined)" in names and not warnings
    # A server's word is not proof.
    compile_spin(tmp_path, "-O1", output=served / "debuginfo")
    assert set(script(perfsym, env={**env, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "new")})[0]) == {"[unknown]"}


def test_the_cache_may_be_filled_from_a_server(perfsym, tmp_path, server):
    served = tmp_path / "served/buildid" / record_spin(tmp_path)
    split_off(tmp_path, served / "debuginfo")
    env = {"DEBUGINFOD_URLS": server, "no_proxy": "127.0.0.1"}
    perfsym("buildid-cache", "-a", "app", env=env)
    assert "step (inlined)" not in script(perfsym)[0]
    assert perfsym.run("buildid-cache", "-a", "app", f"--debuginfod={server}", env={"no_proxy": "*"}).stderr == ""
    assert "step (inlined)" in script(perfsym)[0]
    compile_spin(tmp_path, "-O1", output=served / "debuginfo")
    env["DEBUGINFOD_CACHE_PATH"] = str(tmp_path / "new")
    done = perfsym.run("buildid-cache", "--purge-all", "-a", "app", "--debuginfod", env=env)
    assert "no debuginfod server gave" in done.stderr and "step (inlined)" not in script(perfsym)[0]


def test_server_that_is_down_is_one_warning(perfsym, tmp_path, data):
    recording_of(GONE, build_id=ID).write(data)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{unheard.getsockname()[1]}", "no_proxy": "127.0.0.1"}
        names, warnings = script(perfsym, env=env)
    assert names == NONE and warnings.count("DEBUGINFOD_URLS") == 1


# The vdso and modules.

def vdso(path, build_id, release, function="right"):
    elf = Elf(build_id=build_id)
    elf.section(".text", addr=0x400, size=0x100)
    elf.section(".note", elf.note("Linux", 0x100, release.encode() + b"\0"), flags=0, type=7)
    elf.symbol(function, 0x400, 0x40)
    elf.write(path)


def test_cached_vdso_by_release(perfsym, data):
    rec, cache = Recording(osrelease="6.1.0-5"), perfsym.home / ".debug"
    rec.mmap(NO_PID, 2**46, 0x2000, "[vdso]")
    sample(rec, 2**46 + 0x410)
    rec.write(data)
    vdso(cache_entry(cache, "[vdso]", "vdso", OTHER_ID), OTHER_ID, "6.1.0-50", "wrong")
    assert script(perfsym)[0] == NONE
    vdso(cache_entry(cache, "[vdso]", "vdso"), ID, "6.1.0-5")
    assert script(perfsym)[0] == RIGHT
    vdso(cache_entry(cache, "[vdso]", "vdso", "c3" * 20), "c3" * 20, "6.1.0-5", "wrong")
    assert script(perfsym)[0] == NONE


@pytest.mark.parametrize("hostname, release, used", [
    (HOST, os.uname().release, True), (HOST, "1.0", False), ("elsewhere", os.uname().release, False)])
def test_own_vdso_only_for_this_boot(perfsym, data, hostname, release, used):
    rec = Recording(arch=os.uname().machine, hostname=hostname, osrelease=release)
    rec.mmap(NO_PID, 2**46, 0x10000, "[vdso]")
    sample(rec, 2**46)
    rec.write(data)
    verdicts = [tried["verdict"] for tried in doctor(perfsym)["objects"][0]["tried"]]
    assert ("unverified" in verdicts) == used


@pytest.mark.parametrize("build_id", [ID, None])
@pytest.mark.parametrize("recorded", ["[my_fs]", "/old/place/my-fs.ko"])
def test_module_by_name(perfsym, tmp_path, data, recorded, build_id):
    def install(release, own_id):
        elf = Elf(type=ET_REL, build_id=own_id)
        elf.symbol("right", 0, 0x40, elf.section(".text", size=0x100))
        elf.section(".modinfo", f"license=GPL\0vermagic={release} SMP\0".encode(), flags=SHF_ALLOC)
        path = tmp_path / "root/lib/modules/6.1.0-test/kernel/fs/my-fs.ko.xz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lzma.compress(elf.to_bytes()))

    rec, start = Recording(), 0xffffffffc0000000
    rec.kernel_mmap(0xffffffff81000000, 0x100000)
    rec.kernel_mmap(start, 0x1000, recorded, build_id=build_id)
    rec.sample(1, start + 0x10, [KERNEL, start + 0x10])
    rec.write(data)
    install("6.1.0-test", ID)
    assert script(perfsym, "--symfs", "root")[0] == RIGHT
    install("6.1.0-test2", OTHER_ID)
    assert script(perfsym, "--symfs", "root")[0] == NONE


@pytest.mark.parametrize("prot, warned", [("r--", False), ("r-x", True)])
def test_only_what_was_mapped_as_code_must_be_a_program(perfsym, tmp_path, data, prot, warned):
    (tmp_path / "table").write_text("no program\n")
    rec = Recording()
    rec.event("page-faults", type=1, config=2, fields="ip tid time addr")
    rec.mmap(NO_PID, 0x10000, 0x1000, tmp_path / "table", prot=prot, time=1)
    rec.sample(NO_PID, 0x20000, addr=0x10004, time=2)
    rec.write(data)
    done = perfsym.run("script", "-F", "+addr")
    assert f"10004 [unknown] ({tmp_path}/table)" in done.stdout
    assert ("not an ELF file" in done.stderr) == warned
