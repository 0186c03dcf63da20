"""The events offcpu-time and wall-time, which are derived from switch records."""
import json
import random

import pytest

from support.toyprogram import Toy

MS, START = 10**6, 5000


class Schedule(Toy):
    """Times are in milliseconds from the start. The last event samples switches."""

    def __init__(self, folder, switches={"name": "cs", "config": 3}, clock=True):
        events = [{"name": "cpu-clock"}] * clock + [{"flags": "sample_id_all context_switch", **switches}]
        super().__init__(folder, events, app=["main", "work", "nap", "doze"])
        self.wide = {}

    def at(self, ms):
        return {"time": (START + ms) * MS}

    def process(self, pid, comm):
        self.recording.comm(pid, comm, exec=True, **self.at(0))
        for start, size, path, offset in self.maps:
            self.recording.mmap(pid, start, size, path, offset, **self.at(0))

    def leave(self, ms, stack=None, tid=10, preempt=False):
        if stack:
            self.sample(stack, tid=tid, period=1, event=self.events[-1], **self.at(ms))
        self.recording.switch(10, out=True, preempt=preempt, tid=tid, **self.wide, **self.at(ms))

    def enter(self, ms, tid=10):
        self.recording.switch(10, tid=tid, **self.wide, **self.at(ms))

    def run(self, ms, stack, tid=10):
        self.sample(stack, tid=tid, event=self.events[0], **self.at(ms))


def milliseconds(perfsym, event, *flags):
    lines = perfsym("export", "-e", event, *flags).splitlines()
    return {stack.removeprefix("app;"): int(weight) / MS for stack, weight in (line.rsplit(" ", 1) for line in lines)}


@pytest.fixture
def naps(tmp_path):
    schedule = Schedule(tmp_path)
    schedule.run(10, "main work")
    schedule.leave(12, "main nap")
    schedule.enter(512)
    for ms in range(513, 613, 2):
        schedule.leave(ms, "main doze")
        schedule.enter(ms + 1)
    schedule.run(620, "main work")
    schedule.leave(621, "main work", preempt=True)
    schedule.enter(628)
    schedule.recording.exit(10, **schedule.at(630))
    schedule.write()


def test_waits_weigh_their_time(perfsym, naps):
    assert milliseconds(perfsym, "offcpu-time") == {
        "main;nap;[blocked]": 500, "main;doze;[blocked]": 50, "main;work;[preempted]": 7}


def test_wall_time_is_the_lifetime(perfsym, naps):
    wall = milliseconds(perfsym, "wall-time")
    assert (wall["main;work"], wall["[running]"], sum(wall.values())) == (70, 3, 630)


def test_report_has_the_derived_tables(perfsym, naps):
    events = json.loads(perfsym("report", "--json", "--no-children", "-g", "none", "--sort", "symbol"))["events"]
    assert [event["name"] for event in events] == ["cpu-clock", "offcpu-time", "wall-time", "cs"]
    assert [(row["symbol"], row["self"]["period"] / MS) for row in events[1]["rows"]] == [
        ("[blocked]", 550), ("[preempted]", 7)]


def test_script_and_doctor_show_only_what_was_recorded(perfsym, naps):
    assert len(perfsym("script", "-G").splitlines()) == 54
    assert json.loads(perfsym("doctor", "--json"))["samples"] == 54


def test_a_range_of_time_cuts_a_wait(perfsym, naps):
    assert milliseconds(perfsym, "offcpu-time", "--time", "5.1,5.3") == {"main;nap;[blocked]": 200}


def test_a_wait_is_spread_over_time(perfsym, naps):
    report = json.loads(perfsym("report", "--json", "-g", "none", "--sort", "time,overhead", "--focus", "nap"))
    assert [row["self"]["period"] / MS for row in report["events"][1]["rows"]] == [88, 100, 100, 100, 100, 12]


def test_sleepers_through_the_start_and_the_end(perfsym, tmp_path):
    schedule = Schedule(tmp_path)
    schedule.recording.comm(10, "app", tid=11, time=0)
    schedule.run(0, "main work")
    schedule.leave(20, "main nap")
    schedule.enter(70, tid=11)
    schedule.run(100, "main work", tid=11)
    schedule.write()
    assert milliseconds(perfsym, "offcpu-time") == {"main;nap;[blocked]": 80, "[blocked]": 70}


def test_lost_switches_invent_no_time(perfsym, tmp_path):
    schedule = Schedule(tmp_path)
    schedule.leave(10, "main nap")
    schedule.leave(500, "main doze")
    schedule.enter(510)
    schedule.enter(900)
    schedule.leave(901)
    schedule.enter(903)
    schedule.write()
    assert milliseconds(perfsym, "offcpu-time") == {"main;doze;[blocked]": 10, "[blocked]": 2}


def test_sched_switch_on_all_cpus(perfsym, tmp_path):
    schedule = Schedule(tmp_path, {"name": "sched:sched_switch", "type": 2, "config": 9}, clock=False)
    schedule.wide = {"other": (0, 0)}
    schedule.leave(10, "main nap")
    schedule.enter(40)
    schedule.recording.exit(10, **schedule.at(41))
    schedule.leave(42)  # for good
    schedule.recording.switch(0, other=(0, 0), **schedule.at(900))
    schedule.write()
    assert milliseconds(perfsym, "wall-time") == {"main;nap;[blocked]": 30, "[running]": 11}
    assert perfsym.run("export").stdout == "app;main;nap;[blocked] 30000000\n"


def test_without_switch_records_nothing_is_derived(perfsym, tmp_path):
    schedule = Schedule(tmp_path, {"name": "cs", "config": 3, "flags": "sample_id_all"})
    schedule.sample("main nap", event=schedule.events[-1])
    schedule.write()
    assert "no event is named 'offcpu-time'" in perfsym.run("export", "-e", "offcpu-time", status=1).stderr


def test_random_schedules_add_up_to_each_lifetime(perfsym, tmp_path):
    dice, schedule, steps, lifetimes = random.Random(1), Schedule(tmp_path), [], {}
    for tid in range(11, 31):
        born = ms = dice.randrange(1, 500)
        steps.append((ms, lambda ms, tid=tid: schedule.recording.fork(10, 10, tid=tid, **schedule.at(ms))))
        for _ in range(dice.randrange(1, 200)):
            steps.append((ms := ms + dice.randrange(1, 30), lambda ms, tid=tid: schedule.enter(ms, tid)))
            if dice.randrange(3):
                steps.append((ms := ms + 1, lambda ms, tid=tid: schedule.run(ms, "main work", tid)))
            steps.append((ms := ms + dice.randrange(1, 9), lambda ms, tid=tid: schedule.leave(ms, "main nap", tid)))
        steps.append((ms := ms + 1, lambda ms, tid=tid: schedule.enter(ms, tid)))
        steps.append((ms := ms + 1, lambda ms, tid=tid: schedule.recording.exit(10, tid=tid, **schedule.at(ms))))
        lifetimes[tid] = (ms - born) * MS
    for ms, step in sorted(steps, key=lambda item: item[0]):
        step(ms)
    schedule.write()
    report = perfsym("report", "--json", "--no-children", "-g", "none", "--sort", "pid", "--jobs", 3)
    events = json.loads(report)["events"]
    assert {row["pid"]: row["self"]["period"] for row in events[2]["rows"] if row["pid"] != 10} == lifetimes
