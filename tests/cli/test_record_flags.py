"""The flags that add to a recording, leave things out of it, or steer it. They record only our own processes."""
import os
import re
import signal
import subprocess

import pytest

from support import PROGRAM
from support.sysfs import write_files
from support.toolchain import run

# With arguments, it sends each one to --control, waits for the answer, and then spins in the next function.
SOURCE = r"""
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
volatile long sum;
#define SPIN(name, step) __attribute__((noipa)) void name(void) { \
    for (clock_t end = clock() + 60000; clock() < end;) for (int i = 0; i < 300000; i++) sum += step; }
SPIN(first, 1) SPIN(second, 2) SPIN(third, 3) SPIN(fourth, 4)
int main(int count, char **words)
{
    void (*parts[])(void) = { second, third, fourth };
    char answer[5];
    alarm(60);
    first();
    for (int i = 1; i < count; i++) {
        write(open("in", O_WRONLY), words[i], strlen(words[i]) + 1);
        if (read(open("out", O_RDONLY), answer, 5) != 5 || memcmp(answer, "ack\n", 5))
            return 9;
        if (*words[i] == 's')
            pause();
        parts[i - 1]();
    }
    return 0;
}
"""


@pytest.fixture(autouse=True)
def app(perfsym):
    (perfsym.folder / "app.c").write_text(SOURCE)
    run("gcc", "-O2", "-w", perfsym.folder / "app.c", "-o", perfsym.folder / "app")
    os.mkfifo(perfsym.folder / "in"), os.mkfifo(perfsym.folder / "out")
    if perfsym.run("record", "-o", "/dev/null", "true", status=None).returncode:
        pytest.skip("the kernel allows no recording here")


def record(perfsym, flags, *command, **options):
    return perfsym.run("record", "-e", "cpu-clock:u", *flags.split(), "--", *(command or ["./app"]), **options)


def parts(perfsym):
    return set(re.findall(r"first|second|third|fourth", perfsym("script", "-F", "ip,sym")))


@pytest.mark.parametrize("flags, shown", [
    ("-R", r"sample_type = \S*CPU\S*RAW"), ("-W", r"sample_type = \S*WEIGHT"),
    ("--sample-mem-info --transaction", r"DATA_SRC\S*TRANSACTION"),
    ("--data-page-size --code-page-size", r"DATA_PAGE_SIZE\|CODE_PAGE_SIZE"),
    ("-s", r"TOTAL_TIME_ENABLED\|TOTAL_TIME_RUNNING.*inherit_stat = 1"), ("--running-time", "TOTAL_TIME_RUNNING"),
    ("--data-mmap", "mmap_data = 1"), ("--latency", "context_switch = 1"),
    ("--no-bpf-event", "ksymbol = 1, (?!bpf)"),
    ("--user-callchains", "exclude_callchain_kernel = 1"), ("--per-thread", "disabled = 1, exclude"),
    ("-I --user-regs -W -d -R --code-page-size --no-buffering", r"REGS_USER\S*REGS_INTR")])
def test_more_fields_leave_the_stacks_whole(perfsym, flags, shown):
    record(perfsym, flags)
    assert re.search(shown, perfsym("report", "--header-only"))
    assert len(re.findall(r" first\n.* main\n", perfsym("script", "-F", "ip,sym"))) > 20


@pytest.mark.parametrize("flag, field", [("-I", "iregs"), ("--user-regs", "uregs")])
@pytest.mark.parametrize("mode", ["dwarf", "no"])
def test_registers(perfsym, flag, field, mode):
    known = record(perfsym, "-I?", status=2).stderr.split("registers: ")[1].split()
    name = next(name for name in known if name.lower() in ("ip", "pc", "nip"))
    record(perfsym, f"--call-graph {mode} {flag}{'=' * (flag != '-I')}{name.swapcase()}")
    values = re.findall(rf"\b{name}:0x(\w+)", perfsym("script", "-G", "-F", field))
    assert len(values) > 20 and values == perfsym("script", "-G", "-F", "ip").split()


@pytest.mark.parametrize("flags", ["--no-stacks", "--no-call-graph", "--kernel-callchains"])
def test_no_callers(perfsym, flags):
    record(perfsym, flags)
    assert " main" not in perfsym("script")
    assert "first" in perfsym("script", "-G")


@pytest.mark.parametrize("flags, words, sampled", [
    ("-D -1", ["enable\n", "disable\n", "ping\n"], {"second"}),
    ("", ["disable cpu-clock:u", "disable other", "enable cpu-clock:u"], {"first", "fourth"})])
def test_control(perfsym, flags, words, sampled):
    said = record(perfsym, f"{flags} --control fifo:in,out", "./app", *words).stderr
    assert parts(perfsym) == sampled
    assert ("Events enabled\nEvents disabled\n" if flags else "no event is named 'other'") in said


def test_control_by_descriptors_stops_it(perfsym):
    done = subprocess.run(["sh", "-c", f"exec {PROGRAM} record --control fd:7,8 ./app stop 7<>in 8<>out"],
                          cwd=perfsym.folder, env=perfsym.env)
    assert done.returncode == -signal.SIGTERM and parts(perfsym) == {"first"}


def test_max_size_ends_it(perfsym):
    record(perfsym, "--max-size 20K", "sh", "-c", "while :; do :; done", status=-signal.SIGTERM)
    assert (perfsym.folder / "perf.data").stat().st_size >= 20 << 10


def test_a_folder_that_perf_wrote_is_an_earlier_recording(perfsym):
    path, old = perfsym.folder / "perf.data", perfsym.folder / "perf.data.old"
    old.write_text("older")
    for name in "one", "two":
        write_files(path, {"data": name, "data.0": "", "kcore_dir/kcore": ""})
        record(perfsym, "", "true")
        assert (old / "data").read_text() == f"{name}\n"
        path.unlink()
    record(perfsym, "", "true"), record(perfsym, "", "true")
    assert old.is_file()


@pytest.mark.parametrize("name", ["perf.data", "perf.data.old"])
def test_any_other_folder_is_left_alone(perfsym, name):
    write_files(perfsym.folder, {f"{name}/data": "", f"{name}/.notes": "mine"})
    if name.endswith(".old"):
        record(perfsym, "", "true")
    assert "Is a directory" in record(perfsym, "", "true", status=1).stderr
    assert (perfsym.folder / name / ".notes").read_text() == "mine\n"


def test_timestamp_filename(perfsym):
    record(perfsym, "--timestamp-filename")
    (path,) = perfsym.folder.glob("perf.data*")
    assert re.fullmatch(r"perf\.data\.\d{16}", path.name) and "first" in perfsym("script", "-i", path)


@pytest.mark.parametrize("flags, cached", [("-n", False), ("-n --buildid-all", True), ("-B", False), ("", True)])
def test_which_files_are_cached(perfsym, flags, cached):
    record(perfsym, flags)
    assert bool(list(perfsym.home.glob(".debug/**/app/*/elf"))) == cached
    assert bool(perfsym("script")) == ("-n" not in flags)


@pytest.mark.parametrize("kinds, described", [("no", set()), ("task", {"COMM"}), ("cgroup,mmap", {"COMM", "MMAP2"})])
def test_synth(perfsym, kinds, described):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as idle:
        idle.stdin.write(b"\n"), idle.stdin.flush(), idle.stdout.readline()
        record(perfsym, f"--synth {kinds} -p {idle.pid}", "true")
    assert set(re.findall(r"\b(COMM|MMAP2) events", perfsym("report", "--stats"))) == described


def test_dry_run(perfsym):
    record(perfsym, "--dry-run", "touch", "ran")
    assert not {"ran", "perf.data"} & set(os.listdir(perfsym.folder))
    assert "nonsense" in record(perfsym, "--dry-run -e nonsense", status=2).stderr


def test_verbose_shows_what_was_opened(perfsym):
    assert re.search(r"name = cpu-clock:u,.* = 12345,", record(perfsym, "-vv --aio -c 12345", "true").stderr)


@pytest.mark.parametrize("words, status", [
    ("fp,8,graph,0.5,callee", 0), ("dwarf,0.5", 0), ("callee", 0), ("fractal", 2),
    ("dwarf,4096", 0), ("dwarf,x", 2), ("fp,0", 2)])
def test_top_takes_both_kinds_of_call_graph(perfsym, words, status):
    shown = perfsym("top", "-d", "60", "--call-graph", words, "./app", status=status)
    assert ("first" in shown) == (status == 0)


def test_strict_frequency(perfsym):
    assert "sampling at" in record(perfsym, "-F 2000000000", "true").stderr
    assert "the rate is above" in record(perfsym, "--strict-freq -F 2000000000", status=1).stderr


def test_header_has_the_topology(perfsym):
    write_files(perfsym.folder / "sys/devices/system/cpu/cpu0/topology", {
        "core_siblings_list": "0-7", "thread_siblings_list": "0,4", "die_cpus_list": "0-3",
        "core_id": 5, "die_id": 6, "physical_package_id": 7})
    record(perfsym, "", "true", env={"SYSFS_PATH": str(perfsym.folder / "sys")})
    header = perfsym("report", "--header-only", "-I")
    assert ("# sibling sockets : 0-7\n# sibling dies    : 0-3\n# sibling threads : 0,4\n"
            "# CPU 0: Core ID 5, Die ID 6, Socket ID 7\n") in header
    assert bool(re.search(r"# cpuid : \w+,\d+,\d+,\d+\n", header)) == (os.uname().machine == "x86_64")


@pytest.mark.parametrize("flags, cause", [
    ("-D -1", "needs --control"), ("-D 10-20", "milliseconds"), ("--control in", "takes fifo:"),
    ("--control fifo:app.c", "no FIFO"), ("--control fd:99", "no open descriptor"), ("--max-size 5", "such as 100M"),
    ("--control fifo:in --off-cpu", "does not go with"), ("--synth some", "--synth takes"),
    ("--user-regs=zz", "available registers"), ("--no-timestamp", "a flag of perf"),
    ("--timestamp-filename -o /dev/null", "needs a file"), ("--kernel-callchains --user-callchains", "either")])
def test_bad_values(perfsym, flags, cause):
    assert cause in record(perfsym, flags, status=2).stderr
