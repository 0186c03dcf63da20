"""Names from files that are not as a linker left them, or not where a loader would map them."""
import json
import struct
import zipfile

import pytest

from support.elfwriter import Elf
from support.naming import BASE, load_segments, names, names_in, record
from support.perfdata import Recording
from support.toolchain import addresses_of, run

SOURCE = """volatile int sum;
    static inline __attribute__((always_inline)) void inlined(void) { sum += 3; }
    __attribute__((noipa)) static void private(void) { inlined(); }
    void NAME(void) { private(); sum++; }"""


def library(path, *flags, name="exported"):
    run("gcc", "-O2", "-g", "-shared", "-fPIC", "-nostdlib", "-Wl,--build-id", f"-DNAME={name}", *flags,
        "-xc", "-", "-o", path, input=SOURCE)
    return addresses_of(path)


def levels_at(perfsym, path, address, *flags):
    record(path, [address]).write(perfsym.folder / "perf.data")
    frames = json.loads(perfsym("script", "--json", *flags))["frames"]
    return [(frame["function"], frame.get("offset")) for frame in frames]


def test_dwarf_names_a_function_that_has_no_symbol(perfsym, tmp_path):
    private = library(tmp_path / "full.so")["private"]
    assert "private" not in library(tmp_path / "lib.so", "-Wl,-x")
    assert levels_at(perfsym, tmp_path / "lib.so", private + 8) == [("inlined", None), ("private", 8)]


@pytest.mark.parametrize("flags", [["-Wl,--hash-style=gnu"], ["-Wl,--hash-style=sysv"], ["-m32"],
                                   ["-fuse-ld=lld"]], ids=["gnu", "sysv", "32", "lld"])
def test_a_library_without_section_headers(perfsym, tmp_path, flags):
    path = tmp_path / "lib.so"
    at = library(path, *flags)
    run("llvm-objcopy", "--strip-sections", path)
    rec = Recording()
    rec.event(fields="ip tid time period")
    map_code(rec, path, path)
    for name in "exported", "private":
        rec.sample(10, BASE + at[name] + 1)
    assert names_in(perfsym, rec) == ["exported+0x1", None]
    assert f"lib.so+{at['private']:#x}" in perfsym("report")


def map_code(rec, library_path, mapped_as, base=BASE, lead=0):
    """`lead` is where the library starts in the mapped file."""
    for flags, offset, addr, size in load_segments(library_path):
        if flags & 1:
            rec.mmap(10, base + addr - addr % 4096, (addr % 4096 + size + 4095) & ~4095, mapped_as,
                     lead + offset - addr % 4096)


@pytest.mark.parametrize("by_name", [False, True], ids=["perf", "simpleperf"])
def test_libraries_inside_one_apk(perfsym, tmp_path, by_name):
    rec, apk = Recording(), tmp_path / "base.apk"
    rec.event(fields="ip tid time period")
    with zipfile.ZipFile(apk, "w") as members:
        for base, name in (BASE, "first"), (2 * BASE, "second"):
            path, member = tmp_path / "lib.so", zipfile.ZipInfo(f"lib/{name}.so")
            address = library(path, name=name)[name]
            header_end = members.fp.tell() + 30 + len(member.filename)
            member.extra = bytes(-header_end % 4096)
            members.writestr(member, path.read_bytes())
            map_code(rec, path, f"{apk}!/{member.filename}" if by_name else apk, base,
                     0 if by_name else header_end + len(member.extra))
            rec.sample(10, base + address + 1)
    assert names_in(perfsym, rec) == ["first+0x1", "second+0x1"]
    perfsym("archive", "-o", "all.tar.zst")
    expected = perfsym("script")
    apk.unlink()
    assert perfsym("script", "-i", "all.tar.zst") == expected


def test_a_library_that_was_rebased_after_its_debug_file_was_split_off(perfsym, tmp_path):
    same_id = "-Wl,--build-id=0x" + "ab" * 20
    library(tmp_path / "old.so", same_id)
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", tmp_path / "old.so", tmp_path / "debug/lib.so.debug")
    private = library(tmp_path / "lib.so", same_id, "-Wl,-Ttext-segment=0x3000")["private"]
    run("strip", tmp_path / "lib.so")
    assert private - addresses_of(tmp_path / "old.so")["private"] == 0x3000
    assert levels_at(perfsym, tmp_path / "lib.so", private + 8, "--debug-dir", "debug") == [
        ("inlined", None), ("private", 8)]


def test_a_symbol_with_an_extended_section_number(perfsym, tmp_path):
    elf = Elf(build_id="ab" * 20)
    text = elf.section(".text", addr=0x1000, size=0x100)
    elf.section(".symtab_shndx", struct.pack("<2I", 0, text.index), flags=0, type=18, link=text.index + 3)
    elf.symbol("far", 0x1010, 16, section=0xffff)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1014]) == ["far+0x4"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("left", ["head", "tail", "headers"])
def test_code_that_was_moved_to_anonymous_memory_before_the_recording(perfsym, tmp_path, linker, left):
    """`left` is the part of the file that is still mapped next to it."""
    (tmp_path / "a.s").write_text(".fill 0x2000; .type hot, %function; hot: .fill 16; .size hot, 16;"
                                  ".fill 0x2000")
    path = tmp_path / "lib.so"
    run("gcc", "-shared", "-nostdlib", f"-fuse-ld={linker}", tmp_path / "a.s", "-o", path)
    hot = addresses_of(path)["hot"]
    (offset, addr, size), = [segment[1:] for segment in load_segments(path) if segment[0] & 1]
    start, end, offset = addr & ~4095, (addr + size + 4095) & ~4095, offset & ~4095
    rec = Recording()
    rec.event(fields="ip tid time period")
    if left == "headers":
        rec.mmap(10, BASE, start, path, 0, prot="r", time=0)
    if left == "head":
        rec.mmap(10, BASE + start, 4096, path, offset, time=0)
    moved = start + 4096 * (left == "head"), end - 4096 * (left == "tail")
    rec.mmap(10, BASE + moved[0], moved[1] - moved[0], "//anon", time=0)
    if left == "tail":
        rec.mmap(10, BASE + moved[1], 4096, path, offset + moved[1] - start, time=0)
    rec.sample(10, BASE + hot + 4)
    assert names_in(perfsym, rec) == ["hot+0x4"]
    assert '"uncertain":true' in perfsym("script", "--json")


def test_generated_code_next_to_a_library_gets_none_of_its_names(perfsym, tmp_path):
    path = tmp_path / "lib.so"
    library(path)
    rec = Recording()
    rec.event(fields="ip tid time period")
    rec.mmap(10, BASE - 0x4000, 0x4000, "//anon", time=0)
    rec.mmap(10, BASE, 0x1000, path, 0, prot="r", time=0)
    rec.mmap(10, BASE + 0x1000, 0x1000, path, 0x1000, time=0)
    rec.mmap(10, BASE + 0x2000, 0x4000, "//anon", time=0)
    for page in -4, -3, -1, 2, 3, 4:
        rec.sample(10, BASE + page * 0x1000 + 4)
    assert set(names_in(perfsym, rec)) == {None}


@pytest.mark.parametrize("inside", [False, True], ids=["perf", "simpleperf"])
def test_tracing_data_behind_its_record_or_inside_it(perfsym, inside):
    rec = Recording()
    rec.event(fields="ip tid time period")
    rec.raw(66, struct.pack("<I", 2040) + bytes(2044 if inside else 4))
    if not inside:
        rec.records.append(bytes(2040))
    for _ in range(3):
        rec.sample(10, BASE)
    rec.write(perfsym.folder / "perf.data")
    done = perfsym.run("script")
    assert len(done.stdout.splitlines()) == 3 and "damaged" not in done.stderr


def test_ada_names_are_demangled_only_beside_their_package(perfsym, tmp_path):
    elf = Elf(build_id="ab" * 20)
    elf.section(".text", addr=0x1000, size=0x100)
    symbols = ["shop__cart__Oadd", "main__nested", "uv__run", "shop__cart_E", "_ada_main", "__gnat_malloc"]
    for index, name in enumerate(symbols):
        elf.symbol(name, 0x1000 + 16 * index, 16)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1010, 0x1020]) == [
        'shop.cart."+"+0x0', "main.nested+0x0", "uv__run+0x0"]
