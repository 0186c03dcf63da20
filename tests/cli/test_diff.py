"""`diff`: the table and JSON. test_flamegraph.py has its page."""
import json

import pytest

from support.stacks import HOSTILE, InlinedProgram, Program, record, record_hostile, recording


def compare(perfsym, *arguments):
    """The first event's own samples, old and new, by name."""
    functions = json.loads(perfsym("diff", "--json", *arguments))["events"][0]["functions"]
    assert len({function["name"] for function in functions}) == len(functions)
    return {f["name"]: (f["old"]["self"]["samples"], f["new"]["self"]["samples"]) for f in functions}


def rows(table):
    return [line.split() for line in table.splitlines() if not line.startswith("#")]


@pytest.fixture
def tripled(tmp_path):
    old = Program(tmp_path / "v1/app", ["main", "steady", "hot", "dropped"])
    new = Program(tmp_path / "v2/app", ["added", "hot", "steady", "main"], base=0x555500000000)
    record(tmp_path / "perf.data.old", old, {"main steady": 10, "main hot hot": 8, "main dropped": 2})
    record(tmp_path / "perf.data", new, {"main steady": 10, "main hot hot": 24, "main added": 6})


def test_an_unchanged_function_does_not_look_faster(perfsym, tripled):
    assert perfsym("diff", "perf.data.old", "perf.data") == """\
# Event 'cpu-clock', new against old: 2.00x, within sampling noise
# old: 20.0us in 20 samples, from perf.data.old
# new: 40.0us in 40 samples, from perf.data
#
#  Old self   New self     Change    Ratio  Old share  New share  Object  Function
# Within sampling noise:
     8.00us     24.0us    +16.0us    3.00x     40.00%     60.00%  app     hot
          0     6.00us    +6.00us      new      0.00%     15.00%  app     added
     2.00us          0    -2.00us     gone     10.00%      0.00%  app     dropped
     10.0us     10.0us          0    1.00x     50.00%     25.00%  app     steady
"""


def test_the_defaults_are_perfs(perfsym, tripled):
    assert perfsym("diff") == perfsym("diff", "perf.data") == perfsym("diff", "perf.data.old", "perf.data")


def test_children_count_recursion_once(perfsym, tripled):
    table = rows(perfsym("diff", "--children", "--percent-limit", 20))
    assert [(row[-1], *row[:2]) for row in table] == [
        ("main", "20.0us", "40.0us"), ("hot", "8.00us", "24.0us"), ("steady", "10.0us", "10.0us")]


def test_filters_apply_to_both_sides(perfsym, tripled):
    assert compare(perfsym, "-S", "hot", "-C", "app", "-d", "app") == {"hot": (8, 24), "main": (0, 0)}
    assert "no samples" in perfsym.run("diff", "-C", "other", status=1).stderr


def test_json(perfsym, tripled, tmp_path):
    assert perfsym("diff", "--json", "-o", "out.json") == ""
    result = json.loads((tmp_path / "out.json").read_text())
    event, = result.pop("events")
    assert result == {"version": 1, "old": "perf.data.old", "new": "perf.data"}
    old, new = {"samples": 8, "period": 8000, "percent": 40}, {"samples": 24, "period": 24000, "percent": 60}
    assert event.pop("functions")[0] == {"name": "hot", "object": "app", "old": {"self": old, "total": old},
                                         "new": {"self": new, "total": new}, "significant": False, "p_value": 0.007}
    assert event == {"name": "cpu-clock", "unit": "nanoseconds", "old": {"samples": 20, "period": 20000},
                     "new": {"samples": 40, "period": 40000}, "significant": False, "p_value": 0.0135}


@pytest.mark.parametrize("old, new, name", [
    ("scan", "scan.isra.0", "scan"),
    ("scan.constprop.1.isra.0", "scan.part.12.cold", "scan"),
    ("scan.llvm.1234", "scan.llvm.98765", "scan"),
    ("_Z4scani", "_Z4scani.constprop.0", "scan"),
    ("a::scan::h0123456789abcdef", "a::scan::hfedcba9876543210", "a::scan"),
    ("bpf_prog_0123456789abcdef_scan", "bpf_prog_fedcba9876543210_scan", "bpf_prog_scan"),
    ("main.part", "main.partition", None),
    ("main.cold", "main.colder", None),
    ("main.func1", "main.func2", None),
    ("bpf_prog_0123456789abcdef", "bpf_prog_fedcba9876543210", None),
])
def test_names_that_a_rebuild_changes(perfsym, tmp_path, old, new, name):
    record(tmp_path / "perf.data.old", Program(tmp_path / "v1/app", [old]), {old: 1})
    record(tmp_path / "perf.data", Program(tmp_path / "v2/app", [new]), {new: 2})
    found = compare(perfsym)
    assert found == {name: (1, 2)} if name else sorted(found.values()) == [(0, 2), (1, 0)]


def test_a_function_that_became_inlined(perfsym, tmp_path):
    record(tmp_path / "perf.data.old", Program(tmp_path / "v1/inlined", ["main", "outer", "inner"]),
           {"main outer inner": 2})
    record(tmp_path / "perf.data", InlinedProgram(tmp_path), {"call spot": 3})
    assert compare(perfsym) == {"inner": (2, 0), "outer": (0, 3), "main": (0, 0)}
    assert ["1.50x", "inner"] in [[row[3], row[-1]] for row in rows(perfsym("diff", "--children"))]


def test_a_renamed_object_is_followed_but_namesakes_stay_apart(perfsym, tmp_path):
    libraries = [Program(tmp_path / f"lib{n}.so", ["init", "helper"], base=n << 24) for n in (1, 2)]
    for side, path in enumerate(["perf.data.old", "perf.data"]):
        rec, program = recording(), Program(tmp_path / f"app-{side}", ["work", "init"])
        for code in (program, *libraries):
            code.start(rec)
            code.sample(rec, {"init": 1})
            if code is program:
                code.sample(rec, {"work": 5 + 5 * side})
            elif code is libraries[side]:
                code.sample(rec, {"helper": 2})
        rec.write(tmp_path / path)
    assert [(row[3], " ".join(row[6:])) for row in rows(perfsym("diff"))] == [
        ("2.00x", "app-0 -> app-1 work"), ("new", "lib2.so helper"), ("gone", "lib1.so helper"),
        ("1.00x", "app-0 -> app-1 init"), ("1.00x", "lib1.so init"), ("1.00x", "lib2.so init")]


def test_only_like_events_are_compared(perfsym, tmp_path):
    app = Program(tmp_path / "app", ["main"])
    for path, names in {"perf.data.old": ["cycles:P", "instructions", "faults"],
                        "perf.data": ["instructions", "cycles:ppp"], "other.data": ["cpu-clock"]}.items():
        rec = recording(*names)
        app.start(rec)
        for count, event in enumerate(rec.events, 1):
            app.sample(rec, {"main": count}, event=event)
        rec.write(tmp_path / path)
    done = perfsym.run("diff", "--json")
    events = json.loads(done.stdout)["events"]
    assert [(e["name"], e["old"]["samples"], e["new"]["samples"]) for e in events] == [
        ("cycles:P", 1, 2), ("instructions", 2, 1)]
    assert "only perf.data.old has the event faults" in done.stderr
    assert perfsym("diff").count("# Event") == 2 and perfsym("diff", "-e", "cycles").count("# Event") == 1
    assert "an event that both recorded" in perfsym.run("diff", "other.data", status=1).stderr


def test_hostile_names_stay_one_name(perfsym, tmp_path):
    path = record_hostile(tmp_path)
    lines = [line for line in perfsym("diff", path, path).split("\n") if line.startswith(" ")]
    assert {line.split(r"a<b>&\x1b  ")[1] for line in lines} == set(HOSTILE.values())
    decoded = {name.decode(errors="backslashreplace") for name in HOSTILE}
    assert set(compare(perfsym, path, path)) == {"main", *decoded}


@pytest.mark.parametrize("arguments, complaint", [
    ("--json a b c", "two recordings"), ("--json -o x.html", "not for a flame graph"), ("-o x.svg", "FILE.html"),
    ("--percent-limit 101", "0 to 100"), ("--stream", "flag of perf")])
def test_usage(perfsym, arguments, complaint):
    assert complaint in perfsym.run("diff", *arguments.split(), status=2).stderr
