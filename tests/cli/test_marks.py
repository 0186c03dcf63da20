"""Uncertain names are marked, and names stay text in a spreadsheet."""
import csv
import json

import pytest

from support.jitdump import JitDump
from support.perfdata import USER, Recording
from support.toyprogram import Toy

PID, CODE = 4321, 0x7f0000000000


@pytest.fixture
def reused_code(tmp_path):
    """Without a common clock, either function may have been where the dump has both."""
    dump = JitDump()
    dump.load(100, CODE, "first")
    dump.load(300, CODE + 0x10, "second")
    (tmp_path / f"jit-{PID}.dump").write_bytes(dump.data)
    rec = Recording()
    rec.event(fields="ip tid time period callchain")
    rec.mmap(PID, CODE, 0x10000, "//anon", CODE)
    rec.mmap(PID, 0x10000, 0x1000, tmp_path / f"jit-{PID}.dump")
    for offset in 4, 0x20:
        rec.sample(PID, CODE + offset, [USER, CODE + offset])
    rec.write(tmp_path / "perf.data")
    return ["--debug-dir", "."]


def test_report_marks_an_uncertain_name(perfsym, reused_code):
    lines = [line.strip() for line in perfsym("report", "--sort", "dso,sym", *reused_code).splitlines()]
    assert [line.split("[.] ")[1] for line in lines if "[.] " in line] == ["first", "first|second (uncertain)"]
    assert "---first|second (uncertain)" in lines and "---first" in lines
    rows = json.loads(perfsym("report", "--json", *reused_code))["events"][0]["rows"]
    assert {row["symbol"]: row.get("uncertain") for row in rows} == {"first": None, "first|second": True}


def test_picture_marks_an_uncertain_name(perfsym, reused_code, tmp_path):
    perfsym.run("flamegraph", "-o", "a.svg", *reused_code)
    picture = (tmp_path / "a.svg").read_text()
    assert "<title>first|second (uncertain)" in picture and ">first|second?<" in picture and ">first<" in picture


@pytest.mark.parametrize("graph", ["none", "graph", "flat", "folded", "fractal"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_starts_a_formula(perfsym, tmp_path, graph, separator):
    names = ["=1+1", "+1", "-1+1", "@SUM(1)", " =2", '"=3"', f"a{separator}=4"]
    toy = Toy(tmp_path, events=[dict(name=f"e{separator}=5")], app=["main", *names])
    for pid, name in enumerate(names, 11):
        toy.process(pid, name)
        toy.sample(["main", name], pid=pid)
        toy.sample(["main", name], pid=10)
    toy.write()
    text = perfsym("report", "-t", separator, "-g", graph)
    cells = [cell.strip() for row in csv.reader(text.splitlines(), delimiter=separator) for cell in row]
    assert "'=1+1" in cells
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == []
