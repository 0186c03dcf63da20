"""`diff` tells changes from sampling noise, gates on them, and matches generated functions."""
import collections
import json
import math
import random
import struct

import pytest

from support.perfdata import USER, Recording
from support.stacks import Program, record, recording


def write(path, program, counts, period=1000):
    """Each function's samples, without stacks. They are packed here, as there are millions in all."""
    rec = recording({"name": "cpu-clock", "fields": "ip tid period"})
    program.start(rec)
    samples = (struct.pack("<IHHQiiQ", 9, 2, 32, program.address(name), 10, 10, period) * count
               for name, count in counts.items())
    path.write_bytes(rec.pipe() + b"".join(samples))


def gate(perfsym, percent, *flags):
    return perfsym.run("diff", "--fail-above", percent, *flags, "old", "new", status=None)


def test_noise_passes_and_growth_fails(perfsym, tmp_path):
    """Function N has 1/N of the first one's weight, and the number of samples varies as by chance."""
    names, dice = [f"f{n}" for n in range(1, 201)], random.Random(19)
    program = Program(tmp_path / "app", names)

    def draw(path, mean):
        count = round(dice.gauss(mean, math.sqrt(mean)))
        write(path, program, collections.Counter(dice.choices(names, [1 / n for n in range(1, 201)], k=count)))

    false_alarms = found = 0
    for _ in range(100):
        draw(tmp_path / "old", 20_000)
        draw(tmp_path / "new", 20_000)
        false_alarms += {0: 0, 3: 1}[gate(perfsym, 0).returncode]
        draw(tmp_path / "new", 22_000)
        found += {0: 0, 3: 1}[gate(perfsym, 5).returncode]
    assert false_alarms <= 5 and found >= 95


@pytest.fixture
def app(tmp_path):
    return Program(tmp_path / "app", ["hot", "rare", "rest", "large"])


def test_real_changes_come_first(perfsym, tmp_path, app):
    write(tmp_path / "old", app, {"large": 100_000, "hot": 100, "rare": 4})
    write(tmp_path / "new", app, {"large": 100_300, "hot": 200, "rare": 13})
    lines = perfsym("diff", "old", "new").splitlines()
    assert [line.split()[-1] for line in lines[5:]] == ["hot", "noise:", "large", "rare"]
    assert lines[6 + 1].split()[:3] == ["100ms", "100ms", "+300us"]


def test_the_chance_is_that_of_the_binomial_test(perfsym, tmp_path, app):
    write(tmp_path / "old", app, {"rare": 4})
    write(tmp_path / "new", app, {"rare": 13})
    function, = json.loads(perfsym("diff", "--json", "old", "new"))["events"][0]["functions"]
    assert function["p_value"] == pytest.approx(2 * sum(math.comb(17, k) for k in range(5)) / 2**17, rel=0.01)


def test_another_sampling_rate_is_no_change(perfsym, tmp_path, app):
    write(tmp_path / "old", app, {"hot": 1000, "rest": 500}, period=4000)
    write(tmp_path / "new", app, {"hot": 4050, "rest": 1990}, period=1000)
    assert gate(perfsym, 0).returncode == 0


@pytest.mark.parametrize("percent, status", [("19%", 3), (21, 0)])
def test_one_function_fails_though_the_total_holds(perfsym, tmp_path, app, percent, status):
    write(tmp_path / "old", app, {"hot": 1000, "rest": 1000})
    write(tmp_path / "new", app, {"hot": 1400, "rest": 600})
    result = gate(perfsym, percent, "--percent-limit", 99)
    assert result.returncode == status
    assert ("hot grew by 20.0% of the old total" in result.stderr) == bool(status)


def test_children_are_gated_if_asked(perfsym, tmp_path):
    leaves = [f"leaf{n}" for n in range(20)]
    program = Program(tmp_path / "app", ["parse", "rest", *leaves])
    record(tmp_path / "old", program, {"rest": 2000, **{f"parse {leaf}": 50 for leaf in leaves}})
    record(tmp_path / "new", program, {"rest": 1600, **{f"parse {leaf}": 70 for leaf in leaves}})
    assert (gate(perfsym, 5).returncode, gate(perfsym, 5, "--children").returncode) == (0, 3)


@pytest.mark.parametrize("percent", ["-1", "x", "nan", "5%%"])
def test_bad_percentage(perfsym, percent):
    assert "--fail-above" in perfsym.run("diff", "--fail-above", percent, status=2).stderr


def matched(perfsym, tmp_path, old, new):
    """Old and new samples by name, for one sample in each of these generated functions."""
    (tmp_path / "maps").mkdir()
    for pid, side, names in (7, "old", old), (8, "new", new):
        rec = Recording()
        rec.mmap(pid, 0x20000, 0x10000, "//anon", prot="rwx")
        starts = range(0x20000, 0x30000, 0x100)
        (tmp_path / f"maps/perf-{pid}.map").write_text("".join(f"{s:x} 100 {n}\n" for s, n in zip(starts, names)))
        for start in starts[:len(names)]:
            rec.sample(pid, start, [USER, start])
        rec.write(tmp_path / side)
    functions = json.loads(perfsym("diff", "--json", "--debug-dir", "maps", "old", "new"))["events"][0]["functions"]
    return {f["name"]: (f["old"]["self"]["samples"], f["new"]["self"]["samples"]) for f in functions}


@pytest.mark.parametrize("old, new, expected", [
    (["JS:*busy /a/old/x.js:1:14", "JS:~busy /a/old/x.js:1:14"], ["JS:^busy file:///ci/new/x.js:3:14"],
     {"JS:busy x.js": (2, 1)}),
    (["LazyCompile:*run /old/x.js:1"], ["JS:+run /new/x.js:1:5"], {"JS:run x.js": (1, 1)}),
    (["py::main:/old/tool.py"], ["py::main:/new/tool.py"], {"py::main:tool.py": (1, 1)}),
    (["void [App] A::Run(int32)[QuickJitted]"], ["void [App] A::Run(int32)[OptimizedTier1]"],
     {"void [App] A::Run(int32)": (1, 1)}),
    (["int[] A.sort(int[])"], ["int[] A.sort(int[])"], {"int[] A.sort(int[])": (1, 1)}),
    (["JS:*f /old/a/index.js:1:1", "JS:*f /old/b/index.js:1:1"], ["JS:*f /new/b/index.js:1:1"],
     {"JS:f a/index.js": (1, 0), "JS:f b/index.js": (1, 1)}),
    (["JS:*get /old/x.js:1:1", "JS:*get /old/x.js:9:1"], ["JS:*get /new/x.js:9:1"],
     {"JS:get x.js:1:1": (1, 0), "JS:get x.js:9:1": (1, 1)}),
    (["JS:* /old/x.js:1:1"], ["JS:* /new/x.js:5:1"], {"JS: x.js:1:1": (1, 0), "JS: x.js:5:1": (0, 1)}),
])
def test_generated_functions(perfsym, tmp_path, old, new, expected):
    assert matched(perfsym, tmp_path, old, new) == expected
