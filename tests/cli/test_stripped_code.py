"""Functions that have lost their names, but whose unwind tables give their bounds."""
import json

import pytest

from support.naming import annotations, record
from support.toolchain import addresses_of, run

SOURCE = """volatile int sum;
    __attribute__((noipa)) static void hot(void) { for (int i = 0; i < 9; i++) sum += i * SALT; }
    __attribute__((noipa)) static void cold(void) { sum--; }
    int main(void) { hot(); cold(); return 0; }"""


def build(folder, salt=3, *flags):
    """Writes a recording of a stripped program, and gives it with what its two functions are called."""
    folder.mkdir(exist_ok=True)
    run("gcc", "-O2", f"-DSALT={salt}", *flags, "-xc", "-", "-o", folder / "app", input=SOURCE)
    at = addresses_of(folder / "app")
    run("strip", folder / "app")
    rec = record(folder / "app", [at["hot"], at["hot"] + 2, at["hot"] + 9, at["cold"], at["cold"]])
    rec.write(folder / "perf.data")
    return rec, f"app+{at['hot']:#x}", f"app+{at['cold']:#x}"


@pytest.mark.parametrize("flags", [[], ["-fuse-ld=lld"], ["-static-pie"]], ids=["bfd", "lld", "static"])
def test_a_function_is_one_row_and_one_box(perfsym, tmp_path, flags):
    _, hot, cold = build(tmp_path, 3, *flags)
    rows = [line.split() for line in perfsym("report", "-q", "--sort", "symbol").splitlines() if line]
    assert [(row[0], row[-1]) for row in rows] == [("60.00%", hot), ("40.00%", cold)]
    assert {line.split()[0].split(";")[-1] for line in perfsym("export").splitlines()} == {hot, cold}


def test_it_can_be_chosen_and_annotated(perfsym, tmp_path):
    rec, hot, cold = build(tmp_path)
    assert hot not in perfsym("report", "--symbols", cold) and cold in perfsym("report", "--symbols", cold)
    listing, = annotations(perfsym, rec, hot)
    assert listing["function"] == hot and listing["instructions"][-1]["text"].startswith("ret")
    assert sum(row["samples"] for row in listing["instructions"]) == 3


def test_it_still_has_no_name(perfsym, tmp_path):
    build(tmp_path)
    assert perfsym("script").count("[unknown]") == 5
    frames = [json.loads(line)["frames"][0] for line in perfsym("script", "--json").splitlines()]
    assert {(frame["function"], frame["reason"]) for frame in frames} == {(None, "stripped")}
    assert "stripped" in perfsym("doctor", status=None)


def test_rows_are_matched_only_within_one_build(perfsym, tmp_path):
    _, hot, _ = build(tmp_path / "old")
    assert build(tmp_path / "new", 5)[1] == hot
    assert hot in perfsym("diff", "old/perf.data", "old/perf.data")
    across = perfsym("diff", "old/perf.data", "new/perf.data")
    assert hot not in across and "[app]" in across
    merged = perfsym("report", "-q", "--sort", "symbol", "-i", "old/perf.data", "-i", "new/perf.data")
    assert merged.count(hot) == 2
