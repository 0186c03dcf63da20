"""DWARF that no compiler at hand produces: damaged, hostile, or from newer tools."""
import struct

import pytest

from support import elfwriter
from support.addr2line import as_input, levels, split_answers

CODE, ROOT = 0x1000, 11
NAME, LOW_PC, HIGH_PC, STMT_LIST, ORIGIN, RANGES = 0x03, 0x11, 0x12, 0x10, 0x31, 0x55
ADDR, DATA4, STRING, REF4, SEC_OFFSET = 0x01, 0x06, 0x08, 0x13, 0x17
UNIT, FUNCTION, CALL, LISTED_CALL, DECLARATION, BARE_UNIT = range(1, 7)
ABBREVS = bytes([
    UNIT, 0x11, 1, LOW_PC, ADDR, HIGH_PC, DATA4, STMT_LIST, SEC_OFFSET, 0, 0,
    FUNCTION, 0x2e, 1, LOW_PC, ADDR, HIGH_PC, DATA4, NAME, STRING, 0, 0,
    CALL, 0x1d, 1, LOW_PC, ADDR, HIGH_PC, DATA4, ORIGIN, REF4, 0, 0,
    LISTED_CALL, 0x1d, 0, RANGES, SEC_OFFSET, 0, 0,
    BARE_UNIT, 0x11, 0, STMT_LIST, DATA4, 0, 0,
    DECLARATION, 0x2e, 0, ORIGIN, REF4, 0, 0, 0])
FIRST_CHILD = ROOT + 17
MAIN = struct.pack("<BQI", FUNCTION, CODE, 0x100) + b"main\0"


def with_length(body):
    return struct.pack("<I", len(body)) + body


def unit(children, start=CODE):
    return with_length(struct.pack("<HIBBQII", 4, 0, 8, UNIT, start, 0x100, 0) + children + b"\0")


def call(origin):
    return struct.pack("<BQII", CALL, CODE, 0x100, origin)


def line_table(program, files=b"a.c\0\0\0\0"):
    header = bytes([1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]) + b"\0" + files + b"\0"
    return with_length(struct.pack("<H", 4) + with_length(header) + program)


def set_address(addr):
    return b"\0\x09\x02" + struct.pack("<Q", addr)


END_SEQUENCE = b"\0\x01\x01"
LINES = line_table(set_address(CODE) + b"\x01\x02\x80\x04" + END_SEQUENCE)


def ask(perfsym, addresses=(CODE,), **sections):
    elf = elfwriter.Elf()
    elf.section(".text", addr=CODE, size=0x200)
    elf.symbol("symbol", CODE, 0x200)
    for name, data in {"abbrev": ABBREVS, "line": LINES, **sections}.items():
        elf.section(".debug_" + name, data, flags=0)
    done = perfsym.run("addr2line", "-afie", elf.write(perfsym.folder / "file"), stdin=as_input(addresses))
    return [levels(answer) for answer in split_answers(done.stdout)], done.stderr


def test_a_cycle_of_origins_costs_one_name(perfsym):
    cycle = struct.pack("<BIBI", DECLARATION, FIRST_CHILD + 5, DECLARATION, FIRST_CHILD)
    found, warning = ask(perfsym, info=unit(cycle + MAIN + call(FIRST_CHILD) + b"\0\0"))
    assert found == [[("??", "a.c", 1), ("main", "??", 0)]]
    assert "file: damaged DWARF" in warning and "circular" in warning


def test_calls_below_the_limit_are_left_out(perfsym):
    depth = 100_000
    found, _ = ask(perfsym, info=unit(MAIN + call(FIRST_CHILD) * depth + bytes(depth + 1)))
    assert len(found[0]) == 256


def test_one_long_range_list_for_many_calls(perfsym):
    calls = struct.pack("<BI", LISTED_CALL, 0) * 100_000
    found, warning = ask(perfsym, info=unit(MAIN + calls + b"\0"),
                         ranges=struct.pack("<QQ", 8, 9) * 100_000 + bytes(16))
    assert found == [[("main", "a.c", 1)]]
    assert "range list" in warning


def test_a_damaged_unit_costs_only_its_own_names(perfsym):
    second = unit(MAIN.replace(struct.pack("<Q", CODE), struct.pack("<Q", CODE + 0x100)) + b"\0", CODE + 0x100)
    found, warning = ask(perfsym, [CODE, CODE + 0x100], info=unit(b"\x7f") + second)
    assert [answer[0][0] for answer in found] == ["symbol", "main"]
    assert warning.count("\n") == 1


def test_a_unit_with_an_empty_set_in_aranges(perfsym):
    aranges = with_length(struct.pack("<HIBB", 2, 0, 8, 0) + bytes(4 + 16))
    assert ask(perfsym, info=unit(MAIN + b"\0"), aranges=aranges) == ([[("main", "a.c", 1)]], "")


BARE = with_length(struct.pack("<HIBBI", 2, 0, 8, BARE_UNIT, 0))


def test_a_unit_as_perf_inject_writes_it(perfsym):
    define_file = b"\0\x0d\x03Hot.java\0\0\0\0"
    table = line_table(set_address(CODE) + define_file + b"\x03\x03\x01\x02\x10" + END_SEQUENCE, files=b"")
    assert ask(perfsym, info=BARE, line=table) == ([[("symbol", "Hot.java", 4)]], "")


def test_one_long_line_table_for_many_units(perfsym):
    table = line_table(set_address(CODE) + b"\x01" * 500_000 + b"\x02\x10" + END_SEQUENCE)
    found, warning = ask(perfsym, info=BARE * 100_000, line=table)
    assert found == [[("symbol", "a.c", 1)]]
    assert "line table" in warning


def test_a_file_table_larger_than_its_section(perfsym):
    header = bytes([1, 1, 1, 0, 1, 1]) + b"\0" + b"\xff" * 8 + b"\x7f"
    table = with_length(struct.pack("<HBB", 5, 8, 0) + with_length(header))
    found, warning = ask(perfsym, info=unit(MAIN + b"\0"), line=table)
    assert found == [[("main", "??", 0)]]
    assert "line table" in warning


@pytest.mark.parametrize("tombstone", [0, 1, 2**64 - 1, 2**64 - 2])
def test_rows_of_discarded_code(perfsym, tombstone):
    dead = set_address(tombstone) + b"\x03\x20\x01\x02\x80\x40" + END_SEQUENCE
    live = set_address(CODE) + b"\x01\x02\x10" + END_SEQUENCE
    found, warning = ask(perfsym, [CODE, CODE + 0x10], info=unit(MAIN + b"\0"), line=line_table(dead + live))
    assert (found, warning) == ([[("main", "a.c", 1)], [("main", "??", 0)]], "")


def test_riscv_lengths_in_uleb128(perfsym):
    """Newer assemblers leave DW_LNS_advance_pc and range lists to a pair of relocations."""
    absolute, set_uleb128, sub_uleb128 = 2, 60, 61
    elf = elfwriter.Elf(elfwriter.EM_RISCV, type=elfwriter.ET_REL)
    text = elf.section(".text", size=0x100)
    start, later = (elf.symbol(name, value, section=text) for name, value in (("f", 0), ("g", 0x90)))
    table = line_table(set_address(0) + b"\x01\x02\x80\x00\x03\x08\x01\x02\x10" + END_SEQUENCE)
    elf.section(".debug_abbrev", ABBREVS, flags=0)
    elf.relocation(elf.section(".debug_info", unit(b"", 0), flags=0), ROOT + 1, absolute, start)
    lines, place = elf.section(".debug_line", table, flags=0), table.index(b"\x80\x00")
    elf.relocation(lines, place - 10, absolute, start)
    elf.relocation(lines, place, set_uleb128, later)
    elf.relocation(lines, place, sub_uleb128, start)
    assert perfsym("addr2line", "-e", elf.write(perfsym.folder / "f.ko"), "8f", "90") == "a.c:1\na.c:9\n"
