"""Recordings as users save and send them, and text in another encoding."""
import bz2
import gzip
import lzma
import os
import random
import subprocess
import tarfile

import pytest

from support.finding import ID, NO_PID, cache_entry, program, recording_of
from support.perfdata import KERNEL, Recording
from support.toolchain import run
from support.toyprogram import Toy


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


CODECS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path, app=["main", "a"])
    toy.sample("main a", 5)
    toy.write()
    return toy


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_recording(perfsym, tmp_path, toy, codec):
    plain = perfsym("script")
    packed = CODECS[codec]((tmp_path / "perf.data").read_bytes())
    (tmp_path / "saved").write_bytes(packed)
    assert " a+" in plain
    assert perfsym("script", "-i", "saved") == plain
    assert perfsym("script", stdin=packed) == plain
    perfsym("archive", "-i", "saved", "-o", "a.tar")
    assert perfsym("script", stdin=(tmp_path / "a.tar").read_bytes()) == plain


@pytest.mark.parametrize("name", ["perf.data", "./run 2.data", "home/me/a/b/c/d/e/f/g/h/20261229"])
@pytest.mark.parametrize("is_folder", [False, True])
def test_recording_in_a_tar_file(perfsym, tmp_path, toy, name, is_folder):
    plain = perfsym("script")
    if is_folder:
        toy.recording.write_directory(tmp_path / "folder", [[toy.recording.records.pop()]])
    with tarfile.open(tmp_path / "run.tgz", "w:gz") as tar:
        tar.add(tmp_path / "app", "._perf.data")
        tar.add(tmp_path / ("folder" if is_folder else "perf.data"), name)
    (tmp_path / "scratch").mkdir()
    assert perfsym("script", "-i", "run.tgz", env={"TMPDIR": "scratch"}) == plain
    assert not os.listdir(tmp_path / "scratch")


def test_what_holds_no_single_recording(perfsym, tmp_path, toy):
    run("sh", "-c", "cp perf.data old.data && tar cf two.tar perf.data old.data && gzip -k app", cwd=tmp_path)
    assert "two.tar/perf.data and two.tar/old.data" in perfsym.run("script", "-i", "two.tar", status=1).stderr
    assert "app.gz: not a perf recording" in perfsym.run("script", "-i", "app.gz", status=1).stderr
    assert "app.gz: not a tar archive" in perfsym.run("script", "--archive", "app.gz", status=1).stderr


def test_start_of_a_cut_file_is_used(perfsym, tmp_path, toy):
    numbers = random.Random(1)
    for _ in range(8000):
        toy.sample("main a", period=numbers.getrandbits(32))
    packed = gzip.compress(toy.write().read_bytes())
    (tmp_path / "cut.gz").write_bytes(packed[:len(packed) // 2])
    done = perfsym.run("script", "-i", "cut.gz", "--symfs", "/")
    assert "cut.gz: damaged or cut short" in done.stderr and done.stdout.count(" a+") > 1000


def test_growth_is_limited_without_a_stated_size(perfsym, tmp_path):
    (tmp_path / "bomb.zst").write_bytes(zstd(b"PERFILE2") + zstd(bytes(1 << 24)) * 64)
    assert "would grow over" in perfsym.run("script", "-i", "bomb.zst", status=1).stderr


def test_archive_is_called_by_its_name(perfsym, tmp_path):
    recording_of("/gone/app", build_id=ID).write(tmp_path / "perf.data")
    program(cache_entry(tmp_path / "cache", "gone/app", "elf", ID))
    run("tar", "cf", "theirs.tar", "-C", "cache", ".", cwd=tmp_path)
    assert "theirs.tar/gone/app/" in perfsym("doctor", "-v", "--archive", "theirs.tar", status=None)
    perfsym("archive", "--archive", "theirs.tar", "-o", "mine.tar")
    assert "from mine.tar" in perfsym("diff", "mine.tar", "mine.tar")
    for command in ["doctor", "-v"], ["script", "-F", "+brstack"], ["flamegraph", "-o", "-"]:
        done = perfsym.run(*command, "-i", "mine.tar", status=None)
        assert "/perfsym-" not in done.stdout + done.stderr


def test_piped_file_is_kept_in_tmpdir(perfsym, tmp_path, toy):
    done = perfsym.run("report", stdin=(tmp_path / "perf.data").read_bytes(), env={"TMPDIR": "/missing"}, status=1)
    assert "cannot make a file in /missing" in done.stderr


@pytest.mark.parametrize("name, flags", [
    ("table", ["script", "--kallsyms", "table"]),
    ("names", ["script", "--comms", "file://names"]),
    (f"perf-{NO_PID}.map", ["script", "--debug-dir", "."]),
    ("events", ["probe", "--list", "--kprobe-events", "events"]),
    ("standard input", ["resolve", "-i", "perf.data"]),
])
def test_utf16_is_refused_with_its_cause(perfsym, tmp_path, name, flags):
    rec = Recording()
    rec.kernel_mmap(0xffffffff81000000, 0x1000)
    rec.mmap(NO_PID, 0x1000, 0x1000, "//anon", prot="rwx")
    rec.sample(NO_PID, 0xffffffff81000010, [KERNEL, 0xffffffff81000010])
    rec.sample(NO_PID, 0x1010, [])
    rec.write(tmp_path / "perf.data")
    text = "1000 100 f\r\n".encode("utf-16")
    (tmp_path / name).write_bytes(text)
    errors = perfsym.run(*flags, stdin=text if name == "standard input" else None, status=None).stderr
    assert any(name in line and "NUL bytes" in line for line in errors.splitlines()), errors


def test_kallsyms_of_an_unpacked_input_is_packed_again(perfsym, tmp_path):
    text, rec = 0xffffffff81000000, Recording()
    kallsyms = f"{text:x} T _text\n{text + 0x100:x} T schedule\n{text + 0x1000:x} T _etext\n"
    rec.kernel_mmap(text, 0x1000, build_id=ID)
    rec.sample(1, text + 0x110, [KERNEL, text + 0x110])
    rec.write(tmp_path / "perf.data")
    rec.write_directory(tmp_path / "folder", [[]], {"kallsyms": kallsyms.encode()})
    cache_entry(tmp_path / "cache", "[kernel.kallsyms]", "kallsyms", ID).write_text(kallsyms)
    run("sh", "-c", "tar cf folder.tar folder && tar cf theirs.tar -C cache .", cwd=tmp_path)
    for flags in ["-i", "folder.tar"], ["--archive", "theirs.tar"]:
        perfsym("archive", *flags, "-o", "mine.tar")
        assert " schedule+" in perfsym("script", "-i", "mine.tar")
        assert b"/perfsym-" not in (tmp_path / "mine.tar").read_bytes()
