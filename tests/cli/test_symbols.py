"""Which name an address in a program or library gets."""
import lzma
import re

import pytest

from support.elfwriter import (
    DATA, EM_AARCH64, EM_ARM, EM_PPC64, EM_RISCV, EM_S390, EM_X86_64, SHN_ABS, STB_LOCAL, STB_WEAK,
    STT_NOTYPE, Elf)
from support.naming import BASE, names, names_in, record
from support.perfdata import Recording
from support.toolchain import addresses_of, run

ID = "ab" * 20
DEBUG_FILE = f"debug/.build-id/{ID[:2]}/{ID[2:]}.debug"
HIDDEN = 2


def program(**options):
    elf = Elf(build_id=ID, **options)
    elf.section(".text", addr=0x1000, size=0x800)
    return elf


@pytest.mark.parametrize("machine, bits, big_endian", [
    (EM_X86_64, 64, False), (EM_S390, 64, True), (EM_ARM, 32, False), (EM_S390, 32, True)])
def test_symbols_end_where_they_say(perfsym, tmp_path, machine, bits, big_endian):
    elf = program(machine=machine, bits=bits, big_endian=big_endian)
    elf.symbol("second", 0x1100, 0x10, bind=STB_LOCAL)
    elf.symbol("first", 0x1000, 0x40)
    elf.symbol("exported", 0x1200, 0x10, dynamic=True)
    elf.symbol("absolute", 0x1040, 0x10, section=SHN_ABS)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x103f, 0x1040, 0x1104, 0x1110, 0x1200]) == [
        "first+0x0", "first+0x3f", None, "second+0x4", None, "exported+0x0"]


@pytest.mark.parametrize("loser, winner", [
    ({"name": "label", "type": STT_NOTYPE}, {"name": "f", "bind": STB_WEAK}),
    ({"name": "weak_one", "bind": STB_WEAK}, {"name": "__f", "bind": STB_LOCAL}),
    ({"name": "local_one", "bind": STB_LOCAL}, {"name": "__f"}),
    ({"name": "__libc_malloc"}, {"name": "malloc"}),
    ({"name": "stat"}, {"name": "stat64"}),
    ({"name": "SyS_read"}, {"name": "sys_read"}),
    ({"name": "memcpy"}, {"name": "memcpy@@GLIBC_2.14"}),
])
def test_aliases_are_chosen_as_perf_does(perfsym, tmp_path, loser, winner):
    elf = program()
    for addr, pair in (0x1000, (loser, winner)), (0x1100, (winner, loser)):
        for alias in pair:
            elf.symbol(value=addr, size=16, **alias)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1100], "--no-demangle") == [
        winner["name"] + "+0x0"] * 2


def test_aliases_are_compared_as_they_are_shown(perfsym, tmp_path):
    elf = program()
    for name in "_Z1fPKcS0_S0_S0_", "_Z3foov", "_Z1fyyyy":
        elf.symbol(name, 0x1000, 16)
    path = elf.write(tmp_path / "app")
    assert names(perfsym, path, [0x1000]) == ["foo+0x0"]
    assert names(perfsym, path, [0x1000], "--no-demangle") == ["_Z1fPKcS0_S0_S0_+0x0"]
    assert names(perfsym, path, [0x1000], "-v")[0].startswith("f(unsigned long long, ")


def test_the_innermost_symbol_wins_and_the_outer_one_resumes(perfsym, tmp_path):
    elf = program()
    elf.symbol("outer", 0x1000, 0x100, bind=STB_LOCAL)
    elf.symbol("head", 0x1000, 0x8)
    elf.symbol("inner", 0x1020, 0x10)
    elf.symbol("outer.loop", 0x1040, type=STT_NOTYPE)
    elf.symbol("second_entry", 0x10f0)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1008, 0x1024, 0x1044, 0x10f4, 0x1100]) == [
        "head+0x0", "outer+0x8", "inner+0x4", "outer+0x44", "second_entry+0x4", None]


def test_a_symbol_never_leaves_its_section(perfsym, tmp_path):
    elf = Elf(build_id=ID)
    elf.segment(*(elf.section(name, addr=addr, size=0x20)
                  for name, addr in ((".init", 0x1000), (".text", 0x1040), (".fini", 0x1080))))
    elf.symbol("_init", 0x1000)
    elf.symbol("label", 0x1048, type=STT_NOTYPE)
    elf.symbol("hidden_label", 0x1050, type=STT_NOTYPE, other=HIDDEN)
    elf.symbol("too_long", 0x1058, 0x1000)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x101f, 0x1020, 0x1040, 0x104f, 0x1050, 0x1080]) == [
        "_init+0x1f", None, None, "label+0x7", "hidden_label+0x0", None]


def test_a_sizeless_symbol_does_not_cover_a_stripped_function(perfsym, tmp_path):
    (tmp_path / "a.c").write_text('''
        asm(".text; .globl bare; .type bare, %function; bare: nop; nop");
        static __attribute__((noinline)) int secret(int x) { return x * x; }
        int visible(int x) { return secret(x) + 1; }''')
    path = tmp_path / "a.so"
    run("gcc", "-O1", "-shared", "-fPIC", "-fno-toplevel-reorder", tmp_path / "a.c", "-o", path)
    at = addresses_of(path)
    run("strip", path)
    assert names(perfsym, path, [at["bare"] + 1, at["secret"], at["visible"]]) == [
        "bare+0x1", None, "visible+0x0"]


@pytest.mark.parametrize("machine, bits, value, marks", [
    (EM_ARM, 32, 0x1001, ["$t", "$d.1", "$a"]),
    (EM_AARCH64, 64, 0x1000, ["$x", "$d", "$x.42"]),
    (EM_RISCV, 64, 0x1000, ["$xrv64i2p1_m2p0", ".L0 ", "L0\x01"])])
def test_thumb_bit_mapping_symbols_and_local_labels(perfsym, tmp_path, machine, bits, value, marks):
    elf = program(machine=machine, bits=bits)
    elf.symbol("f", value)
    for index, mark in enumerate(marks):
        elf.symbol(mark, 0x1000 + 4 * index, type=STT_NOTYPE, bind=STB_LOCAL)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1004, 0x100c]) == [
        "f+0x0", "f+0x4", "f+0xc"]


def test_ppc64_descriptors_are_read_from_the_binary(perfsym, tmp_path):
    elf = program(machine=EM_PPC64, big_endian=True)
    elf.section(".opd", elf.pack("6Q", 0x1100, 0, 0, 0x1000, 0, 0), addr=0x3000, flags=DATA)
    elf.symbol("late", 0x3000, 0x40)
    elf.symbol("early", 0x3018, 0x80)
    elf.write(tmp_path / DEBUG_FILE, debug_only=True)
    for strip in False, True:
        path = elf.write(tmp_path / "app", strip=strip)
        assert names(perfsym, path, [0x1070, 0x1080, 0x1104], "--debug-dir", "debug") == [
            "early+0x70", None, "late+0x4"]


def test_gnu_debugdata_joins_the_dynamic_symbols(perfsym, tmp_path):
    inner, elf = program(), program()
    inner.symbol("internal", 0x1100, 16, bind=STB_LOCAL)
    elf.symbol("exported", 0x1000, 16, dynamic=True)
    packed = elf.section(".gnu_debugdata", lzma.compress(inner.to_bytes(debug_only=True)), flags=0)
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1100]) == ["exported+0x0", "internal+0x0"]

    packed.data = packed.data[:40]
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1000, 0x1100]) == ["exported+0x0", None]
    assert "app: .gnu_debugdata" in perfsym.run("script").stderr


def test_the_debug_file_fills_the_gaps_of_a_partial_symtab(perfsym, tmp_path):
    elf = program()
    elf.symbol("kept", 0x1000, 16)
    path = elf.write(tmp_path / "app")
    elf.section(".debug_info", bytes(4), flags=0)
    elf.symbol("discarded", 0x1100, 16, bind=STB_LOCAL)
    elf.write(tmp_path / DEBUG_FILE, debug_only=True)
    assert names(perfsym, path, [0x1000, 0x1100], "--debug-dir", "debug") == ["kept+0x0", "discarded+0x0"]


@pytest.mark.parametrize("flags", [
    ["-fuse-ld=bfd"], ["-fuse-ld=bfd", "-no-pie", "-Wl,-z,noseparate-code"], ["-fuse-ld=gold"],
    ["-fuse-ld=lld"], ["-fuse-ld=lld", "-Wl,-z,max-page-size=0x200000,-z,separate-code"]], ids=" ".join)
def test_any_layout_also_from_the_debug_file_alone(perfsym, tmp_path, flags):
    (tmp_path / "a.c").write_text("const char pad[9000] = {1}; int main(void) { return 0; }")
    path, debug = tmp_path / "app", tmp_path / DEBUG_FILE
    run("gcc", *flags, "-Wl,--build-id=0x" + ID, tmp_path / "a.c", "-o", path)
    rec = record(path, [addresses_of(path)["main"] + 1])
    assert names_in(perfsym, rec) == ["main+0x1"]

    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", path, debug)
    path.unlink()
    assert names_in(perfsym, rec, "--debug-dir", "debug") == ["main+0x1"]


def test_a_debug_file_alone_names_nothing_if_two_segments_fit(perfsym, tmp_path):
    elf = program()
    elf.section(".text.hot", addr=0x5000, size=0x800)
    elf.symbol("cold", 0x1000, 16)
    elf.symbol("hot", 0x5000, 16)
    rec = record(elf.write(tmp_path / "app"), [0x1000, 0x5000], mapped_as="/gone/app")
    elf.write(tmp_path / DEBUG_FILE, debug_only=True)
    assert names_in(perfsym, rec, "--debug-dir", "debug") == [None, None]


CALLER = '''
    int first(int), second(int), by_address(int);
    static int plain(int x) { return x; }
    static void *volatile chosen = plain;
    static void *resolve(void) { return chosen; }
    __attribute__((visibility("hidden"), ifunc("resolve"))) int indirect(int);
    void *address(void) { return by_address; }
    int caller(int x) { return 1 + first(second(by_address(indirect(x)))); }'''
LLD = ["clang", "-fuse-ld=lld"]


@pytest.mark.parametrize("compiler", [
    ["gcc", "-fuse-ld=bfd"], ["gcc", "-fuse-ld=bfd", "-Wl,-z,ibtplt"], ["gcc", "-fuse-ld=gold"],
    ["gcc", "-m32"], ["gcc", "-m32", "-Wl,-z,ibtplt,-z,now"],
    [*LLD, "--target=x86_64-linux-gnu"], [*LLD, "--target=i386-linux-gnu"],
    [*LLD, "--target=aarch64-linux-gnu"], [*LLD, "--target=aarch64-linux-gnu", "-Wl,-z,force-bti,-z,pac-plt"],
    [*LLD, "--target=armv7a-linux-gnueabihf"], [*LLD, "--target=armv7a-linux-gnueabihf", "-mthumb"],
    [*LLD, "--target=riscv64-linux-gnu", "-mno-relax"], [*LLD, "--target=powerpc64le-linux-gnu"],
], ids=" ".join)
def test_calls_lead_to_stubs_of_their_callees(perfsym, tmp_path, compiler):
    (tmp_path / "a.c").write_text(CALLER)
    path = tmp_path / "a.so"
    run(*compiler, "-O1", "-fPIC", "-shared", "-nostdlib", "-Wl,--build-id", tmp_path / "a.c", "-o", path)
    run("llvm-objcopy", "--wildcard", "--strip-symbol=__plt_*", path)
    record(path, [addresses_of(path)["caller"]]).write(tmp_path / "perf.data")
    # On i386 lld moves the indirect function's own symbol to its stub.
    assert re.findall(r"<(\w+(?=@plt>)|indirect(?=>))", perfsym("annotate", "caller")) == [
        "indirect", "by_address", "second", "first"]


def test_s390_stubs_are_named_by_their_slots_not_their_order(perfsym, tmp_path):
    elf = Elf(EM_S390, big_endian=True, build_id=ID)
    code = bytes(32)
    for slot in 0x3020, 0x3018, 0x3028:
        distance = (slot - 0x1000 - len(code)) // 2
        code += (b"\xc0\x10" + elf.pack("i", distance) + bytes.fromhex("e3101000000407f10d10")).ljust(32)
    elf.section(".plt", code, addr=0x1000)
    got = elf.section(".got", addr=0x3000, size=0x30, flags=DATA)
    for slot, name in (0x3018, "one"), (0x3020, "_ZN3two1fEv"):
        elf.relocation(got, slot, 11, elf.symbol(name, 0, section=0, dynamic=True))
    assert names(perfsym, elf.write(tmp_path / "app"), [0x1004, 0x1020, 0x105f, 0x1060]) == [
        ".plt+0x4", "two::f@plt+0x0", "one@plt+0x1f", None]


def test_a_file_from_perf_inject(perfsym, tmp_path):
    """No segment covers all of its code."""
    elf = Elf(build_id=ID)
    text = elf.section(".text", addr=0x180, size=0x100)
    elf.symbol("JS:*hot", 0x180, 0x100)
    elf.segment(addr=0x4000, data=b"\0")
    rec = Recording()
    rec.event(fields="ip tid time period")
    rec.mmap(10, BASE + 0x40, 0x100, elf.write(tmp_path / "jitted-10-1.so"), text.offset, build_id=ID)
    rec.sample(10, BASE + 0x130)
    assert names_in(perfsym, rec) == ["JS:*hot+0xf0"]


# Each template argument is twice the one before.
BOMB = "I1aI1bS1_E" + "".join(f"S0_IS{n}_S{n}_E" for n in "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") + "E"
PACK_BOMB = "Dp1x" + BOMB.replace("S0_", "S1_").replace("1bS1_", "1bS2_")
SCOPES = [f"scope{index:03}" for index in range(200)]
MANGLED = [
    ("f", "f", "f"),
    ("_Zero", "_Zero", "_Zero"),
    ("_ZNK3app4Node4sizeEi", "app::Node::size", "app::Node::size(int) const"),
    ("_Z4workv.cold", "work", "work() [clone .cold]"),
    ("_ZSt9terminatev@@GLIBCXX_3.4", "std::terminate@@GLIBCXX_3.4", "std::terminate()@@GLIBCXX_3.4"),
    ("_ZN4core3ptr13drop_in_place17h0123456789abcdefE", *["core::ptr::drop_in_place"] * 2),
    ("_ZN3app3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.123",
     *["app::run::{{closure}}"] * 2),
    ("_RINvNtCs4fqI2P2rA04_4core3mem4swapmEB4_", *["core::mem::swap::<u32>"] * 2),
    ("_ZN8" + "8".join(SCOPES) + "Ev", "::".join(SCOPES), "::".join(SCOPES) + "()"),
    ("_Z1fIJicEEvDpRT_", "f<int, char>", "void f<int, char>(int&, char&)"),
    ("_Z1fIJiEXsr1AE1xEEvDpT_", "f<int, A::x>", "void f<int, A::x>(int)"),
    ("_Z1fIJiEXsr1A1xEEvDpT_", "f<int, A::x>", "void f<int, A::x>(int)"),
    # These only seem to hold a pack expansion: "sp", "sP", "Dp".
    ("_GLOBAL__sub_I_psParallelCompact.cpp",) * 3,
    ("_GLOBAL__I_space", *["global constructors keyed to space"] * 2),
    ("_GLOBAL__D__Z5spacei", *["global destructors keyed to space(int)"] * 2),
    ("_GLOBAL_sp",) * 3,
    ("_ZN5spaceDp",) * 3,
    ("_Z5spacei$1", "space", "_Z5spacei$1"),
    ("La/B$C;run([[ILjava/lang/String;Z)V", *["a.B$C.run(int[][], java.lang.String, boolean)"] * 2),
    ("La/B;::run",) * 3,
    ("_Z5twiceITkSt8integraliET_S0_.cold", "twice<int>", "int twice<int>(int) (.cold)"),
    ("_ZNH1S3getERKS_", "S::get", "S::get(this S const&)"),
    ("_Z1fIiEvT_Q1CIS0_E", "f<int>", "void f<int>(int) requires C<int>"),
    (f"_Z1fITk1C{PACK_BOMB[2:]}Evv",) * 3,
    ("camlStdlib__List__$40_384", *["Stdlib.List.@_384"] * 2),
    ("camlWork.leaf_12", *["Work.leaf_12"] * 2),
    ("caml_alloc__small",) * 3,
    ("camlCase",) * 3,
    ("_D3app4Node4sizeMxFiZi", "app.Node.size", "app.Node.size(int) const"),
    ("_D3app__T5twiceTiZQjFiZi", "app.twice!(int).twice", "app.twice!(int).twice(int)"),
    ("_DYNAMIC",) * 3,
    ("_ada_work__main", *["work.main"] * 2),
    ("uv__run",) * 3,
    (f"_ZN1f{BOMB}1gEv",) * 3,
    (f"_Z1fI{PACK_BOMB}Evv",) * 3,
    (f"_Z1fI{PACK_BOMB}Xsr1AE1xEEvv",) * 3,
    (f"_Z1fI{PACK_BOMB}Xsr1A1xEEvv",) * 3,
    (f"_GLOBAL__I__Z1fI{PACK_BOMB}Evv",) * 3,
    ("_RNvNtCs1xDGV85I1S7_7mycrate4work4leaf", *["mycrate::work::leaf"] * 2),
    ("_RNvCsFGzzzzzzzz_1a12DFGCOLOR_set", *["a::DFGCOLOR_set"] * 2),
    ("_RNvMINvCs1xDGV85I1S7_1a1bDGzzzzzzzzzz_EL_Eu1f",) * 3,
    ("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f",) * 3,
    ("_Z1fI" + "P" * 8000 + "iEvv", f"f<int{'*' * 8000}>", f"void f<int{'*' * 8000}>()"),
    ("_Z1fI" + "P" * 9000 + "iEvv",) * 3,
]


def test_demangling(perfsym, tmp_path):
    elf = program()
    addresses = [0x1000 + 16 * index for index in range(len(MANGLED))]
    for addr, row in zip(addresses, MANGLED):
        elf.symbol(row[0], addr, 16)
    path = elf.write(tmp_path / "app")
    for column, flags in enumerate([["--no-demangle"], [], ["-v"]]):
        assert names(perfsym, path, addresses, *flags) == [row[column] + "+0x0" for row in MANGLED]
