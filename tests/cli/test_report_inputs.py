"""`report` adds up several recordings."""
import json

from support.stacks import Program, record, recording


def self_samples(perfsym, *flags):
    report = json.loads(perfsym("report", "--json", "-g", "none", "--sort", "symbol", *flags))
    return {event["name"]: [(row["symbol"], row["self"]["samples"]) for row in event["rows"]]
            for event in report["events"]}


def test_every_input_counts(perfsym, tmp_path):
    app = Program(tmp_path / "app", ["main", "parse", "emit"])
    record(tmp_path / "a", app, {"main parse": 3})
    record(tmp_path / "b", app, {"main parse": 2, "main emit": 1})
    record(tmp_path / "c", app, {"main": 4}, event="cycles")
    assert self_samples(perfsym, "-i", "a", "-i", "b", "-i", "c") == {
        "cpu-clock": [("main", 0), ("parse", 5), ("emit", 1)], "cycles": [("main", 4)]}
    assert perfsym("report", "-i", "a", "-i", "b", "--stats").count("Aggregated stats") == 2


def test_a_function_that_moved_in_another_build_is_one_row(perfsym, tmp_path):
    for name, functions in ("a", ["parse", "emit"]), ("b", ["emit", "parse"]):
        (tmp_path / name).mkdir()
        record(tmp_path / name / "perf.data", Program(tmp_path / name / "app", functions), {"parse": 2, "emit": 1})
    assert self_samples(perfsym, "-i", "a/perf.data", "-i", "b/perf.data") == {"cpu-clock": [("parse", 4), ("emit", 2)]}


def test_two_functions_of_one_name_stay_apart(perfsym, tmp_path):
    app = Program(tmp_path / "app", ["show", "show"])
    second = app.address("show")
    for name, addresses in ("a", [second, second, second - 0x20]), ("b", [second]):
        rec = recording()
        app.start(rec)
        for address in addresses:
            rec.sample(10, address)
        rec.write(tmp_path / name)
    assert self_samples(perfsym, "-i", "a", "-i", "b") == {"cpu-clock": [("show", 3), ("show", 1)]}


def test_stacks_of_a_later_input_give_children(perfsym, tmp_path):
    app = Program(tmp_path / "app", ["main", "parse"])
    flat = recording({"name": "cpu-clock", "fields": "ip tid time period"})
    app.start(flat)
    flat.sample(10, app.address("parse"))
    flat.write(tmp_path / "a")
    record(tmp_path / "b", app, {"main parse": 3})
    lines = perfsym("report", "-q", "-g", "none", "--sort", "symbol", "-i", "a", "-i", "b").splitlines()
    assert [line.split() for line in lines[:2]] == [["100.00%", "100.00%", "[.]", "parse"],
                                                    ["75.00%", "0.00%", "[.]", "main"]]
