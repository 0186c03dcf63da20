"""buildid-list and buildid-cache."""
import os
import signal
import subprocess

import pytest

from support import PROGRAM
from support.elfwriter import ET_CORE, Elf
from support.finding import (BASE, ID, NO_PID, OTHER_ID, cache_entry, compile_spin, interrupt_writing, link_of, program,
                             recording_of, run_out_of_room, sample, script)
from support.toolchain import run

KERNEL_ID, SHORT_ID = "c3" * 20, "d4" * 8


@pytest.fixture
def cache(perfsym):
    return perfsym.home / ".debug"


@pytest.fixture
def recording(tmp_path):
    rec = recording_of("/bin/hit")
    rec.build_id("/bin/hit", ID)
    rec.kernel_mmap(0xffffffff81000000, 0x1000, build_id=KERNEL_ID)
    rec.mmap(NO_PID, BASE + 0x10000, 0x1000, "/lib/caller.so", build_id=SHORT_ID)
    for start in 0x20000, 0x30000:
        rec.mmap(NO_PID, BASE + start, 0x1000, "/lib/idle\n.so", build_id=OTHER_ID)
    rec.mmap(NO_PID, BASE + 0x40000, 0x1000, "/lib/anonymous.so")
    sample(rec, BASE + 0x40010, BASE + 0x10010)
    return rec.write(tmp_path / "perf.data")


def test_verbose_list_names_what_the_cache_lacks(perfsym, tmp_path, recording):
    perfsym("buildid-cache", "-a", Elf(build_id=ID).write(tmp_path / "hit"))
    done = perfsym.run("buildid-list", "-v")
    assert done.stdout == perfsym("buildid-list")
    assert "/lib/caller.so is not in the build-id cache" in done.stderr and "/bin/hit" not in done.stderr


def test_list_has_the_table_and_the_map_records(perfsym, recording):
    assert perfsym("buildid-list").splitlines() == [
        f"{ID} /bin/hit", f"{SHORT_ID:40} /lib/caller.so", f"{OTHER_ID} /lib/idle\\x0a.so",
        f"{KERNEL_ID} [kernel.kallsyms]"]


def test_list_with_hits(perfsym, recording):
    assert perfsym("buildid-list", "-H").splitlines() == [
        f"{ID} /bin/hit", f"{'':40} /lib/anonymous.so", f"{SHORT_ID:40} /lib/caller.so"]


def test_list_of_an_elf_file(perfsym, tmp_path):
    assert perfsym("buildid-list", "-i", program(tmp_path / "app")) == ID + "\n"
    bare = program(tmp_path / "bare", build_id=None)
    assert "has no build id" in perfsym.run("buildid-list", "-i", bare, status=1).stderr


def test_list_of_the_running_kernel(perfsym):
    if not os.path.exists("/sys/kernel/notes"):
        pytest.skip("the kernel shows no notes")
    build_id = perfsym("buildid-list", "-k").strip()
    with open("/sys/kernel/notes", "rb") as notes:
        assert b"GNU\0" + bytes.fromhex(build_id) in notes.read()
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel hides its addresses, which -m needs")
    lines = [line.split() for line in perfsym("buildid-list", "-m").splitlines()]
    assert (build_id, "[kernel.kallsyms]") in [(line[0], line[3]) for line in lines]


def test_add_makes_a_copy_in_perfs_layout(perfsym, tmp_path, cache):
    app = program(tmp_path / "app")
    (tmp_path / "alias").symlink_to("app")
    perfsym("buildid-cache", "--add", "alias")
    assert os.readlink(link_of(cache)) == f"../..{app}/{ID}"
    copy = link_of(cache) / "elf"
    assert copy.read_bytes() == app.read_bytes() and copy.stat().st_nlink == 1
    recording_of(app, build_id=ID).write(tmp_path / "perf.data")
    program(app, "wrong", OTHER_ID)
    assert script(perfsym) == (["right"], "")
    assert perfsym("buildid-cache", "--list") == f"{ID} {app}\n"


def test_perf_shares_the_cache(perfsym, tmp_path):
    ours, theirs = (compile_spin(tmp_path, level, output=name)[0] for level, name in [("-O1", "a"), ("-O2", "b")])
    perfsym("buildid-cache", "-a", "a")
    run("perf", "buildid-cache", "-a", "b", cwd=tmp_path, env=perfsym.env)
    listed = perfsym("buildid-cache", "-l")
    assert listed == run("perf", "buildid-cache", "-l", cwd=tmp_path, env=perfsym.env)
    assert ours in listed and theirs in listed
    perfsym("buildid-cache", "-r", "b")
    run("perf", "buildid-cache", "-r", "a", cwd=tmp_path, env=perfsym.env)
    assert perfsym("buildid-cache", "-l") == ""


@pytest.mark.parametrize("debug_only", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_add_keeps_the_symbols_of_either_file(perfsym, tmp_path, debug_only, order):
    files = [program(tmp_path / "stripped", strip=True), program(tmp_path / "full", debug_only=debug_only)]
    perfsym("buildid-cache", "--add", ",".join(map(str, files[::order])))
    recording_of("/gone", build_id=ID).write(tmp_path / "perf.data")
    assert script(perfsym)[0] == ["right"]


@pytest.mark.parametrize("name", ["elf", ""], ids=["folder", "old layout"])
def test_add_mends_an_overwritten_entry(perfsym, tmp_path, cache, name):
    app = program(tmp_path / "app")
    program(cache_entry(cache, app, name), "wrong", OTHER_ID)
    assert perfsym("buildid-cache", "-l") == ""
    perfsym("buildid-cache", "-a", app)
    assert (link_of(cache) / "elf").read_bytes() == app.read_bytes()


def test_update_replaces(perfsym, tmp_path, cache):
    perfsym("buildid-cache", "-a", program(tmp_path / "old"))
    new = program(tmp_path / "new", strip=True)
    perfsym("buildid-cache", "-u", new)
    assert perfsym("buildid-cache", "-l") == f"{ID} {new}\n"
    assert [path.read_bytes() for path in cache.rglob("elf")] == [new.read_bytes()]


def test_remove_and_purge(perfsym, tmp_path, cache):
    perfsym("buildid-cache", "-a", program(tmp_path / "other", build_id=KERNEL_ID))
    for build_id in ID, OTHER_ID, SHORT_ID:
        perfsym("buildid-cache", "-a", program(tmp_path / "app", build_id=build_id))

    def ids_after(*flags):
        perfsym("buildid-cache", *flags)
        ids = perfsym("buildid-cache", "-l").split()[::2]
        assert len(list(cache.rglob("elf"))) == len(list(cache.glob(".build-id/*/*"))) == len(ids)
        return ids
    assert ids_after("--remove", "app") == [ID, OTHER_ID, KERNEL_ID]
    (tmp_path / "app").unlink()
    assert ids_after("--purge", "app") == [KERNEL_ID]
    assert ids_after("--purge-all") == []


def test_remove_follows_no_link_out_of_the_cache(perfsym, tmp_path, cache):
    precious = program(tmp_path / "precious" / ID / "elf")
    link_of(cache).parent.mkdir(parents=True)
    link_of(cache).symlink_to(f"../../../../precious/{ID}")
    perfsym("buildid-cache", "-r", precious)
    assert precious.exists() and not link_of(cache).exists()


def test_missing(perfsym, tmp_path, cache, recording):
    perfsym("buildid-cache", "-a", program(tmp_path / "app"))
    cache_entry(cache, "[kernel.kallsyms]", "kallsyms", KERNEL_ID).write_text("1 T a\n")
    assert [line.split()[0] for line in perfsym("buildid-cache", "-M", recording).splitlines()] == [SHORT_ID, OTHER_ID]


def test_one_bad_file_does_not_stop_the_others(perfsym, tmp_path):
    program(tmp_path / "app"), program(tmp_path / "bare", build_id=None), (tmp_path / "text").write_text("hello")
    errors = perfsym.run("buildid-cache", "-a", "gone,bare,text,app", status=1).stderr
    assert [line.split(": ")[1] for line in errors.splitlines()] == ["gone", "bare", "text"]
    assert ID in perfsym("buildid-cache", "-l")


@pytest.mark.parametrize("flags", [[], ["-l", "-a", "x"], ["--target-ns", "1"]])
def test_usage(perfsym, flags):
    assert "--help" in perfsym.run("buildid-cache", *flags, status=2).stderr


def test_kcore(perfsym, tmp_path, cache):
    text, proc = 0xffffffff81000000, tmp_path / "root/proc"
    core = Elf(type=ET_CORE)
    core.segment(addr=text, data=b"\x90" * 0x2000)
    core.write(proc / "kcore")
    (proc / "kallsyms").write_text(f"{text:x} T _text\n{text:x} T _stext\n{text + 0x1000:x} T _etext\n")
    (proc / "modules").write_text("")
    assert "build id" in perfsym.run("buildid-cache", "-k", proc / "kcore", status=1).stderr
    (tmp_path / "root/sys/kernel").mkdir(parents=True)
    (tmp_path / "root/sys/kernel/notes").write_bytes(core.note("GNU", 3, bytes.fromhex(KERNEL_ID)))
    for _ in range(2):
        perfsym("buildid-cache", "-k", proc / "kcore")
    (copy,) = (cache / "[kernel.kcore]" / KERNEL_ID).iterdir()
    assert copy.name.isdigit() and len(copy.name) == 16
    assert sorted(os.listdir(copy)) == ["kallsyms", "kcore", "modules"]
    assert b"\x90" * 0x1000 in (copy / "kcore").read_bytes()


def test_failed_writer_leaves_the_entry_whole(perfsym, tmp_path, cache):
    old = program(tmp_path / "app").read_bytes()
    perfsym("buildid-cache", "-a", "app")
    new = program(tmp_path / "app", size=2**26).read_bytes()
    program(tmp_path / "other", build_id=OTHER_ID)
    assert run_out_of_room(perfsym, "buildid-cache", "-u", "app", "-a", "other").count("File too large") == 2
    assert (link_of(cache) / "elf").read_bytes() == old
    assert not os.path.lexists(link_of(cache, OTHER_ID))
    interrupt_writing(perfsym, link_of(cache), signal.SIGKILL, "buildid-cache", "-u", "app")
    assert (link_of(cache) / "elf").read_bytes() in (old, new)


@pytest.mark.parametrize("flag", ["--add", "--update"])
def test_racing_writers(perfsym, tmp_path, cache, flag):
    files = [program(tmp_path / f"app{n % 2}", size=0x200000) for n in range(8)]
    writers = [subprocess.Popen([PROGRAM, "buildid-cache", flag, file], env=perfsym.env) for file in files]
    assert [writer.wait() for writer in writers] == [0] * len(files)
    assert (link_of(cache) / "elf").read_bytes() == files[0].read_bytes()
    assert not list(cache.rglob(".perfsym*"))
