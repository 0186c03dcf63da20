"""Recordings that are cut, damaged or not recordings at all."""
import subprocess

import pytest

from support import TOOLS
from support.perfdata import Recording
from support.recordings import every_container


def counting(count=40, **options):
    """Sample N has address N. Each takes 40 bytes."""
    rec = Recording(**options)
    rec.event()
    for number in range(count):
        rec.sample(1, number)
    return rec


def read(perfsym, data):
    (perfsym.folder / "perf.data").write_bytes(data)
    done = perfsym.run("script", "-F", "ip")
    return [int(word, 16) for word in done.stdout.split()], [
        line for line in done.stderr.splitlines() if "perf.data:" in line]


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("extra", [3, 8, 39])
def test_cut_gives_the_intact_samples_and_one_warning(perfsym, form, extra):
    rec = counting()
    data = getattr(rec, form)()
    offset = data.index(rec.records[25])
    samples, [warning] = read(perfsym, data[:offset + extra])
    assert samples == list(range(25))
    assert f"cut short at offset {offset};" in warning


def test_cut_between_records_or_in_the_features(perfsym):
    rec = counting()
    data = rec.file()
    for size, count in (data.index(rec.records[25]), 25), (len(data) - 1, 40):
        samples, [warning] = read(perfsym, data[:size])
        assert samples == list(range(count)) and "cut short" in warning


@pytest.mark.parametrize("big_endian", [False, True])
def test_killed_recorder(perfsym, big_endian):
    data = counting(big_endian=big_endian).file(killed=True)
    samples, [warning] = read(perfsym, data)
    assert samples == list(range(40))
    assert "did not finish" in warning and f"offset {len(data)};" in warning


def test_recording_without_records_is_not_taken_for_a_killed_one(perfsym):
    assert read(perfsym, counting(0).file()) == ([], [])


@pytest.mark.parametrize("kind", [81, 83])
def test_cut_compressed_record_gives_what_it_holds(perfsym, kind):
    rec = counting(100)
    rec.compress(kind, piece=60000)
    data = rec.file()
    samples, [warning] = read(perfsym, data[:data.index(rec.records[0]) + 2200])
    assert len(samples) >= 2048 // 40 and samples == list(range(len(samples))) and "cut short" in warning


def test_finished_recording_whose_stream_stops_in_a_record(perfsym):
    rec = counting()
    rec.records[-1] = rec.records[-1][:-16]
    rec.compress()
    samples, [warning] = read(perfsym, rec.file())
    assert samples == list(range(39)) and "cut short, as perf record -z can leave it" in warning


def test_damaged_zstd_stream(perfsym):
    rec = counting()
    plain = rec.take()
    rec.raw(81, b"not zstd")
    rec.records += plain
    samples, [warning] = read(perfsym, rec.file())
    assert samples == list(range(40)) and "damaged compressed record" in warning


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("kind, size", [(9, 0), (0, 40), (0x41414141, 40), (9, 40 * 6 + 4), (9, 65528)])
def test_damaged_header_costs_one_sample(perfsym, big_endian, kind, size):
    rec = counting(big_endian=big_endian)
    rec.records[10] = rec.pack("IHH", kind, 2, size) + rec.records[10][8:]
    data = rec.file()
    samples, [warning] = read(perfsym, data)
    assert samples == [number for number in range(40) if number != 10]
    assert f"damaged record at offset {data.index(rec.records[10])};" in warning


def test_long_stretch_of_damage(perfsym):
    rec = counting()
    rec.records.insert(20, bytes(2_500_003))
    samples, [_] = read(perfsym, rec.file())
    assert samples == list(range(40))
    assert len(perfsym("script", "-F", "ip", "-i", "-", stdin=rec.pipe()).split()) == 40


def test_samples_that_cannot_be_used_are_counted(perfsym):
    rec = Recording()
    for name in "ab":
        rec.event(name, fields="identifier ip tid time")
    rec.sample(1, 1, id=999)
    rec.raw(9, rec.words([100]))
    rec.sample(1, 2)
    samples, [warning] = read(perfsym, rec.file())
    assert samples == [2] and "2 of its samples" in warning


@pytest.mark.parametrize("data, cause", [
    (b"", "empty"), (b"some text that is long enough\n", "not a perf recording"),
    (counting().file()[:60], "cut short"), (counting().file()[:150], "table of events"),
    (counting().pipe()[:16], "no events")], ids=range(5))
def test_what_is_no_recording(perfsym, data, cause):
    (perfsym.folder / "x").write_bytes(data)
    message = perfsym.run("script", "-i", "x", status=1).stderr
    assert "x: " in message and cause in message
    assert cause in perfsym.run("script", "-i", "-", stdin=data, status=1).stderr


def test_folder_that_is_no_recording(perfsym):
    assert "not a perf recording" in perfsym.run("script", "-i", "home", status=1).stderr


def test_compression_bomb(perfsym):
    # Each block repeats one byte 128 Ki times.
    block = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"\1"
    rec = counting(0)
    rec.compress(piece=60000, codec=lambda _: b"\x28\xb5\x2f\xfd\x00\x50" + block * 100000)
    rec.write(perfsym.folder / "perf.data")
    assert "expand more than" in perfsym.run("script", status=1).stderr


@pytest.mark.parametrize("form", ["file", "pipe", "zstd"])
def test_any_cut_or_changed_byte(tmp_path, form):
    data = every_container()[form]
    (tmp_path / "perf.data").write_bytes(data)
    step = 11  # odd, so that it meets every byte of a word; 1 tries all offsets
    done = subprocess.run([TOOLS / "damage", tmp_path / "perf.data", "1", str(step)], capture_output=True,
                          timeout=600)
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()
    cut, changed = map(int, done.stdout.split())
    assert cut > len(data) / step * 0.5 and changed > len(data) / step * 0.8
