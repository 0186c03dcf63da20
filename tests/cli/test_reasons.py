"""Standard error and doctor give one reason, and advice that fits the case."""
import pytest

from support.finding import BASE, ID, NO_PID, doctor, program, recording_of, sample
from support.perfdata import KERNEL, USER, Recording
from support.unwinding import ARCHES, Program, Task

APP, JIT, TEXT = BASE + 0x1010, BASE + 0x20010, 0xffffffff81000000
MMAP2, PARSE_TIMEOUT = 10, 1 << 12


def problem_of(entry, name):
    (found,) = [problem for problem in entry["problems"] if problem["problem"] == name]
    return found


def advice(problem):
    return " ".join([problem["why"], *(f"{r['text']} {r['command']}" for r in problem["remedies"])])


def test_a_rare_event_without_names_raises_no_alarm(perfsym, tmp_path):
    rec = Recording()
    common, rare = (rec.event(name, fields="identifier ip tid time period") for name in ["cycles", "faults"])
    rec.mmap(NO_PID, APP - 0x10, 0x1000, program(tmp_path / "app"), 0x1000, build_id=ID)
    rec.sample(NO_PID, 0x10, event=rare)
    for _ in range(49):
        rec.sample(NO_PID, APP, event=common)
    rec.write(tmp_path / "perf.data")
    assert " 2.0% of the weight has no name" in perfsym.run("script").stderr
    assert doctor(perfsym)["named_weight_share"] == 0.98


def test_nearly_all_is_not_rounded_to_all(perfsym, tmp_path):
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    sample(rec, 0x10, period=10**9)
    rec.write(tmp_path / "perf.data")
    assert " 99.9% of the weight has no name" in perfsym.run("script").stderr


def test_lost_samples_get_a_line(perfsym, tmp_path):
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    rec.write(tmp_path / "perf.data")
    assert "lost" not in perfsym.run("report").stderr
    rec.lost(3), rec.lost_samples(3)
    rec.write(tmp_path / "perf.data")
    line = perfsym.run("report").stderr
    assert "3 samples were lost (75.0%)" in line and problem_of(doctor(perfsym), "lost samples")["why"] in line


def test_a_time_out_on_maps_gets_a_line(perfsym, tmp_path):
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    body = rec.pack("IIQQQ", NO_PID, NO_PID, 0x5000, 0x1000, 0) + bytes(32) + b"/lib.so\0"
    rec.record(MMAP2, body, misc=2 | PARSE_TIMEOUT, pid=NO_PID)
    sample(rec, APP, 0x9000)
    rec.write(tmp_path / "perf.data")
    assert "--proc-map-timeout" in perfsym.run("script").stderr
    found = doctor(perfsym)
    assert problem_of(found, "maps timed out")
    assert "frame pointers" not in advice(problem_of(found["objects"][0], "not mapped"))


def test_unmapped_addresses_by_where_they_lie(perfsym, tmp_path):
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    rec.kernel_mmap(TEXT, 0x1000, build_id=ID)
    rec.sample(NO_PID, TEXT, [KERNEL, TEXT, 0xffffffffc0001000, USER, APP, 0x1234])
    rec.sample(NO_PID, 0x4000, mode="guest_kernel")
    rec.write(tmp_path / "perf.data")
    texts = [(entry["kind"], advice(problem_of(entry, "not mapped")))
             for entry in doctor(perfsym)["objects"] if entry["name"] == "[unknown]"]
    assert sorted((kind or "", "module" in text, "frame pointers" in text, "guest" in text)
                  for kind, text in texts) == [("", False, False, True), ("", False, True, False),
                                               ("kernel", True, False, False)]


def test_a_process_without_maps(perfsym, tmp_path):
    rec = Recording()
    sample(rec, APP)
    rec.write(tmp_path / "perf.data")
    assert "first thread has exited" in doctor(perfsym)["objects"][0]["problems"][0]["why"]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("path, flag", [
    ("/usr/lib/jvm/lib/server/libjvm.so", "DumpPerfMapAtExit"), ("/usr/bin/python3.12", "-X perf"),
    ("/usr/lib/libnode.so.108", "--perf-basic-prof"), ("/opt/libcoreclr.so", "DOTNET_PerfMapEnabled"),
    ("/usr/bin/node_exporter", "Have the runtime write")])
def test_flags_are_those_of_the_runtime(perfsym, tmp_path, path, flag, first):
    rec = Recording()
    maps = [(BASE, 0x1000, path), (JIT - 0x10, 0x1000, "//anon")]
    for mapped in maps if first else reversed(maps):
        rec.mmap(NO_PID, *mapped)
    sample(rec, JIT)
    rec.write(tmp_path / "perf.data")
    text = advice(doctor(perfsym)["objects"][0]["problems"][0])
    assert [word for word in ["DumpPerfMapAtExit", "-X perf", "--perf-basic-prof", "DOTNET_PerfMapEnabled",
                              "Have the runtime write"] if word in text] == [flag]


def kernel_recording(folder, start=TEXT, **options):
    rec = Recording(**options)
    rec.kernel_mmap(start, 0x1000 if start else 0, build_id=ID)
    rec.sample(1, TEXT, [KERNEL, TEXT])
    rec.write(folder / "perf.data")


@pytest.mark.parametrize("release, command", [
    ("6.12.48+deb13-cloud-amd64", "apt install linux-image-6.12.48+deb13-cloud-amd64-dbg"),
    ("6.8.0-31-generic", "apt install linux-image-6.8.0-31-generic-dbgsym"),
    ("5.14.0-362.el9.x86_64", "dnf debuginfo-install kernel-5.14.0-362.el9.x86_64"),
    ("6.9.0-rc1+", None)])
def test_the_package_is_that_of_the_kernels_distribution(perfsym, tmp_path, release, command):
    kernel_recording(tmp_path, osrelease=release)
    commands = [remedy["command"] for remedy in doctor(perfsym)["objects"][0]["problems"][0]["remedies"]]
    assert [given for given in commands if given.startswith(("apt", "dnf"))] == ([command] if command else [])


def test_who_the_kernel_hid_from(perfsym, tmp_path):
    (tmp_path / "zeros").write_text("0000000000000000 T _text\n0000000000000000 T start\n")
    kernel_recording(tmp_path)
    why = problem_of(doctor(perfsym, "--kallsyms", "zeros")["objects"][0], "addresses hidden")["why"]
    assert "zeros was copied by" in why and "who recorded" not in why
    kernel_recording(tmp_path, start=0)
    assert "who recorded" in problem_of(doctor(perfsym)["objects"][0], "addresses hidden")["why"]


def test_the_largest_copy_is_not_advised_again(perfsym, tmp_path):
    """The kernel copies less than was asked, so that the record fits."""
    code = Program(ARCHES["x86-64"])
    leaf, main, root = code.leaf("leaf"), code.function("main"), code.root("start")
    task = Task(code)
    task.enter(root, main, leaf)
    code.elf().write(tmp_path / "app")
    rec = task.recording(tmp_path / "app", copy=64)
    rec.events[0].stack_user = 65528
    rec.write(tmp_path / "perf.data")
    line, problem = perfsym.run("script").stderr, problem_of(doctor(perfsym), "stack copy exhausted")
    assert problem["why"] in line and "--call-graph fp" in line and "dwarf," not in advice(problem)


def test_a_cut_stack_names_the_missing_file(perfsym, tmp_path):
    code = Program(ARCHES["x86-64"])
    task = Task(code)
    task.enter(code.root("start"), code.leaf("leaf"))
    task.recording(tmp_path / "gone").write(tmp_path / "perf.data")
    line = perfsym.run("script").stderr
    assert "(object missing). The stacks end in " + str(tmp_path / "gone") in line


@pytest.mark.parametrize("depth", [126, 127])
def test_a_full_chain_is_cut_everywhere(perfsym, tmp_path, depth):
    rec = recording_of(program(tmp_path / "app"), build_id=ID)
    sample(rec, *[APP] * depth)
    rec.write(tmp_path / "perf.data")
    done = perfsym.run("script", "--json")
    assert [depth == 127] * 4 == ['"cut":"chain limit"' in done.stdout, "perf_event_max_stack" in done.stderr,
                                  "[truncated]" in perfsym("export"), doctor(perfsym)["stacks"]["chain_limit"] == 1]


@pytest.mark.parametrize("version, recorder", [("7.2", "perf record "),
                                               ("perfsym 0.1.0 (format 1, id 0123456789abcdef)", "perfsym record ")])
def test_remedies_are_for_the_recorder_that_was_used(perfsym, tmp_path, version, recorder):
    rec = Recording(version=version)
    rec.mmap(NO_PID, BASE, 0x1000, "/gone/app")
    rec.sample(NO_PID, BASE + 8, [USER, BASE + 8, 0x1234])
    rec.write(tmp_path / "perf.data")
    commands = [remedy["command"] for entry in doctor(perfsym)["objects"] for problem in entry["problems"]
                for remedy in problem["remedies"] if " record " in (remedy["command"] or "")]
    assert commands and all(command.startswith(recorder) for command in commands)
