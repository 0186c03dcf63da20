"""Made-up sysfs and tracefs trees, for events that the testing machine lacks."""
from support.recordings import trace_format

FORMATS = {"event": "config:0-7,32-35", "umask": "config:8-15", "inv": "config:23", "cmask": "config:24-31",
           "ldlat": "config1:0-15", "wide": "config3:0-63"}
ALIASES = {"mem-loads": "event=0xcd,umask=0x1,ldlat=3", "slots": "event=0x00,umask=0x4", "slots.scale": "4"}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def write_pmu(sysfs, name, number, aliases=ALIASES, **files):
    write_files(sysfs / "bus/event_source/devices" / name, {
        "type": number, **files, **{f"format/{key}": value for key, value in FORMATS.items()},
        **{f"events/{key}": value for key, value in aliases.items()}})


def write_machine(folder, hybrid=False):
    """Gives the environment that makes perfsym, and perf, use it."""
    sysfs, tracefs = folder / "sys", folder / "tracing"
    write_files(sysfs / "devices/system/cpu", {"online": "0-1", "possible": "0-1", "present": "0-1"})
    if hybrid:
        write_pmu(sysfs, "cpu_core", 4, cpus="0"), write_pmu(sysfs, "cpu_atom", 10, cpus="1")
    else:
        write_pmu(sysfs, "cpu", 4)
    write_files(sysfs / "bus/event_source/devices", {"software/type": 1, "tracepoint/type": 2, "breakpoint/type": 5})
    for index in 0, 1:
        write_pmu(sysfs, f"uncore_imc_{index}", 20 + index, {"reads": "event=4,umask=3"}, cpumask="0")
    for number, name in enumerate(["sched/sched_switch", "sched/sched_wakeup", "probe_app/work"], 300):
        write_files(tracefs / "events" / name, {"id": number, "format": trace_format(
            name.split("/")[1], number, [("pid_t pid", 8, 4), ("char comm[16]", 12, 16)], '"%d", REC->pid')})
    write_files(tracefs / "events", {"enable": 0, "sched/enable": 0})
    return {"SYSFS_PATH": str(sysfs), "TRACEFS_PATH": str(tracefs)}
