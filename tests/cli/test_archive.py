"""Writing archives, and reading ours, perf's and damaged ones."""
import io
import os
import shutil
import signal
import subprocess
import tarfile

import pytest

from support import FIXTURES, PROGRAM
from support.elfwriter import ET_EXEC, Elf
from support.finding import (BASE, ID, NO_PID, OTHER_ID, SPIN, cache_entry, interrupt_writing, link_of, program, record,
                             record_spin, recording_of, run_out_of_room, sample, script)
from support.perfdata import KERNEL, Recording
from support.toolchain import run

KERNEL_ID, TEXT = "c3" * 20, 0xffffffff81000000
KALLSYMS = f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x1000:x} T _etext\n"
COMMANDS = [["script", "-F", "+srcline"], ["script", "--no-inline"], ["script", "--json"], ["report", "--stdio"],
            ["doctor", "-v"], ["buildid-list"]]


@pytest.fixture(autouse=True)
def scratch(perfsym, tmp_path):
    """The folder for temporary files, which every test must leave empty."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    perfsym.env["TMPDIR"] = str(folder)
    yield folder
    assert not list(folder.iterdir())


def write_scene(perfsym, folder):
    """A program, a library that is only a caller, a missing one, JIT code and the kernel. Gives the flags."""
    rec = recording_of(program(folder / "files/app", "leaf"), build_id=ID)
    rec.kernel_mmap(TEXT, 0x1000, build_id=KERNEL_ID)
    rec.records.insert(0, rec.records.pop())
    cache_entry(perfsym.home / ".debug", "[kernel.kallsyms]", "kallsyms", KERNEL_ID).write_text(KALLSYMS)
    rec.mmap(NO_PID, BASE + 0x11000, 0x1000, program(folder / "files/odd näme%\t.so", "caller", None), 0x1000)
    rec.mmap(NO_PID, BASE + 0x21000, 0x1000, folder / "files/missing.so", 0x1000, build_id=OTHER_ID)
    rec.mmap(NO_PID, BASE + 0x30000, 0x1000, "//anon")
    (folder / f"files/perf-{NO_PID}.map").write_text(f"{BASE + 0x30000:x} 100 generated\n")
    sample(rec, BASE + 0x1010, BASE + 0x11010, BASE + 0x21010, BASE + 0x30010)
    rec.sample(NO_PID, TEXT + 0x110, [KERNEL, TEXT + 0x110])
    rec.write(folder / "perf.data")
    return ["--debug-dir", folder / "files"]


SCENE_NAMES = ["leaf", "leaf", "caller", "[unknown]", "generated", "schedule"]


def outputs(perfsym, commands, *flags):
    return [perfsym(*command, *flags) for command in commands]


@pytest.mark.parametrize("name", ["a.tar.zst", "a.tar.gz", "a.tar.xz", "a.tar.bz2", "a.tar"])
def test_archive_alone_gives_the_same(perfsym, tmp_path, name):
    flags = write_scene(perfsym, tmp_path)
    before = outputs(perfsym, COMMANDS, *flags)
    perfsym("archive", "-o", name, *flags)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
    for gone in "files", "home/.debug":
        shutil.rmtree(tmp_path / gone)
    (tmp_path / "perf.data").unlink()
    assert script(perfsym, "-i", name)[0] == SCENE_NAMES
    assert outputs(perfsym, COMMANDS, "-i", name) == before


def test_reading_machine_counts_only_where_named(perfsym, tmp_path):
    perfsym("archive", "-o", "a.tar", *write_scene(perfsym, tmp_path))
    perfsym("buildid-cache", "-a", program(tmp_path / "files/missing.so", "found", OTHER_ID))
    program(tmp_path / "files/app", "wrong")
    assert script(perfsym, "-i", "a.tar")[0] == SCENE_NAMES
    mended = [name.replace("[unknown]", "found") for name in SCENE_NAMES]
    assert script(perfsym, "-i", "a.tar", "--debug-dir", "files")[0] == mended
    perfsym("archive", "-i", "a.tar", "--debug-dir", "files", "-o", "b.tar")
    assert script(perfsym, "-i", "b.tar")[0] == mended


def test_same_archive_for_any_jobs(perfsym, tmp_path):
    flags = write_scene(perfsym, tmp_path)
    for jobs in 1, 8:
        perfsym("archive", "--jobs", jobs, "-o", f"{jobs}.tar", *flags)
    assert (tmp_path / "1.tar").read_bytes() == (tmp_path / "8.tar").read_bytes()


def test_inside_is_perfs_cache(perfsym, tmp_path):
    perfsym("archive", "-o", "a.tar", *write_scene(perfsym, tmp_path))
    (tmp_path / "out").mkdir()
    run("tar", "xf", "a.tar", "-C", "out", cwd=tmp_path)
    assert (link_of(tmp_path / "out") / "elf").read_bytes() == (tmp_path / "files/app").read_bytes()
    assert (link_of(tmp_path / "out", KERNEL_ID) / "kallsyms").read_text() == KALLSYMS
    assert (tmp_path / "out/perfsym-manifest").read_text().startswith("perfsym-archive 1\n")
    run("tar", "czf", "again.tgz", "-C", "out", ".", cwd=tmp_path)
    assert script(perfsym, "-i", "again.tgz")[0] == SCENE_NAMES


def test_version_1_still_opens(perfsym):
    assert script(perfsym, "-i", FIXTURES / "archive-v1.tar.zst")[0] == SCENE_NAMES


def kernel_recording():
    rec = Recording()
    rec.kernel_mmap(TEXT, 0x1000, build_id=KERNEL_ID)
    rec.sample(1, TEXT + 0x110, [KERNEL, TEXT + 0x110])
    return rec


def test_directory_with_threads_and_kcore_dir(perfsym, tmp_path):
    rec = kernel_recording()
    rec.write_directory(tmp_path / "perf.data", [[rec.records.pop()]], {"kallsyms": KALLSYMS.encode()})
    perfsym("archive", "-i", "perf.data/", "-o", "a.tar")
    assert script(perfsym, "-i", "a.tar") == (["schedule"], "")
    with tarfile.open(tmp_path / "a.tar") as tar:
        assert tar.getnames() == ["perf.data/data", "perf.data/data.0", "perf.data/kcore_dir/kallsyms",
                                  "perfsym-manifest"]


def test_named_vmlinux_still_outranks_kallsyms(perfsym, tmp_path):
    kernel_recording().write(tmp_path / "perf.data")
    cache_entry(perfsym.home / ".debug", "[kernel.kallsyms]", "kallsyms", KERNEL_ID).write_text(KALLSYMS)
    vmlinux = Elf(type=ET_EXEC, build_id=KERNEL_ID)
    vmlinux.section(".text", addr=TEXT, size=0x1000)
    vmlinux.symbol("_text", TEXT), vmlinux.symbol("from_vmlinux", TEXT + 0x100, 0x40)
    vmlinux.write(tmp_path / "image")
    perfsym("archive", "-k", "image", "-o", "a.tar")
    (tmp_path / "image").unlink()
    assert script(perfsym, "-i", "a.tar") == (["from_vmlinux"], "")


@pytest.mark.parametrize("kind", ["dwo", "dwz", "debug link"])
def test_debug_files_and_sources(perfsym, tmp_path, kind):
    build = tmp_path / "build"
    build.mkdir()
    record_spin(build, *["-gsplit-dwarf"] * (kind == "dwo"))
    if kind == "dwz":
        shutil.copy(build / "app", build / "twin")
        run("dwz", "-m", build / "common", "app", "twin", cwd=build)
    if kind == "debug link":
        run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=build)
        run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=build)
    commands = [*COMMANDS, ["annotate", "spin"]]
    before = outputs(perfsym, commands, "-i", "build/perf.data")
    assert "step" in before[0] and "sink += i * i" in before[-1]
    perfsym("archive", "-i", "build/perf.data", "--sources", "-o", "with.tar")
    perfsym("archive", "-i", "build/perf.data", "-o", "without.tar")
    assert b"sink += i * i" not in (tmp_path / "without.tar").read_bytes()
    shutil.rmtree(build)
    assert outputs(perfsym, commands, "-i", "with.tar") == before


JAVA = """class Busy {
    static long busy(long n) { long s = 0; for (long i = 0; i < n; i++) s ^= i * s + 7; return s; }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 3000; i++)
            sum += busy(100000);
        System.out.println(sum);
    }
}"""
NODE = "function busy() { let s = 0; for (let i = 0; i < 3e8; i++) s ^= i; return s } busy()"


def test_cpp_node_and_java_for_real(perfsym, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (work / "spin.cc").write_text(SPIN), (work / "Busy.java").write_text(JAVA), (work / "busy.js").write_text(NODE)
    run("sh", "-c", "g++ -O2 -g spin.cc -o app && javac Busy.java", cwd=work)
    java_pid = record(perfsym, "-g", "-k", "mono", "sh", "-c", (
        "cd work; ./app; node --perf-prof busy.js; echo $$; "
        "exec java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Busy")).split()[0]
    commands = [*COMMANDS[:4], ["annotate", "spin"]]
    before = outputs(perfsym, commands)
    perfsym("archive", "--sources")
    os.unlink(f"/tmp/perf-{java_pid}.map")
    shutil.rmtree(work), shutil.rmtree(perfsym.home / ".debug")
    assert all(name in before[0] for name in ["spin.cc:", "Busy.busy", "busy.js"])
    assert outputs(perfsym, commands, "-i", "perf.data.tar.zst") == before


def write_tar(path, members, mode="w:gz"):
    """`members` are (name, bytes), or (name, type, target)."""
    with tarfile.open(path, mode) as tar:
        for name, content, *target in members:
            info = tarfile.TarInfo(str(name))
            if target:
                info.type, info.linkname, content = content, str(target[0]), b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["/elf", ""], ids=["folder", "old layout"])
def test_output_of_perf_archive(perfsym, tmp_path, name):
    recording_of("/gone/app", build_id=ID).write(tmp_path / "perf.data")
    write_tar(tmp_path / "a.tar.bz2", [(f".build-id/a1/{ID[2:]}", tarfile.SYMTYPE, f"../../gone/app/{ID}"),
                                       (f"gone/app/{ID}{name}", program(tmp_path / "app").read_bytes())], "w:bz2")
    assert script(perfsym, "--archive", "a.tar.bz2") == (["right"], "")
    assert "--archive" in perfsym.run("script", "-i", "a.tar.bz2", status=1).stderr


def minimal(manifest=b"perfsym-archive 1\n"):
    return [("perf.data", recording_of("/gone/app", build_id=ID).file()), ("perfsym-manifest", manifest)]


def test_unpacking_stays_in_its_folder(perfsym, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "old").write_text("old")
    write_tar(tmp_path / "a.tgz", [
        ("../../outside/up", b"x"), (outside / "absolute", b"x"), ("a/../../../outside/around", b"x"),
        ("link", tarfile.SYMTYPE, outside), ("link/through", b"x"), ("hard", tarfile.LNKTYPE, outside / "old"),
        ("hard", b"new"), ("fifo", tarfile.FIFOTYPE, ""), ("deep/" * 500 + "file", b"x"), *minimal()])
    assert script(perfsym, "-i", "a.tgz")[1].count("outside the archive") == 3
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("old", "old")]


@pytest.mark.parametrize("manifest, message", [
    (b"perfsym-archive 2\n", "needs a newer perfsym"),
    (b"", "does not start with"),
    (b"perfsym-archive 1\nfile /a ../../app\n", "no member inside the archive"),
    (b"perfsym-archive 1\nfile /a%0 b\n", "bad escape"),
])
def test_bad_manifest(perfsym, tmp_path, manifest, message):
    errors = perfsym.run("script", "-i", write_tar(tmp_path / "a.tgz", minimal(manifest)), status=1).stderr
    assert message in errors and "a.tgz" in errors


@pytest.mark.parametrize("build_id, name", [(ID, "right"), (OTHER_ID, "[unknown]")])
def test_manifest_may_grow_but_is_no_proof(perfsym, tmp_path, build_id, name):
    manifest = (f"perfsym-archive 1\r\nnews of later\nfile /x files/x more\nsearch hologram a\ntried absent b\n"
                f"search binary {ID}%20/gone/app\ntried verified /x - more").encode()
    write_tar(tmp_path / "a.tgz", [*minimal(manifest),
                                   ("files/x", program(tmp_path / "x", build_id=build_id).read_bytes())])
    assert script(perfsym, "-i", "a.tgz")[0] == [name]


def test_bomb(perfsym, tmp_path):
    header = tarfile.TarInfo("perf.data")
    header.size = 2**32
    (tmp_path / "bomb.tar").write_bytes(header.tobuf() + bytes(4096))
    assert "would grow over" in perfsym.run("script", "-i", "bomb.tar", status=1).stderr


@pytest.mark.parametrize("name", ["a.tar", "a.tar.zst"])
def test_cut_archive(perfsym, tmp_path, name):
    perfsym("archive", "-o", name, *write_scene(perfsym, tmp_path))
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
    assert name in perfsym.run("script", "-i", name, status=1).stderr


@pytest.mark.parametrize("end", ["closed pipe", signal.SIGINT, signal.SIGTERM])
def test_folder_goes_away(perfsym, tmp_path, scratch, end):
    rec = recording_of("/gone")
    rec.records += rec.records[-1:] * 20000
    rec.write(tmp_path / "perf.data")
    perfsym("archive", "-o", "a.tar.zst")
    with subprocess.Popen([PROGRAM, "script", "-i", "a.tar.zst"], cwd=tmp_path, env=perfsym.env,
                          stdout=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as reader:
        reader.stdout.read(1)
        (folder,) = scratch.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        reader.stdout.close() if end == "closed pipe" else reader.send_signal(end)
        assert reader.wait(60) == (0 if end == "closed pipe" else -end)


def test_failed_writer_leaves_the_old_output(perfsym, tmp_path):
    recording_of(program(tmp_path / "app", size=2**26), build_id=ID).write(tmp_path / "perf.data")
    (tmp_path / "a.tar.xz").write_text("old")
    (tmp_path / "a.tar").write_text("old")
    assert "a.tar: File too large" in run_out_of_room(perfsym, "archive", "-o", "a.tar")
    interrupt_writing(perfsym, tmp_path, signal.SIGTERM, "archive", "-o", "a.tar.xz")
    assert not list(tmp_path.glob(".perfsym-*"))
    interrupt_writing(perfsym, tmp_path, signal.SIGKILL, "archive", "-o", "a.tar.xz")
    assert (tmp_path / "a.tar.xz").read_text() == (tmp_path / "a.tar").read_text() == "old"


def test_racing_writers(perfsym, tmp_path):
    command = [PROGRAM, "archive", "-o", "a.tar.xz", *write_scene(perfsym, tmp_path)]
    writers = [subprocess.Popen(command, cwd=tmp_path, env=perfsym.env) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert script(perfsym, "-i", "a.tar.xz")[0] == SCENE_NAMES


def test_a_dash_is_standard_output(perfsym, tmp_path):
    write_scene(perfsym, tmp_path)
    perfsym("archive", "-o", "file.tar.zst")
    piped = perfsym("archive", "-o", "-", text=False)
    assert piped == (tmp_path / "file.tar.zst").read_bytes()
    assert not (tmp_path / "-").exists()


def test_refusals(perfsym, tmp_path):
    write_scene(perfsym, tmp_path)
    assert "No space left" in perfsym.run("archive", "-o", "/dev/full", status=1).stderr
    assert "would replace an input" in perfsym.run("archive", "-o", "perf.data", status=2).stderr
    assert "to a file first" in perfsym.run("archive", "-i", "-", status=2).stderr
