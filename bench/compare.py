"""Records our workloads, and prints perfsym's time and memory beside perf's as a Markdown table."""
import argparse
import html
import math
import shlex
import shutil
import statistics
import subprocess
from pathlib import Path

from measure import Command, print_heading, print_row, run_often, run_once
from record import compare_recorders

WORKLOADS = Path(__file__).resolve().parent / "workloads"

# Title, recording and arguments.
JOBS = [
    ("script, no stacks", "flat", "script"),
    ("script, frame pointers", "fp", "script --no-inline"),
    ("script, frame pointers, inlines", "zstd", "script --inline"),
    ("script, DWARF", "dwarf", "script --no-inline"),
    ("script, DWARF, inlines", "dwarf", "script --inline"),
    ("script, DWARF, many processes", "build", "script --inline"),
    ("report, self", "fp", "report --stdio --no-children --no-inline"),
    ("report, children", "fp", "report --stdio --no-inline"),
    ("report, by source line", "flat", "report --stdio --sort srcline"),
    ("annotate", "dwarf", "annotate --stdio"),
]


def record(folder: Path, perf: str) -> None:
    """Makes the recordings that `folder` lacks. Only the programs started here are recorded."""
    if not (folder / "index").exists():
        subprocess.run(["g++", "-std=c++17", "-O2", "-g", "-fno-omit-frame-pointer", WORKLOADS / "index.cpp",
                        "-o", folder / "index"], check=True)
    mix = "./index $0"
    if shutil.which("node"):
        mix += f"; node --perf-basic-prof {shlex.quote(str(WORKLOADS / 'tree.js'))} $0"
    recordings: dict[str, Command] = {
        "flat": ["-c", "25000", "sh", "-c", mix, "6"],
        "fp": ["-c", "25000", "-g", "sh", "-c", mix, "12"],
        "zstd": ["-c", "50000", "-g", "-z", "sh", "-c", mix, "3"],
        "dwarf": ["-c", "250000", "--call-graph", "dwarf", "./index", "5"],
        "build": ["-c", "250000", "--call-graph", "dwarf", WORKLOADS / "build.sh", "120"],
    }
    for name, arguments in recordings.items():
        if not (folder / f"{name}.data").exists():
            subprocess.run([perf, "--buildid-dir", folder / "cache", "record", "-q", "-e", "cpu-clock",
                            "-m", "8M", "-o", "partial", *arguments],
                           cwd=folder, stdout=subprocess.DEVNULL, check=True)
            (folder / "partial").rename(folder / f"{name}.data")


def output_size(command: Command) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        return int(subprocess.check_output(["wc", "-c"], stdin=process.stdout))


def floor_seconds(recording: Path, written: int) -> float:
    """What one core takes to read the recording and to copy as many bytes as the output has."""
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=256K", "iflag=count_bytes", f"count={written}"]
    return run_often(["cat", recording]).seconds + run_often(copy).seconds


def draw_chart(path: Path, ratios: list[tuple[str, float, str]]) -> None:
    """A bar for each job, on a logarithmic scale."""
    left, width, step = 250, 430, 26
    height = step * len(ratios) + 62
    decades = math.ceil(math.log10(max(10, *(ratio for _, ratio, _ in ratios))))
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
             'font-family="sans-serif" font-size="13" fill="#24292f">',
             '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
             f'<text x="{left}" y="22" font-weight="bold">Times faster than perf</text>']
    for decade in range(decades + 1):
        x = left + width * decade // decades
        parts += [f'<path d="M{x} 32V{height - 26}" stroke="#d8dee4"/>',
                  f'<text x="{x}" y="{height - 10}" text-anchor="middle" fill="#656d76">{10**decade}</text>']
    for row, (title, ratio, label) in enumerate(ratios):
        y, length = 38 + step * row, round(width * math.log10(max(ratio, 1)) / decades)
        parts += [f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{html.escape(title)}</text>',
                  f'<rect x="{left}" y="{y}" width="{length}" height="18" fill="#d9622b"/>',
                  f'<text x="{left + length + 6}" y="{y + 13}">{html.escape(label)}</text>']
    path.write_text("\n".join([*parts, "</svg>\n"]))


def compare_reading(perfsym: Path, perf: str, folder: Path, limit: float) -> list[tuple[str, float, str]]:
    """Prints a row for each job, and returns its title, its ratio and the ratio's text."""
    ratios = []
    for title, name, flags in JOBS:
        recording = folder / f"{name}.data"
        arguments: Command = ["--buildid-dir", folder / "cache", *flags.split(), "-i", recording]
        written = output_size([perfsym, *arguments])
        ours = run_often([perfsym, *arguments])
        theirs = run_once([perf, *arguments], limit)
        ratio, more = theirs.seconds / ours.seconds, "> " * theirs.stopped
        ratios.append((title, ratio, f"{more}{ratio:.0f}"))
        print_row(f"{title} ({recording.stat().st_size / 2**20:.0f} MB)", f"{ours.seconds:.3f} s",
                  f"{more}{theirs.seconds:.1f} s", ratios[-1][2], f"{ours.megabytes:.0f}", f"{theirs.megabytes:.0f}",
                  f"{ours.seconds / floor_seconds(recording, written):.1f}")
    return ratios


def compare_recording(perfsym: Path, perf: str, title: str, program: Command) -> None:
    ours, theirs = compare_recorders(perfsym, perf, program)
    for measure, unit, own, other in (("CPU time", "s", ours.cpu_seconds, theirs.cpu_seconds),
                                      ("wait", "s", ours.wait_seconds, theirs.wait_seconds),
                                      ("file", "MB", ours.file_megabytes, theirs.file_megabytes)):
        print_row(f"record {title}, {measure}", f"{own:.3g} {unit}", f"{other:.3g} {unit}", f"{other / own:.0f}",
                  "", "", "")
    print_row(f"record {title}, cut stacks", f"{ours.cut_share:.1%}", f"{theirs.cut_share:.1%}", "", "", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfsym", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=lambda path: Path(path).resolve(),
                        help="where the recordings and chart.svg are kept")
    parser.add_argument("--perf", default="perf", help="a name on PATH, or an absolute path")
    parser.add_argument("--limit", type=float, default=30, help="seconds after which perf is stopped")
    options = parser.parse_args()
    folder: Path = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    record(folder, options.perf)

    print(subprocess.check_output([options.perf, "--version"], text=True))
    print_heading("Job", "perfsym", "perf", "Ratio", "perfsym's MB", "perf's MB", "Times the floor")
    ratios = compare_reading(options.perfsym, options.perf, folder, options.limit)
    compare_recording(options.perfsym, options.perf, "a C++ program", [folder / "index", "5"])
    compare_recording(options.perfsym, options.perf, "a build", [WORKLOADS / "build.sh", "120"])
    more = "> " * any(">" in label for _, _, label in ratios)
    mean = statistics.geometric_mean(ratio for _, ratio, _ in ratios)
    print(f"\nGeometric mean of the jobs that read: {more}{mean:.0f}")
    draw_chart(folder / "chart.svg", ratios)


if __name__ == "__main__":
    main()
