"""Samples whose layout differs between versions of perf and of the kernel."""
import pytest

from support.perfdata import USER, Recording
from support.stand_ins import Program, samples, stacks


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("ids", [100 << 32 | 101, 101 << 32 | 100])
@pytest.mark.parametrize("thread_is_known", [False, True])
def test_off_cpu_sample_finds_its_thread_in_either_order_of_ids(perfsym, big_endian, ids, thread_is_known):
    rec = Recording(big_endian=big_endian)
    rec.event("cpu-clock", fields="identifier ip tid time period callchain")
    off_cpu = rec.event("offcpu-time", fields="identifier ip tid time period raw", config=10)
    rec.comm(100, "app", exec=True)
    Program(perfsym.folder / "app", "work", "nap").map(rec, 100, 0x10000)
    if thread_is_known:
        rec.fork(100, 100, tid=101)
    rec.sample(0, 0xbad, event=off_cpu, mode="kernel", raw=rec.words([ids, 5000, 2, USER, 0x10104, 0]))
    rec.sample(100, 0x10004, [USER, 0x10004])
    assert [(s["pid"], s["tid"], s["frames"][0]["function"]) for s in samples(perfsym, rec)] == [
        (100, 101, "nap"), (100, 100, "work")]


def test_registers_of_an_unknown_abi_end_the_decoding_but_keep_the_sample(perfsym):
    rec = Recording()
    rec.event(fields="ip tid time callchain regs_user weight", regs_user=[8])
    rec.comm(100, "app", exec=True)
    Program(perfsym.folder / "app", "work", "main").map(rec, 100, 0x10000)
    for abi in 2, 6:
        rec.sample(100, 0x10004, [USER, 0x10004, 0x10104], regs_user={8: 0x10004}, abi=abi, weight=77)
    assert stacks(perfsym, rec) == ["app: work main"] * 2
    done = perfsym.run("script", "-G", "-F", "weight,uregs")
    assert [line.split() for line in done.stdout.splitlines()] == [["77", "ABI:2", "IP:0x10004"], ["0", "ABI:6"]]
    assert "1 samples have registers in a layout that this version does not know" in done.stderr
