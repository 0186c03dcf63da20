"""`export`: folded stacks, pprof, and how recordings merge."""
import collections
import gzip
import os
import random
import re
import subprocess

import pytest

from support.perfdata import KERNEL, USER
from support.stacks import HOSTILE, InlinedProgram, Program, record, record_hostile, recording

NAMES = ["main", "parse", "lex", "run"]
STACKS = {"main parse lex": 3, "main parse": 1, "main run run run": 5, "main run lex": 2}


@pytest.fixture
def app(tmp_path):
    program = Program(tmp_path / "app", NAMES)
    record(tmp_path / "perf.data", program, STACKS)
    return program


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def message(data):
    """The values of a protocol buffer message, by field number."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        if tag & 7:
            assert tag & 7 == 2 and at + value <= len(data)
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    return fields


class Profile:
    def __init__(self, perfsym, *arguments):
        self.fields = message(gzip.decompress(perfsym("export", "--format", "pprof", *arguments, text=False)))
        self.strings = [text.decode() for text in self.fields[6]]
        assert self.strings[0] == ""
        self.mappings, self.locations, self.functions = (
            {item[1][0]: item for item in map(message, self.fields[number])} for number in (3, 4, 5))
        self.types = [(self.text(item, 1), self.text(item, 2)) for item in map(message, self.fields[1])]
        self.samples = [(list(packed(item[1][0])), list(packed(item[2][0])), self.labels(item))
                        for item in map(message, self.fields[2])]

    def text(self, item, number):
        return self.strings[sum(item[number])]

    def labels(self, sample):
        return {self.text(label, 1): self.text(label, 2) or label[3][0] for label in map(message, sample[3])}

    def lines(self, location):
        functions = [(self.functions[line[1][0]], line) for line in map(message, self.locations[location][4])]
        return [(self.text(f, 2), os.path.basename(self.text(f, 4)), sum(line[2])) for f, line in functions]


def go_pprof(perfsym, *arguments):
    done = subprocess.run(["go", "tool", "pprof", *arguments], cwd=perfsym.folder, env=perfsym.env,
                          capture_output=True, text=True, check=True, timeout=120)
    assert done.stderr == ""
    return done.stdout


def top_rows(top):
    """flat, flat%, sum%, cum, cum% and the name."""
    return [line.split(None, 5) for line in top.split("cum%\n")[1].splitlines()]


def test_folded_stacks_are_sorted_and_weighed_by_period(perfsym, app):
    assert perfsym("export", "--format", "folded") == (
        "app;main;parse 1000\napp;main;parse;lex 3000\napp;main;run;lex 2000\napp;main;run;run;run 5000\n")
    assert perfsym("export", "-n", "--symbols", "lex") == "app;main;parse;lex 3\napp;main;run;lex 2\n"


def test_random_stacks_fold_as_a_counter_does_for_any_jobs(perfsym, tmp_path):
    rng = random.Random(1)
    names = [f"f{i}" for i in range(300)]
    program, rec, expected = Program(tmp_path / "app", names), recording(), collections.Counter()
    for pid in range(10, 14):
        program.start(rec, pid, f"app{pid % 2}")
    stack = ["f0"]
    for _ in range(12000):
        kept = stack[:rng.choice([1, len(stack) // 2 + 1, len(stack) - 1 or 1, 60])]
        stack = kept + rng.choices(names[:rng.choice([2, 300])], k=rng.randrange(4))
        pid = rng.randrange(10, 14)
        program.sample(rec, {tuple(stack): 1}, pid)
        expected[(f"app{pid % 2}", *stack)] += 1
    rec.write(tmp_path / "perf.data")
    assert perfsym("export", "-n").splitlines() == [f"{';'.join(s)} {n}" for s, n in sorted(expected.items())]
    for command in ("export", "export --format pprof", "flamegraph -o -", "diff perf.data perf.data --json"):
        assert len({perfsym(*command.split(), "--jobs", jobs, text=False) for jobs in (1, 2, 7)}) == 1


def test_inlined_frames_and_annotations(perfsym, tmp_path):
    program, rec = InlinedProgram(tmp_path), recording()
    program.start(rec)
    rec.ksymbol(0xffffffffc0000000, 0x100, "bpf_prog_filter")
    chain = [KERNEL, 0xffffffffc0000010, USER, program.address("spot"), program.address("call")]
    rec.sample(10, chain[1], chain)
    rec.write(tmp_path / "perf.data")
    assert perfsym("export", "-n", "--annotate") == "app;main;outer;inner_[i];bpf_prog_filter_[k] 1\n"
    assert perfsym("export", "-n", "--no-inline") == "app;main;outer;bpf_prog_filter 1\n"


def test_code_without_a_name_is_called_after_its_object(perfsym, app, tmp_path):
    rec = recording()
    app.start(rec)
    app.sample(rec, {"main gap": 1})
    rec.sample(10, 0x10, [USER, 0x10, app.address("main")])
    rec.write(tmp_path / "perf.data")
    assert perfsym("export", "-n") == "app;main;[app] 1\napp;main;[unknown] 1\n"


def test_cut_stacks_gather_under_truncated(perfsym, app, tmp_path):
    assert perfsym("export", "-n", "--max-stack", 3, "--symbols", "run,parse") == (
        "app;[truncated];run;run;run 5\napp;main;parse 1\n")
    record(tmp_path / "perf.data", app, {("run",) * 127: 1, ("lex",) * 126: 1})
    assert perfsym("export", "-n") == f"app;[truncated]{';run' * 127} 1\napp{';lex' * 126} 1\n"
    shallow = {"name": "cycles", "sample_max_stack": 2}
    record(tmp_path / "perf.data", app, {"run lex": 1, "main": 1}, shallow)
    assert perfsym("export", "-n") == "app;[truncated];run;lex 1\napp;main 1\n"

    # The program has no unwind data.
    rec = recording({"name": "cpu-clock", "fields": "ip tid time period callchain regs_user stack_user",
                     "regs_user": [6, 7, 8], "stack_user": 64})
    app.start(rec)
    rec.sample(10, app.address("lex"), regs_user={6: 1, 7: 0x7000, 8: app.address("lex")},
               stack_user=b"\1" * 64)
    rec.write(tmp_path / "perf.data")
    assert perfsym("export", "-n") == "app;[truncated];lex 1\n"


def test_recordings_merge_across_builds_and_layouts(perfsym, app, tmp_path):
    rebuilt = Program(tmp_path / "other/app", ["extra", *reversed(NAMES)], base=0x7f0000000000)
    record(tmp_path / "b.data", rebuilt, {"main parse": 10, "main extra": 1}, event="cpu-clock:ppp")
    merged = perfsym("export", "-n", "perf.data", "b.data")
    assert merged.splitlines()[:3] == ["app;main;extra 1", "app;main;parse 11", "app;main;parse;lex 3"]
    assert perfsym("export", "-n", "-i", "b.data", "-i", "perf.data") == merged
    profile = Profile(perfsym, "-i", "perf.data", "b.data")
    assert sum(values[0] for _, values, _ in profile.samples) == 22
    assert {profile.text(m, 6) for m in profile.mappings.values()} == {app.build_id, rebuilt.build_id}


def test_unlike_events_are_never_added(perfsym, app, tmp_path):
    user_cycles = {"name": "cycles:u", "flags": "sample_id_all exclude_kernel"}
    rec = recording("dummy", "cycles", "cycles", user_cycles)
    app.start(rec)
    for count, event in enumerate(rec.events):
        app.sample(rec, {"main": count}, event=event)
    rec.write(tmp_path / "b.data")
    done = perfsym.run("export", "-n", "b.data", "perf.data")
    assert done.stdout == "app;main 1\n"
    assert "here cycles; --event can choose: cycles#3, cycles:u, cpu-clock" in done.stderr
    assert perfsym("export", "-n", "-e", "cycles#3", "b.data") == "app;main 2\n"
    assert "the events are: dummy, cycles," in perfsym.run("export", "-e", "x", "b.data", status=1).stderr

    profile = Profile(perfsym, "b.data", "perf.data")
    assert profile.types[1::2] == [("cycles", "count"), ("cycles_3", "count"), ("cycles_u", "count"),
                                   ("cpu_clock", "nanoseconds")]
    totals = [sum(column) for column in zip(*(values for _, values, _ in profile.samples))]
    assert totals == [1, 1000, 2, 2000, 3, 3000, 11, 11000]


def test_hostile_names_stay_one_name(perfsym, app, tmp_path):
    record_hostile(tmp_path)
    shown = {name.replace(";", r"\x3b").replace(" 7", r"\x207") for name in HOSTILE.values()}
    assert set(perfsym("export", "-n").split("\n")) == {f"app;main;{name} 1" for name in shown} | {""}
    perfsym("export", "-o", "p.pb.gz")
    assert {row[5] for row in top_rows(go_pprof(perfsym, "-top", "p.pb.gz"))} == {"main", *HOSTILE.values()}

    rec = recording()
    app.start(rec, comm="# a;b\n")
    app.sample(rec, {"main": 1})
    rec.write(tmp_path / "perf.data")
    assert perfsym("export", "-n") == "\\x23 a\\x3bb\\x0a;main 1\n"


def test_pprof_has_inlines_lines_mappings_and_threads(perfsym, tmp_path):
    program, rec = InlinedProgram(tmp_path), recording()
    program.start(rec)
    rec.fork(10, 10, tid=11)
    rec.comm(10, "worker", tid=11)
    program.sample(rec, {"call spot": 2})
    program.sample(rec, {"call spot": 1}, tid=11)
    rec.features["sample_time"] = rec.words([10**9, 3 * 10**9])
    rec.write(tmp_path / "perf.data")
    os.utime(tmp_path / "perf.data", (1700000002, 1700000002))

    profile = Profile(perfsym)
    assert profile.types == [("cpu_clock_samples", "count"), ("cpu_clock", "nanoseconds")]
    assert [sample[1:] for sample in profile.samples] == [
        ([2, 2000], {"comm": "app", "pid": 10, "tid": 10}),
        ([1, 1000], {"comm": "worker", "pid": 10, "tid": 11})]
    leaf, caller = profile.samples[0][0]
    assert profile.lines(leaf) == [("inner", "inlined.c", 2), ("outer", "inlined.c", 5)]
    assert profile.lines(caller) == [("main", "inlined.c", 8)]
    mapping = profile.mappings[profile.locations[leaf][2][0]]
    assert (profile.text(mapping, 5), profile.text(mapping, 6)) == (str(program.path), program.build_id)
    assert mapping[7] == mapping[8] == mapping[9] == mapping[10] == [1]
    assert profile.locations[leaf][3] == [program.offsets["spot"]] < mapping[3]
    assert [profile.fields[number] for number in (9, 10, 12)] == [[1700000000 * 10**9], [2 * 10**9], [1000]]


def test_go_pprof_gives_the_totals_of_report_without_the_binary(perfsym, app, tmp_path):
    rec = recording("cycles")
    app.start(rec)
    for period, (stack, count) in enumerate(STACKS.items(), 700):
        app.sample(rec, {stack: count}, period=period)
    rec.write(tmp_path / "perf.data")
    report = perfsym("report", "--children", "--sort", "symbol", "-g", "none", "--show-total-period")
    rows = [line.split() for line in report.splitlines() if line and not line.startswith("#")]
    perfsym("export", "--format", "pprof", "-o", "profile")
    app.path.unlink()

    top = go_pprof(perfsym, "-top", "profile")
    total = re.search(r"Event count \(approx.\): (\d+)", report)[1]
    assert f"100% of {total} total" in top and "Type: cycles\n" in top and "File: app\n" in top
    found = {row[5]: (int(row[0]), float(row[4][:-1])) for row in top_rows(top)}
    assert found == {row[4]: (int(row[2]), float(row[0][:-1])) for row in rows}
    assert set(found) == set(NAMES)


def test_a_recording_without_samples(perfsym, app):
    assert perfsym("export", "--comms", "nobody") == ""
    perfsym("export", "--comms", "nobody", "-o", "p.pprof")
    assert "cpu_clock/nanoseconds" in go_pprof(perfsym, "-raw", "p.pprof")


@pytest.mark.parametrize("command", ["export", "flamegraph", "diff"])
def test_a_failure_leaves_files_as_they_were(perfsym, app, tmp_path, command):
    (tmp_path / "out").write_text("before")
    files = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    for output, second, status, complaint in [("out", "absent.data", 1, "absent.data"),
                                              ("no/out", "perf.data", 1, "no/out"),
                                              ("./perf.data", "perf.data", 2, "replace an input")]:
        assert complaint in perfsym.run(command, "-o", output, "perf.data", second, status=status).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == files


@pytest.mark.parametrize("arguments, complaint", [
    ("--format json", "folded or pprof"), ("--format pprof --annotate", "for --format folded")])
def test_usage(perfsym, arguments, complaint):
    assert complaint in perfsym.run("export", *arguments.split(), status=2).stderr


@pytest.mark.parametrize("command", ["export", "flamegraph"])
def test_an_empty_result_gets_a_warning(perfsym, app, command):
    assert "no samples" in perfsym.run(command, "--comms", "nobody").stderr
    assert "no samples" not in perfsym.run(command).stderr
