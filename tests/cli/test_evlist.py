"""`evlist`."""
import subprocess

import pytest

from support import PROGRAM
from support.perfdata import Recording
from support.recordings import rich

FIELDS_TIP = "# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events"
GROUP_TIP = "# Tip: use 'perf evlist -g' to show group information"


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("pipe", [False, True])
def test_each_form(perfsym, tmp_path, big_endian, pipe):
    rich(big_endian=big_endian).write(tmp_path / "a.data", pipe=pipe)

    def lines(*flags):
        return perfsym("evlist", "-i", "a.data", *flags).splitlines()
    assert lines() == ["cycles", "instructions", "loads", "test:open", FIELDS_TIP, GROUP_TIP]
    assert lines("-g") == ["{cycles,instructions}", "loads", "test:open", FIELDS_TIP]
    assert lines("--trace-fields")[2:] == [
        "loads: (not a tracepoint)", "test:open: trace_fields: path,mode,key", GROUP_TIP]
    assert lines("-F", "--trace-fields")[3] == "test:open: sample_period=1000, trace_fields: path,mode,key"
    assert lines("-v")[2:4] == [
        "loads: type: 1 (PERF_TYPE_SOFTWARE), size: 136, config: 0 (PERF_COUNT_SW_CPU_CLOCK), "
        "{ sample_period, sample_freq }: 1000, sample_type: IP|TID|TIME|ADDR|CALLCHAIN|CPU|PERIOD|BRANCH_STACK|"
        "REGS_USER|STACK_USER|IDENTIFIER|REGS_INTR|DATA_SRC|WEIGHT, sample_id_all: 1, sample_regs_user: 0x1c0, "
        "sample_stack_user: 32, sample_regs_intr: 0x1",
        "test:open: type: 2 (PERF_TYPE_TRACEPOINT), size: 136, config: 0x7 (test:open), "
        "{ sample_period, sample_freq }: 1000, sample_type: IP|TID|TIME|CPU|PERIOD|RAW|IDENTIFIER, sample_id_all: 1"]
    perfsym.run("evlist", "-i", "a.data", "-g", "-v", status=2)


def test_names_come_from_the_recording_and_stay_text(perfsym, tmp_path):
    rec = Recording()
    first = rec.event("a\x1b", type=9, fields="identifier", flags="freq")
    rec.event("misses", type=3, config=0x10102, fields="identifier")
    rec.group(first, 2, name="pair")
    rec.features["pmu_mappings"] = rec.pack("II", 1, 9) + rec.string("uncore")
    rec.write(tmp_path / "perf.data")
    assert perfsym("evlist", "-g") == "pair{a\\x1b,misses}\n"
    assert perfsym("evlist", "-F").startswith("a\\x1b: sample_freq=1000\n")
    text = perfsym("evlist", "-v")
    assert "type: 9 (uncore)," in text
    assert "(PERF_COUNT_HW_CACHE_RESULT_MISS | PERF_COUNT_HW_CACHE_OP_WRITE | PERF_COUNT_HW_CACHE_LL)" in text


def test_the_writer_of_a_pipe_may_finish(perfsym, tmp_path):
    rec = Recording()
    rec.sample(1, 1)
    rec.records *= 200000
    rec.write(tmp_path / "pipe", pipe=True)
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"cat pipe | '{PROGRAM}' evlist"], cwd=tmp_path,
                          env=perfsym.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "cpu-clock\n")
