"""What doctor counts, and that its remedies work."""
import shlex

import pytest

from support.finding import BASE, ID, NO_PID, OTHER_ID, doctor, program, record_spin, recording_of, sample
from support.perfdata import KERNEL, Recording
from support.unwinding import ARCHES, Program, Task

APP, LIBRARY, JIT = BASE + 0x1010, BASE + 0x11010, BASE + 0x20010


@pytest.fixture
def scene(tmp_path):
    """Of a period of 10,000, a missing library has 3,000 and calls 1,000 more; unnamed JIT code has 5,000."""
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    rec.mmap(NO_PID, LIBRARY - 0x10, 0x1000, "/gone/lib.so", 0x1000, build_id=OTHER_ID)
    rec.mmap(NO_PID, JIT - 0x10, 0x1000, "//anon")
    sample(rec, LIBRARY, LIBRARY + 8, APP, period=3000)
    sample(rec, APP, LIBRARY)
    sample(rec, JIT, period=5000)
    rec.lost(4), rec.lost_samples(4)
    rec.write(tmp_path / "perf.data")


def problems(entry):
    return {problem["problem"]: problem for problem in entry["problems"]}


def commands(problem):
    return [remedy["command"] for remedy in problem["remedies"]]


def test_counts_and_order(perfsym, scene, tmp_path):
    found = doctor(perfsym)
    assert (found["version"], found["samples"], found["lost_samples"]) == (1, 4, 4)
    assert list(problems(found)) == ["lost samples"]
    assert found["named_weight_share"] == 0.2
    assert [found["frames"][key] for key in ["total", "named", "with_lines"]] == [7, 3, 0]
    assert found["stacks"]["whole_share"] is None
    jit, library, app = found["objects"]
    assert [entry["unnamed_share"] for entry in (jit, library, app)] == [0.5, 0.4, 0]
    assert (library["name"], library["build_id"]) == ("/gone/lib.so", OTHER_ID)
    assert problems(library)["file missing"]["self_share"] == 0.3
    assert {"role": "binary", "path": "/gone/lib.so", "verdict": "absent", "detail": None} in library["tried"]
    assert list(problems(app)) == ["no lines"]


def test_text(perfsym, scene):
    done = perfsym.run("doctor")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    for line in ["Samples 4", "Lost samples 50.0% 4 of 8", "Named frames 42.9% 3 of 7",
                 f"/gone/lib.so (build id {OTHER_ID})", "no name, file missing: in 40.0% of the weight, 30.0% self",
                 "perfsym buildid-cache --add FILE", "binary absent /gone/lib.so"]:
        assert line in lines
    assert not done.stderr
    assert "80.0% of the weight has no name; `perfsym doctor`" in perfsym.run("script").stderr


def test_remedies_work(perfsym, scene, tmp_path):
    jit, library, _ = doctor(perfsym)["objects"]
    program(tmp_path / "FILE", build_id=OTHER_ID)
    perfsym(*commands(problems(library)["file missing"])[0].split()[1:])
    remedy = jit["problems"][0]["remedies"][-1]
    (tmp_path / "DIR").mkdir()
    (tmp_path / remedy["text"].split()[-1]).write_text(f"{JIT:x} 10 generated\n")
    assert doctor(perfsym, *remedy["command"].split()[2:])["frames"]["named_share"] == 1


def test_events_weigh_by_their_samples(perfsym, tmp_path):
    rec = Recording()
    big, small = (rec.event(name, fields="identifier ip tid time period") for name in ["cycles", "faults"])
    rec.mmap(NO_PID, APP - 0x10, 0x1000, program(tmp_path / "app"), 0x1000, build_id=ID)
    rec.sample(NO_PID, APP, event=big, period=10**9)
    rec.sample(NO_PID, 0x10, event=small, period=1)
    rec.write(tmp_path / "perf.data")
    found = doctor(perfsym)
    assert found["named_weight_share"] == 0.5 and list(problems(found["objects"][0])) == ["not mapped"]


def test_nothing_lacking_until_the_dwo_is_gone(perfsym, tmp_path):
    record_spin(tmp_path, "-gsplit-dwarf")
    assert perfsym("doctor").endswith("Nothing is lacking.\n")
    next(tmp_path.glob("*.dwo")).unlink()
    (app,) = doctor(perfsym)["objects"]
    assert commands(problems(app)["no inlines"]) == ["perfsym doctor --debug-dir DIR"]


def test_hostile_path_stays_one_word(perfsym, tmp_path):
    path = "/usr/lib/it's $(x); \x1b[2J.so"
    program(tmp_path / ("root" + path), strip=True)
    recording_of(path, build_id=ID).write(tmp_path / "perf.data")
    (library,) = doctor(perfsym, "--symfs", "root")["objects"]
    assert shlex.split(commands(problems(library)["stripped"])[0])[-1] == path
    assert "\x1b" not in perfsym("doctor", "--symfs", "root")


def test_kernel_without_symbols(perfsym, tmp_path):
    rec, text = Recording(osrelease="6.1.0-9-amd64"), 0xffffffff81000000
    rec.kernel_mmap(text, 0x1000, build_id=ID)
    rec.sample(1, text, [KERNEL, text])
    rec.write(tmp_path / "perf.data")
    (kernel,) = doctor(perfsym)["objects"]
    assert "apt install linux-image-6.1.0-9-amd64-dbg" in commands(problems(kernel)["file missing"])


def test_interrupted_and_empty(perfsym, tmp_path):
    rec = Recording()
    rec.comm(1, "app")
    (tmp_path / "perf.data").write_bytes(rec.file(killed=True))
    assert list(problems(doctor(perfsym))) == ["no samples", "interrupted"]


def test_stacks(perfsym, tmp_path):
    code = Program(ARCHES["x86-64"])
    leaf, main, root = code.leaf("leaf"), code.function("main"), code.root("start")
    task = Task(code)
    task.enter(root, main, leaf)
    code.elf().write(tmp_path / "app")
    task.recording(tmp_path / "app").write(tmp_path / "perf.data")
    assert doctor(perfsym)["stacks"]["whole_share"] == 1
    task.recording(tmp_path / "app", copy=64).write(tmp_path / "perf.data")
    found = doctor(perfsym)
    assert found["stacks"]["copy_exhausted"] == 1
    assert "--call-graph dwarf,2048" in commands(problems(found)["stack copy exhausted"])[0]


def test_several_inputs_are_added_up(perfsym, scene, tmp_path):
    rec = Recording()
    rec.mmap(NO_PID, LIBRARY - 0x10, 0x1000, "/gone/lib.so", 0x1000, build_id=OTHER_ID)
    sample(rec, LIBRARY, period=10000)
    rec.write(tmp_path / "second.data")
    inputs = ["-i", "second.data", "-i", "perf.data"]
    found = doctor(perfsym, *inputs)
    assert (found["samples"], found["lost_samples"], found["named_weight_share"]) == (5, 4, 0.1)
    assert [(problem["problem"], problem["input"]) for problem in found["problems"]] == [("lost samples", "perf.data")]
    assert [entry["unnamed_share"] for entry in found["objects"] if entry["name"] == "/gone/lib.so"] == [0.7]
    assert "\nThe recording perf.data\n  lost samples\n" in perfsym("doctor", *inputs)
