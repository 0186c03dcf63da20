"""A tracepoint's fields as keys of --sort, members of JSON, and weights."""
import json

import pytest

from support.recordings import trace_format
from support.toyprogram import Toy

FIELDS = "identifier ip tid time period callchain raw"


@pytest.fixture(params=[False, True], ids=["little", "big"])
def allocations(request, tmp_path):
    toy = Toy(tmp_path, app=["main", "small", "large"], events=[
        {"name": "mem:alloc", "type": 2, "config": 7, "fields": FIELDS},
        {"name": "mem:free", "type": 2, "config": 8, "fields": FIELDS}], big_endian=request.param)
    rec = toy.recording
    alloc = [("void * ptr", 8, 8), ("u32 bytes", 16, 4), ("u32 flags", 20, 4), ("char owner[8]", 24, 8),
             ("u16 nodes[2]", 32, 4)]
    shown = '"owner=%s bytes=%u flags=%s", REC->owner, REC->bytes, REC->flags ? "ZERO" : "PLAIN"'
    rec.tracing_data({"mem": [trace_format("alloc", 7, alloc, shown),
                              trace_format("free", 8, [("void * ptr", 8, 8)], '"%p", REC->ptr')]})
    for stack, count, size, flags, owner in ("main small", 3, 16, 0, b"a b"), ("main large", 1, 4000, 1, b" bytes=1"):
        toy.sample(stack, count, period=1, raw=rec.pack("HxxiQII8sHH", 7, 10, 1 << 60, size, flags, owner, 1, 2))
    toy.sample("main", period=1, event=toy.events[1], raw=rec.pack("HxxiQxxxx", 8, 10, 1 << 60))
    toy.write()


def rows(perfsym, keys, *flags):
    text = perfsym("report", "-q", "--no-children", "-g", "none", "-t", "|", "--sort", keys, *flags)
    return [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line]


def test_rows_by_fields(perfsym, allocations):
    assert rows(perfsym, "owner,bytes,flags") == [
        ["75.00%", "a b", "16", "PLAIN"], ["25.00%", "bytes=1", "4000", "ZERO"], ["100.00%"]]
    assert rows(perfsym, "flags/raw") == rows(perfsym, "flags", "--raw-trace") == [
        ["75.00%", "0"], ["25.00%", "1"], ["100.00%"]]


@pytest.mark.parametrize("key", ["free.ptr", "mem:free.ptr", "%2.ptr", "free.*"])
def test_a_field_of_one_event(perfsym, allocations, key):
    assert rows(perfsym, key) == [["100.00%"], ["100.00%", "0x1000000000000000"]]


def test_layout(perfsym, allocations):
    text = perfsym("report", "--no-children", "-g", "none", "--sort", "bytes,symbol")
    assert "# Overhead       bytes  Symbol   \n# ........  ..........  .........\n" in text
    assert "\n    75.00%          16  [.] small\n" in text


def test_unknown_field(perfsym, allocations):
    assert "unsupported key 'free.bytes'" in perfsym.run("report", "--sort", "free.bytes", status=2).stderr


def test_typed_members(perfsym, allocations):
    first = json.loads(perfsym("script", "--json").splitlines()[0])
    assert first["fields"] == {"ptr": "0x1000000000000000", "bytes": 16, "flags": 0, "owner": "a b", "nodes": [1, 2]}


def test_weight(perfsym, allocations):
    assert perfsym("export", "--weight", "bytes") == "app;main;large 4000\napp;main;small 48\n"
    assert rows(perfsym, "symbol", "--weight", "alloc.bytes") == [["98.81%", "[.] large"], ["1.19%", "[.] small"]]


def test_weight_needs_a_number(perfsym, allocations):
    assert "no tracepoint has a numeric field 'alloc.owner'; there are: ptr, bytes, flags" in perfsym.run(
        "export", "--weight", "alloc.owner", status=1).stderr
