"""Asks addr2line and its peers about a file's code, and compares their answers."""
import re
from collections import Counter, defaultdict
from pathlib import Path

from support import FIXTURES
from support.toolchain import run

SOURCES = FIXTURES / "dwarf"


def build(folder, compiler, *flags, name="program", second=None):
    """Links first.c and second.c. `second` is the latter's compiler, if that is another."""
    for source, driver in ("first", compiler), ("second", second or compiler):
        run(driver, "-O2", "-g", "-w", *flags, "-c", SOURCES / f"{source}.c", cwd=folder)
    run(compiler, "-O2", "-g", "-w", *flags, "-nostdlib", "-static", "-Wl,-e,start,--build-id",
        "first.o", "second.o", "-o", name, cwd=folder)
    return folder / name


def section_bounds(path, name=".text"):
    headers = run("llvm-readelf", "-SW", path)
    addr, size = re.search(rf" {re.escape(name)} +\w+ +(\w+) \w+ (\w+)", headers).groups()
    return range(int(addr, 16), int(addr, 16) + int(size, 16))


def symbols(path):
    """From each function's name to its addresses."""
    rows = (line.split() for line in run("llvm-nm", "-S", "--defined-only", path).splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTwWi"}


def as_input(addresses):
    return "".join(f"{addr:#x}\n" for addr in addresses)


def split_answers(text):
    """The text that follows each address in the output of -afi."""
    return [answer.partition("\n")[2] + "\n" for answer in text[:-1].split("\n0x")]


def levels(answer):
    """(function, file, line) for each level, innermost first. What is unknown is "??" or 0."""
    lines = answer.splitlines()
    places = (place.split(" (discriminator")[0].rpartition(":") for place in lines[1::2])
    return [(function, file, int(line.replace("?", "0")))
            for function, (file, _, line) in zip(lines[::2], places)]


def ask(perfsym, path, addresses, *flags):
    done = perfsym.run("addr2line", "-afi", "-e", path, *flags, stdin=as_input(addresses))
    assert done.stderr == ""
    return split_answers(done.stdout)


def ask_llvm(path, addresses):
    text = run("llvm-symbolizer", "--output-style=GNU", "--addresses", "--no-demangle", f"--obj={path}",
               input=as_input(addresses))
    return split_answers(text)


def chains(answers):
    """The distinct answers, each as "function file:line < caller file:line"."""
    return {" < ".join(f"{function} {Path(file).name}:{line}" for function, file, line in levels(answer))
            for answer in set(answers)}


class Comparison:
    """Sorts the differences from llvm-symbolizer into the kinds that docs/debug-data.md explains."""

    def __init__(self, perfsym, path, addresses):
        addresses = list(dict.fromkeys(addresses))
        self.starts = defaultdict(set)
        for line in run("llvm-nm", "--defined-only", path).splitlines():
            self.starts[re.split(r"@|\.(?!\.)", line.split()[-1])[0]].add(line.split()[0])
        self.answers = ask(perfsym, path, addresses)
        theirs = ask_llvm(path, addresses)
        assert len(self.answers) == len(theirs) == len(addresses)
        self.kinds, self.unexplained = Counter(), []
        for (ours, other), count in Counter(zip(self.answers, theirs)).items():
            kinds = self.explain(levels(ours), levels(other)) if ours != other else set()
            self.kinds.update({kind: count for kind in kinds or {"same"}})
            if None in kinds:
                self.unexplained.append((hex(addresses[self.answers.index(ours)]), ours, other))

    def explain(self, ours, theirs):
        if len(ours) != len(theirs):
            return {None}
        kinds = set()
        for depth, (mine, other) in enumerate(zip(ours, theirs), 1):
            if mine[0] != other[0]:
                kinds.add(self.explain_name(mine[0], other[0], depth == len(ours), other[2]))
            if mine[1:] != other[1:]:
                kinds.add(self.explain_place(mine[1:], other[1:]))
        return kinds

    def explain_name(self, mine, other, outermost, line):
        if mine.endswith("::" + other):
            return "scopes"
        if not outermost:
            return None
        if other.startswith(".L"):
            return "label"
        stem, other_stem = (re.split(r"@|\.(?!\.)", name)[0] for name in (mine, other))
        if stem == other_stem or self.starts[stem] & self.starts[other_stem]:
            return "clone or alias"
        return "no debug data" if not line and "??" in (mine, other) else None

    @staticmethod
    def explain_place(mine, other):
        if mine[1] == other[1] and other[0].endswith("/" + mine[0]):
            return "relative folder"
        return "no debug data" if not mine[1] and not other[1] else None
