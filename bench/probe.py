#!/usr/bin/env python3
"""Compares `probe -D` with perf's on functions of a vmlinux, at their entries with $params and at an inner line.

Prints how often they agree, each kind of difference with an example, and the ratio of their CPU times.
"""
import argparse
import collections
import json
import os
import random
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple


class Run(NamedTuple):
    lines: list[str]
    message: str
    seconds: float


def probe(program: str, vmlinux: Path, *flags: str) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen([program, "probe", "-k", str(vmlinux), *flags], stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        messages.seek(0)
        return Run([] if status else output.read().splitlines(), messages.read(), usage.ru_utime + usage.ru_stime)


def read_symbols(vmlinux: Path) -> list[tuple[int, str, str]]:
    text = subprocess.run(["nm", "--defined-only", str(vmlinux)], capture_output=True, text=True, check=True).stdout
    return [(int(addr, 16), kind, name) for addr, kind, name in map(str.split, text.splitlines())]


def draw_probes(perfsym: str, vmlinux: Path, names: list[str], count: int, seed: int) -> Iterator[str]:
    """Two for each of `count` functions that have an inner line."""
    generator = random.Random(seed)
    for name in generator.sample(names, len(names)):
        listed = probe(perfsym, vmlinux, "--json", "--line", name).lines
        inner = json.loads("".join(listed))[0]["relative_lines"][2:] if listed else []
        if inner:
            yield from (f"{name} $params", f"{name}:{generator.choice(inner)}")
            count -= 1
        if not count:
            return


def by_address(lines: list[str], addresses: dict[str, set[int]]) -> dict[int | str, list[str]]:
    """The arguments at each place. A place whose symbol is ambiguous stays a text."""
    places: dict[int | str, list[str]] = {}
    for _, place, *arguments in map(str.split, lines):
        symbol, _, offset = place.partition("+")
        starts = addresses.get(symbol, set())
        places[min(starts) + int(offset or 0) if len(starts) == 1 else place] = arguments
    return places


def classify(description: str, ours: Run, theirs: Run, addresses: dict[str, set[int]]) -> str:
    if not ours.lines:
        return "only perf accepts it" if theirs.lines else "both refuse it"
    if not theirs.lines:
        return "perf refuses a line that shares its address" if "sharing" in theirs.message else "perf refuses it"
    if sorted(ours.lines) == sorted(theirs.lines):
        return "the same text"
    here, there = by_address(ours.lines, addresses), by_address(theirs.lines, addresses)
    if any(isinstance(place, str) for place in there):
        return "perf counts from a name that several symbols have"
    if here == there:
        return "the same places and arguments, in other words"
    if here.keys() == there.keys():
        return "other arguments"
    kind = "entry" if "$params" in description else "line"
    if here.keys() < there.keys():
        return f"some of perf's places of the {kind}"
    return f"more places of the {kind}" if here.keys() > there.keys() else f"other places of the {kind}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfsym")
    parser.add_argument("perf")
    parser.add_argument("vmlinux", type=Path)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a file that keeps perf's results for the next run")
    parser.add_argument("--all", action="store_true", help="show every difference")
    options = parser.parse_args()

    symbols = read_symbols(options.vmlinux)
    addresses = collections.defaultdict(set)
    for addr, _, name in symbols:
        addresses[name].add(addr)
    names = sorted({name for _, kind, name in symbols if kind in "tT" and name.isidentifier() and
                    not name.startswith("__pfx_")})
    kept = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}

    def run_both(description: str) -> tuple[str, Run, Run]:
        if description not in kept:
            kept[description] = probe(options.perf, options.vmlinux, "-D", description)
        return description, probe(options.perfsym, options.vmlinux, "-D", description), Run(*kept[description])

    kinds = collections.defaultdict(list)
    with ThreadPoolExecutor(options.jobs) as pool:
        drawn = draw_probes(options.perfsym, options.vmlinux, names, options.count, options.seed)
        for case in pool.map(run_both, drawn):
            kinds[classify(*case, addresses)].append(case)
    if options.keep:
        options.keep.write_text(json.dumps(kept))

    for kind, cases in sorted(kinds.items(), key=lambda item: -len(item[1])):
        print(f"{len(cases):4}  {kind}")
        for description, ours, theirs in [] if kind == "the same text" else cases if options.all else cases[:1]:
            print(f"      {description}")
            for label, run in ("perfsym", ours), ("perf", theirs):
                print(f"        {label:8}", " | ".join(run.lines[:4]) or " ".join(run.message.split()))
    pairs = [(ours.seconds, theirs.seconds) for cases in kinds.values() for _, ours, theirs in cases]
    own, peer = (statistics.mean(times) for times in zip(*pairs))
    print(f"CPU time for a probe: {own * 1000:.0f} ms, perf {peer * 1000:.0f} ms: {peer / own:.1f} times faster")


if __name__ == "__main__":
    main()
