"""--sort time, --time from the start, --focus and --ignore."""
import json

import pytest

from support.stacks import InlinedProgram, record
from support.toyprogram import Toy

MS = 10**6


@pytest.fixture
def spike(tmp_path):
    """One sample a millisecond from 9.5 s to 10.5 s, in `spike` from 10.1 s to 10.3 s."""
    toy = Toy(tmp_path, app=["main", "steady", "spike", "copy"])
    for ms in range(1000):
        toy.sample("main spike copy" if 600 <= ms < 800 else "main steady", time=(9500 + ms) * MS)
    toy.write()


def rows(perfsym, *flags):
    text = perfsym("report", "-q", "--no-children", "-g", "none", *flags)
    return [line.split() for line in text.splitlines() if line]


def folded(perfsym, *flags):
    return perfsym("export", "-n", *flags).splitlines()


def test_rows_by_time(perfsym, spike):
    found = rows(perfsym, "--sort", "time,symbol")
    assert [row for row in found if row[-1] == "copy"] == [["10.00%", "10.100000", "[.]", "copy"],
                                                           ["10.00%", "10.200000", "[.]", "copy"]]
    assert len(found) == 10


def test_keys_before_overhead_order_the_rows(perfsym, spike):
    assert rows(perfsym, "--sort", "time,overhead,symbol", "--time-quantum", "500ms", "--ns") == [
        ["50.00%", "9.500000000", "[.]", "steady"], ["30.00%", "10.000000000", "[.]", "steady"],
        ["20.00%", "10.000000000", "[.]", "copy"]]
    limited = rows(perfsym, "--sort", "time,overhead", "--time-quantum", "300ms", "--percent-limit", 15)
    assert [row[1] for row in limited] == ["9.600000", "9.900000", "10.200000"]


def test_time_in_json(perfsym, spike):
    report = json.loads(perfsym("report", "--json", "-g", "none", "--sort", "time", "--time-quantum", "1s"))
    assert sorted(row["time"] for row in report["events"][0]["rows"]) == [9000 * MS, 10000 * MS]


@pytest.mark.parametrize("quantum", ["100", "0ms", "ms", "1h", "99999999999999999999s"])
def test_bad_quantum(perfsym, spike, quantum):
    assert "--time-quantum" in perfsym.run("report", "--sort", "time", "--time-quantum", quantum, status=2).stderr


@pytest.mark.parametrize("time, spikes, others", [
    ("+0.6,+0.7995", 200, 0), ("+0.7,", 100, 200), (",+0", 0, 1), ("10.25,+0.8995", 50, 100),
    ("+0,+0.0095 +0.6,+0.6095", 10, 10)])
def test_time_from_the_start(perfsym, spike, time, spikes, others):
    expected = [f"app;main;spike;copy {spikes}"] * bool(spikes) + [f"app;main;steady {others}"] * bool(others)
    assert folded(perfsym, "--time", time) == expected


@pytest.mark.parametrize("command", ["script", "report", "export"])
def test_an_empty_range_gets_the_recordings_own(perfsym, spike, command):
    assert "from 9.500000 to 10.499000, or +0 to +0.999000" in perfsym.run(command, "--time", "0.5,0.7").stderr


def test_focus_and_ignore(perfsym, spike):
    assert folded(perfsym, "--focus", "^spi") == ["app;main;spike;copy 200"]
    assert folded(perfsym, "--ignore", "spike|nothing") == ["app;main;steady 800"]
    assert folded(perfsym, "--focus", "main", "--ignore", "^steady$") == ["app;main;spike;copy 200"]


def test_focus_reads_stacks_that_are_not_shown(perfsym, spike):
    assert perfsym("script", "-G", "-F", "tid", "--focus", "spike").split() == ["10"] * 200
    assert rows(perfsym, "--sort", "symbol", "--focus", "spike") == [["20.00%", "[.]", "copy"]]
    assert rows(perfsym, "--sort", "symbol", "--focus", "spike", "--percentage", "relative") == [
        ["100.00%", "[.]", "copy"]]


def test_a_dropped_stack_does_not_count_for_its_callers(perfsym, spike):
    assert perfsym("report", "-q", "-g", "none", "--sort", "symbol", "--ignore", "spike").split() == (
        "80.00% 80.00% [.] steady 80.00% 0.00% [.] main").split()


def test_focus_on_an_inlined_function(perfsym, tmp_path):
    record(tmp_path / "perf.data", InlinedProgram(tmp_path), {"call spot": 3, "call": 2})
    assert folded(perfsym, "--focus", "^inner$") == ["app;main;outer;inner 3"]
    assert rows(perfsym, "--sort", "symbol", "--focus", "^inner$") == [["60.00%", "[.]", "outer"]]


def test_bad_pattern(perfsym, spike):
    assert "--ignore: '(' is not a regular expression" in perfsym.run("report", "--ignore", "(", status=2).stderr
