"""Lines and inlined calls in each form of DWARF that compilers and linkers produce."""
import random
import shutil
from pathlib import Path

import pytest

from support.addr2line import SOURCES, Comparison, as_input, ask, build, chains, levels, section_bounds, symbols
from support.toolchain import run

NESTED = "innermost shapes.h:6 < middle shapes.h:12 < outer first.c:16"
IN_SECOND_UNIT = "innermost shapes.h:6 < middle shapes.h:12 < other_unit second.c:10"
TARGETS = ["x86_64-linux-gnu", "i386-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf",
           "thumbv7-linux-gnueabihf", "powerpc64le-linux-gnu", "s390x-linux-gnu", "riscv64-linux-gnu"]


def code_of(path):
    return [addr for name, extent in symbols(path).items() if name != "discarded" for addr in extent]


def answers(perfsym, path, like=None):
    return ask(perfsym, path, code_of(like or path))


def check_against_llvm(perfsym, path, addresses):
    comparison = Comparison(perfsym, path, addresses)
    assert comparison.unexplained == []
    return chains(comparison.answers)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [
    "-gdwarf-2", "-gdwarf-3 -gz=zlib", "-gdwarf-4 -ffunction-sections", "-gdwarf-5 -g1",
    "-gdwarf-4 -gdwarf64", "-gdwarf-5 -gdwarf64 -ffunction-sections"])
def test_versions_and_sizes(perfsym, tmp_path, compiler, flags):
    path = build(tmp_path, compiler, *flags.split())
    assert {NESTED, IN_SECOND_UNIT} <= check_against_llvm(perfsym, path, code_of(path))


def test_strict_dwarf_2_has_units_without_ranges(perfsym, tmp_path):
    path = build(tmp_path, "gcc", "-gdwarf-2", "-gstrict-dwarf", "-ffunction-sections")
    expected = answers(perfsym, path)
    run("objcopy", "-R", ".debug_aranges", path)
    assert answers(perfsym, path) == expected
    assert "start first.c:24" in chains(expected)


@pytest.mark.parametrize("style", ["zlib-gnu", "zstd"])
def test_compressed_sections(perfsym, tmp_path, style):
    path = build(tmp_path, "gcc")
    run("objcopy", f"--compress-debug-sections={style}", path, tmp_path / "small")
    assert answers(perfsym, tmp_path / "small", like=path) == answers(perfsym, path)


def test_units_that_aranges_leaves_out(perfsym, tmp_path):
    path = build(tmp_path, "gcc", second="clang")
    assert run("llvm-dwarfdump", "--debug-aranges", path).count("Address Range Header") == 1
    assert {NESTED, IN_SECOND_UNIT} <= check_against_llvm(perfsym, path, code_of(path))


@pytest.mark.parametrize("compiler, flags", [("gcc", "-flto"), ("clang", "-flto -fuse-ld=lld"),
                                             ("clang", "-flto=thin -fuse-ld=lld")])
def test_calls_inlined_across_units(perfsym, tmp_path, compiler, flags):
    path = build(tmp_path, compiler, *flags.split())
    assert IN_SECOND_UNIT + " < outer first.c:19" in check_against_llvm(perfsym, path, code_of(path))


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_discarded_code_covers_nothing(perfsym, tmp_path, linker, compiler, version):
    path = build(tmp_path, compiler, f"-gdwarf-{version}", f"-fuse-ld={linker}", "-ffunction-sections",
                 "-Wl,--gc-sections,-Ttext=0x1000")
    assert "discarded" not in symbols(path)
    found = chains(answers(perfsym, path))
    assert NESTED in found
    assert not [chain for chain in found if "discarded" in chain or "first.c:11" in chain]
    assert set(ask(perfsym, path, [0, 1, 0x20])) == {"??\n??:0\n"}


# No packer of Debian 12 takes gcc's DWARF 5.
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, None), ("gcc", 5, None), ("clang", 4, None), ("clang", 5, None),
    ("gcc", 4, "dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_split_dwarf(perfsym, tmp_path, compiler, version, packer):
    flags = [f"-gdwarf-{version}", "-ffunction-sections"]
    whole = build(tmp_path, compiler, *flags, name="whole")
    path = build(tmp_path, compiler, *flags, "-gsplit-dwarf")
    if packer:
        run(packer, "first.dwo", "second.dwo", "-o", "program.dwp", cwd=tmp_path)
        for dwo in tmp_path.glob("*.dwo"):
            dwo.unlink()
    assert chains(answers(perfsym, path)) == chains(answers(perfsym, whole)) >= {NESTED, IN_SECOND_UNIT}


@pytest.mark.parametrize("flags", ["-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf", "-gdwarf-5"])
def test_type_units(perfsym, tmp_path, flags):
    run("g++", "-O2", *flags.split(), "-fdebug-types-section", SOURCES / "scopes.cc", "-o", "program",
        cwd=tmp_path)
    assert "store::helper scopes.cc:25 < main scopes.cc:39" in chains(answers(perfsym, tmp_path / "program"))


def test_a_dwo_of_another_build_is_not_used(perfsym, tmp_path):
    path = build(tmp_path, "gcc", "-gsplit-dwarf")
    shutil.copy(tmp_path / "second.dwo", tmp_path / "first.dwo")
    done = perfsym.run("addr2line", "-fie", path, stdin=as_input(symbols(path)["outer"]))
    assert {function for function, _, _ in levels(done.stdout)} == {"outer"}
    assert "shapes.h:6" in done.stdout
    assert "first.dwo is not from the same build" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]], ids=["gnu", "standard"])
def test_the_shared_file_of_dwz(perfsym, tmp_path, flags):
    path = tmp_path / "program"
    run("g++", "-O2", "-g", SOURCES / "scopes.cc", "-o", path)
    expected = answers(perfsym, path)
    shutil.copy(path, tmp_path / "twin")
    run("dwz", *flags, "-m", "shared.debug", "program", "twin", cwd=tmp_path)
    assert answers(perfsym, path) == expected
    (tmp_path / "shared.debug").unlink()
    assert "store::helper" not in perfsym("addr2line", "-fie", path, stdin=as_input(code_of(path)))


def test_a_separate_debug_file(perfsym, tmp_path):
    path = build(tmp_path, "gcc")
    run("objcopy", "--only-keep-debug", "program", "program.dbg", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.dbg", "program", "stripped", cwd=tmp_path)
    for name in "stripped", "program.dbg":
        assert answers(perfsym, tmp_path / name, like=path) == answers(perfsym, path)


@pytest.mark.parametrize("target, version", [("i386-linux-gnu", 5), ("armv7-linux-gnueabihf", 4),
                                             ("powerpc-linux-gnu", 5), ("aarch64_be-linux-gnu", 4)])
def test_other_word_sizes_and_byte_orders(perfsym, tmp_path, target, version):
    path = build(tmp_path, "clang", f"--target={target}", f"-gdwarf-{version}", "-fuse-ld=lld",
                 "-fno-unwind-tables")
    assert {NESTED, IN_SECOND_UNIT} <= check_against_llvm(perfsym, path, code_of(path))


@pytest.mark.parametrize("target, version", [*zip(TARGETS, [4, 5] * 4), ("riscv64-linux-gnu", 4)])
def test_relocatable_files(perfsym, tmp_path, target, version):
    def compile(*flags):
        run("clang", f"--target={target}", f"-gdwarf-{version}", "-O2", "-Dcold=used", *flags, "-c",
            SOURCES / "second.c", cwd=tmp_path)
        return tmp_path / "second.o"

    path = compile()
    if "riscv" in target:
        assert "R_RISCV_SUB" in run("llvm-readelf", "-r", path)
    assert IN_SECOND_UNIT in check_against_llvm(perfsym, path, code_of(path))
    # clang 19 gives ppc64's global entry no line, so it gets that of the code before it, if any.
    entry = 8 * (target == "powerpc64le-linux-gnu")
    expected = chains(ask(perfsym, path, [addr for name in ("fail", "other_unit")
                                          for addr in symbols(path)[name][entry:]]))

    # Each section starts at zero, and must not be taken for the other.
    path = compile("-ffunction-sections")
    found = set()
    for name in "fail", "other_unit":
        here = ask(perfsym, path, range(entry, len(symbols(path)[name])), "-j", f".text.{name}")
        assert {levels(answer)[-1][0] for answer in here} == {name}
        found |= chains(here)
    assert found == expected


def test_names_of_cpp_functions_without_linkage(perfsym, tmp_path):
    run("g++", "-O2", "-g", SOURCES / "scopes.cc", "-o", tmp_path / "program")
    found = answers(perfsym, tmp_path / "program")
    assert {level[0] for answer in found for level in levels(answer)} >= {
        "store::(anonymous namespace)::Table::touch", "store::(anonymous namespace)::Table::Row::fill",
        "store::helper", "main::{lambda}::operator()"}
    # gcc puts this one's entry inside main's.
    assert any(chain.startswith("_ZZ4main") and chain.endswith("scopes.cc:41") for chain in chains(found))


def sample(path, count):
    return random.Random(1).choices(section_bounds(path), k=count)


def test_go(perfsym, tmp_path):
    path = tmp_path / "spin"
    run("go", "build", "-o", path, SOURCES / "spin.go")
    addresses = [*symbols(path)["main.work"], *sample(path, 3000)]
    assert "main.leaf spin.go:6 < main.work spin.go:12" in check_against_llvm(perfsym, path, addresses)


def libc_debug_file(_):
    libc = run("gcc", "-print-file-name=libc.so.6").strip()
    build_id = run("llvm-readelf", "-n", libc).split("Build ID: ")[1].split()[0]
    return Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")


def cpp_program(folder):
    run("g++", "-O2", "-g", SOURCES / "containers.cc", "-o", folder / "program")
    return folder / "program"


def rust_program(folder):
    run("rustc", "-O", "-g", SOURCES / "words.rs", "-o", folder / "program")
    return folder / "program"


@pytest.mark.parametrize("make", [libc_debug_file, cpp_program, rust_program])
def test_many_addresses_agree_with_llvm(perfsym, tmp_path, make):
    path = make(tmp_path)
    comparison = Comparison(perfsym, path, sample(path, 100_000))
    print(make.__name__, dict(comparison.kinds))
    assert comparison.unexplained[:5] == []
    assert comparison.kinds["no debug data"] < len(comparison.answers) / 100
    assert sum(answer.count("\n") > 2 for answer in comparison.answers) > len(comparison.answers) / 10
