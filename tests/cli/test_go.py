"""Names, lines and inlined calls of stripped Go programs, from Go's own table."""
import json
import os
import random

import pytest

from support import BUILD, FIXTURES
from support.naming import annotations, record
from support.toolchain import run

GO = os.environ.get("PERFSYM_GO", "go")
BUILDS = {
    "plain": ({}, []),
    "pie": ({}, ["-buildmode=pie"]),
    "cgo": ({"CGO_ENABLED": "1"}, ["-ldflags=-linkmode=external"]),
    "cgo-pie-lld": ({"CGO_ENABLED": "1"},
                    ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"]),
    "big-endian-32": ({"GOARCH": "mips"}, []),
}


@pytest.fixture(scope="module", params=BUILDS)
def twins(request, tmp_path_factory):
    """A program with its symbols and DWARF, and the same with neither."""
    folder = tmp_path_factory.mktemp("go")
    env, flags = BUILDS[request.param]
    run(GO, "build", *flags, "-o", folder / "full", FIXTURES / "dwarf/calls.go",
        env={**os.environ, "GOCACHE": str(BUILD / "go-cache"), "CGO_ENABLED": "0", **env})
    how = "--strip-all" if request.param in ("plain", "cgo") else "--strip-sections"
    run("llvm-objcopy", how, folder / "full", folder / "stripped")
    return folder / "full", folder / "stripped"


def go_functions(path):
    """From each name to its addresses, for the functions that Go's compiler made."""
    rows = (line.split(None, 3) for line in run("llvm-nm", "-S", "--defined-only", path).splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16)) for row in rows
            if len(row) == 4 and row[2] in "tT" and row[3].startswith(("main.", "os.", "sync.", "sort."))}


def levels_at(perfsym, path, addresses):
    text = perfsym("addr2line", "-afi", "-e", path, stdin="".join(f"{addr:#x}\n" for addr in addresses))
    answers = [answer.splitlines()[1:] for answer in ("\n" + text).split("\n0x")[1:]]
    return [list(zip(lines[::2], lines[1::2])) for lines in answers]


def without_arguments(levels):
    """Go before 1.21 leaves type arguments out of its table."""
    return [(function.split("[")[0], line) for function, line in levels]


def test_the_table_agrees_with_dwarf(perfsym, twins):
    full, stripped = twins
    functions = go_functions(full)
    everything = [addr for addresses in functions.values() for addr in addresses]
    addresses = [*functions["main.work"], *random.Random(1).sample(everything, 2000)]
    found = levels_at(perfsym, stripped, addresses)
    assert ["main.inner", "main.work"] in [[level[0] for level in levels] for levels in found]
    assert [*map(without_arguments, found)] == [*map(without_arguments, levels_at(perfsym, full, addresses))]


@pytest.mark.parametrize("twins", ["plain", "cgo"], indirect=True)
def test_lines_agree_with_go_tool_addr2line(perfsym, twins):
    full, stripped = twins
    addresses = go_functions(full)["main.work"]
    theirs = run(GO, "tool", "addr2line", full, input="".join(f"{addr:#x}\n" for addr in addresses))
    ours = levels_at(perfsym, stripped, addresses)
    assert theirs.splitlines() == [text for levels in ours for text in (levels[-1][0], levels[0][1])]


@pytest.mark.parametrize("twins", ["pie"], indirect=True)
def test_samples_are_named_and_annotated(perfsym, twins):
    full, stripped = twins
    work = go_functions(full)["main.work"]
    rec = record(stripped, [work[0], work[-1]])
    listing, = annotations(perfsym, rec, "main.work")
    assert any("inner(largest" in row.get("source", "") for row in listing["instructions"])
    frames = [json.loads(line)["frames"][-1] for line in perfsym("script", "--json").splitlines()]
    assert [(frame["function"], frame["offset"]) for frame in frames] == [
        ("main.work", 0), ("main.work", len(work) - 1)]
