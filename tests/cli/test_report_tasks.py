"""report's views of tasks and of several events, and the keys that come from a sample's other fields."""
import json

import pytest

from support.perfdata import Recording
from support.toyprogram import Toy


def report(perfsym, rec, *flags):
    rec.write(perfsym.folder / "perf.data")
    return perfsym("report", *flags).splitlines()


@pytest.fixture(params=[False, True], ids=["little", "big"])
def family(request):
    rec = Recording(big_endian=request.param)
    rec.kernel_mmap(0x8000, 0x100)
    rec.comm(20, "sh", exec=True)
    rec.mmap(20, 0x1000, 0x3000, "/bin/sh", inode=7)
    rec.fork(30, 20)
    rec.fork(25, 20)
    rec.mmap(20, 0x2000, 0x1000, "/dev/shm/a\n", prot="rw-", flags=1, inode=8)
    rec.comm(30, "app", exec=True)
    rec.fork(30, 30, tid=31)
    rec.mmap(30, 0x5000, 0x1000, "/bin/app", tid=31, build_id="ab" * 4)
    rec.exit(25)
    return rec


def test_tasks(perfsym, family):
    assert report(perfsym, family, "--tasks") == [
        "#      pid      tid     ppid  comm",
        "         0        0       -1 |swapper",
        "        20       20       -1 | sh",
        "        25       25       20 |  sh",
        "        30       30       20 |  app",
        "        30       31       30 |   app"]
    perfsym.run("report", "--tasks", "--stats", status=2)


def test_maps_are_split_inherited_shared_by_threads_and_dropped_by_exec(perfsym, family):
    assert [line[30:] for line in report(perfsym, family, "--mmaps")[2:]] == [
        " sh",
        "   1000-2000 r-xp 00000000 7 /bin/sh",
        "   2000-3000 rw-s 00000000 8 /dev/shm/a\\x0a",
        "   3000-4000 r-xp 00002000 7 /bin/sh",
        "  sh",
        "    1000-4000 r-xp 00000000 7 /bin/sh",
        "  app",
        "    5000-6000 r-xp 00000000 abababab /bin/app",
        "   app",
        "     5000-6000 r-xp 00000000 abababab /bin/app"]


def test_a_ring_or_a_long_chain_of_forks_lists_each_task_once(perfsym):
    rec = Recording()
    for child, parent in [(2, 1), (3, 2), (1, 3), (4, 2), (5, 5), *((n + 1, n) for n in range(10, 30000))]:
        rec.fork(child, parent)
    assert [int(line.split()[1]) for line in report(perfsym, rec, "--tasks")[1:]] == [
        0, *range(10, 30001), 1, 2, 3, 4, 5]


def test_events_without_samples(perfsym, tmp_path):
    toy = Toy(tmp_path, events=[{"name": "busy"}, {"name": "idle"}], app=["main"])
    toy.sample("main")
    rec = toy.recording
    assert not any("idle" in line for line in report(perfsym, rec) + report(perfsym, rec, "--stats"))
    text = "\n".join(report(perfsym, rec, "--no-skip-empty", "-g", "none", "--no-children"))
    assert text.endswith("# Samples: 0  of event 'idle'\n# Event count (approx.): 0\n#\n"
                         "# Overhead  Command  Shared Object  Symbol\n"
                         "# ........  .......  .............  ......\n#\n\n")
    stats = report(perfsym, rec, "--no-skip-empty", "--stats")
    assert "                LOST events:          0  ( 0.0%)" in stats and stats[-1] == "idle stats:"
    events = json.loads(perfsym("report", "--no-skip-empty", "--json"))["events"]
    assert [(event["name"], len(event["rows"])) for event in events] == [("busy", 1), ("idle", 0)]


@pytest.mark.parametrize("big_endian", [False, True])
def test_counts_of_threads(perfsym, big_endian):
    rec = Recording(big_endian=big_endian)
    clock = rec.event("clock", fields="identifier ip tid time", read_format="id")
    leader, member = (rec.event(name, fields="identifier ip tid time", read_format="id group") for name in "ab")
    rec.group(leader, 2)
    for tid, count in (1100, 1000000), (12, 3), (1100, 5):
        rec.record(8, rec.pack("ii", 10, tid) + rec.words([count, 100]), event=clock)
    rec.record(8, rec.pack("ii", 10, 12) + rec.words([2, 6, 101, 7, 102]), event=member)
    assert report(perfsym, rec, "-T", "-q") == [
        "# PID   TID    clock  b", "   10  1100  1000005  0", "   10    12        3  7"]
    perfsym.run("report", "-T", "--json", status=2)


def test_a_table_of_counts_that_is_too_large_is_refused(perfsym):
    rec = Recording()
    for tid in range(4096):
        rec.record(8, rec.pack("iiQ", 10, tid, 1), event=rec.event("e", fields="identifier"))
    rec.write(perfsym.folder / "perf.data")
    assert "more than 16777216 cells" in perfsym.run("report", "-T", status=1).stderr


def test_any_event_of_a_group_gives_the_order(perfsym, tmp_path):
    toy = Toy(tmp_path, events=[{"name": name} for name in ("alone", "first", "empty", "third")], app=["f", "g"])
    toy.recording.group(toy.events[1], 3)
    for event, counts in (1, (3, 1)), (3, (1, 3)):
        for function, count in zip("fg", counts):
            toy.sample(function, count, event=toy.events[event])
    for index, order in ("2", "gf"), ("1", "fg"), ("9", "fg"):
        lines = report(perfsym, toy.recording, "--group-sort-idx", index, "-q", "-g", "none")
        assert "".join(line[-1] for line in lines if line) == order


@pytest.mark.parametrize("key, values", [
    ("cgroup", ["/jobs", "unknown", "N/A"]),
    ("comm_nodigit", ["job<N>/<N>", "app"]),
    ("socket", ["001", "000", "'-001"]),
    ("local_weight", ["30", "0"]),
    ("local_ins_lat", ["2", "0"]),
    ("code_page_size", ["2M", "N/A"]),
    ("symbol_size", ["64", "unknown"])])
def test_keys(perfsym, tmp_path, key, values):
    toy = Toy(tmp_path, app=["main"], events=[{"fields": "ip tid time cpu period weight_struct cgroup code_page_size"}])
    rec = toy.recording
    rec.features.update(nrcpus=rec.pack("II", 2, 2), cpu_topology=rec.pack("6I", 0, 0, 0, 0, 0, 1))
    rec.record(19, rec.words([9]) + b"/jobs\0")
    for pid, comm in (11, "job1/23"), (12, "job45/6"):
        toy.process(pid, comm)
        toy.sample("main", 2, pid=pid, cgroup=9, cpu=1, weight_struct=30 | 2 << 32, code_page_size=2 << 20)
    toy.sample("main", 2, cgroup=8)
    toy.sample([5], cpu=7)
    assert [line.split("|")[1].strip() for line in report(perfsym, rec, "-q", "-t", "|", "-s", key) if line] == values


def test_new_keys_take_no_abbreviation_from_the_usual_ones(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    toy.sample("main")
    toy.write()
    assert json.loads(perfsym("report", "--json", "-s", "c,s,cg,so"))["sort"] == ["comm", "symbol", "cgroup", "socket"]
