"""The payloads of tracepoints."""
import random
import struct

import pytest

from support.perfdata import Recording
from support.recordings import trace_format
from support.toolchain import run

TARGETS = [dict(), dict(word_size=4), dict(big_endian=True), dict(big_endian=True, word_size=4)]


def script(perfsym, rec, *flags):
    rec.write(perfsym.folder / "perf.data")
    return perfsym("script", *flags).splitlines()


FIELDS = [("__data_loc char[] path", 8, 4), ("u32 count", 12, 4), ("u32 site", 16, 4)]


def traced(printing, place=3 << 16 | 20, count=2, size=None, **target):
    rec = Recording(**target)
    rec.event("test:open", type=2, config=7, fields="ip tid time raw")
    rec.tracing_data({"test": [trace_format("open", 7, FIELDS, printing)]})
    rec.kernel_mmap(0x80000000, 0x1000)
    rec.sample(1, 1, raw=(rec.pack("HxxiIII", 7, 1, place, count, 0x80000110) + b"\x1ba\0")[:size])
    return rec


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_tracepoint(perfsym, target):
    rec = traced('"path=%s half=%u %s at %pS", __get_str(path), 8 / REC->count, '
                 '__print_symbolic(REC->count, { 1, "ONE" }, { 2, "TWO" }), (void *)REC->site', **target)
    (perfsym.folder / "kallsyms").write_text("80000000 T _text\n80000100 T do_open\n80000200 T _etext\n")
    assert script(perfsym, rec, "-F", "trace", "--kallsyms", "kallsyms") == [
        "path=\\x1ba half=4 TWO at do_open+0x10"]


@pytest.mark.parametrize("damage", [dict(size=12), dict(place=3 << 16 | 60000), dict(place=999 << 16 | 20)],
                         ids=str)
def test_damaged_payload(perfsym, damage):
    assert script(perfsym, traced('"%s", __get_str(path)', **damage), "-F", "trace") == ["[damaged payload]"]


@pytest.mark.parametrize("printing, count", [
    ('"%d", 8 / REC->count', 0), ('"%d", 8 % REC->count', 0), ('"%*d", REC->count, 1', 2**31 - 1),
    ('"%s", __print_hex(REC->site, REC->count)', 2**31 - 1), ('"%999999999d", 1', 0), ('"%d %s"', 0),
    ('"%d", REC->site[REC->count]', 2**30), ('"%d", ' + "(" * 50000, 0), ('"%d", REC->count ?', 0),
    ('"%s", __print_flags(REC->missing, "|", { 1, "A" })', 0),
    ('"%d", REC->count ? 8 / REC->count : REC->site[1]', 0), ('"%d", a % b', 0),
    ('"%s", REC->count == SOME_STATE ? "a" : "b"', 0), ('"%u", jiffies_to_msecs(REC->count)', 0),
    ('"%pI6", &REC->count', 0), ('"%pV", REC->site', 0), ('"%d", REC->count' + " + 1" * 2000, 0),
    ('"%d", ' + "(u8)" * 2000 + "1", 0), ('"%d", ' + "1 ? 1 : " * 2000 + "1", 0),
], ids=range(19))
def test_print_format_that_cannot_be_followed_lists_the_fields(perfsym, printing, count):
    [line] = script(perfsym, traced(printing, count=count), "-F", "trace")
    assert line.startswith("[FAILED TO PARSE]") and f" count={count} " in line


def printed(perfsym, fields, printing, payloads):
    """Fields of the types s8 to s64 are signed."""
    text = "".join(line.replace("signed:0", "signed:1") if "field:s" in line else line
                   for line in trace_format("open", 7, fields, printing).splitlines(keepends=True))
    rec = Recording()
    rec.event("test:open", type=2, config=7, fields="ip tid time raw")
    rec.tracing_data({"test": [text]})
    for payload in payloads:
        rec.sample(1, 1, raw=rec.pack("Hxxi", 7, 1) + payload)
    return script(perfsym, rec, "-F", "trace")


@pytest.mark.parametrize("printing, expected", [
    (""" "[%c%c] %u", REC->n ? 'F' : ' ', 'a' + REC->n, REC->n """, "[Fc] 2"),
    ('"%s", REC->n == 1 ? "one" : REC->n == 2 ? "two" : "many"', "two"),
    ('"%s", REC->n ? REC->n > 2 ? "many" : "few" : "none"', "few"),
    ('"%s", __print_flags(REC->n & (1 | 2 | 4 | 8), "|", { 1, "A" }, { 2, "B" }, { 4, "C" })', "B"),
    ('"%s", __print_flags(REC->n + 9, ",", { (gfp_t)(1UL << 0), "A" }, { 2, "B" }, { 0, NULL })', "A,B,0x8"),
    ('"%s", __print_symbolic(REC->n - 2, { NOT_RESOLVED, "A" }, { })', "0x0"),
    ('"%p %p", REC->buffer, (void *)0', "0x1234 (nil)"),
    ('"%s", __print_dynamic_array(data, sizeof(u16))', "127 256 0 0"),
    ('"%s %s", __print_array(REC->key, 2, 1), __print_hex(__get_dynamic_array(data), REC->n)', "0 1 7f 00"),
    ('"%d %d", __get_dynamic_array_len(data), ((u16 *)__get_dynamic_array(data))[1]', "8 256"),
    ('"%s %s", __get_cpumask(data), __get_bitmask(data)', "0-6,24 00000000,0100007f"),
    ('"%pI4 %pM %*phN", __get_dynamic_array(data), REC->key, 3, REC->key', "127.0.0.1 00:01:02:03:04:05 000102"),
    ('"%pI6c %pUb", REC->key, REC->key', "1:203:405:607:809:a0b:c0d:e0f 00010203-0405-0607-0809-0a0b0c0d0e0f"),
    (r'"\"%-4s|%4s|%.*s\"" " %03d%% %#x\n", "a", "b", REC->n, "cde", REC->n, 0', '"a   |   b|cd" 002% 0'),
])
def test_print_formats(perfsym, printing, expected):
    fields = [("u32 n", 8, 4), ("__data_loc u16[] data", 12, 4),
              ("const char __attribute__((user)) * buffer", 16, 8), ("u8 key[sizeof(struct in6_addr)]", 24, 16)]
    payload = struct.pack("<IIQ", 2, 8 << 16 | 40, 0x1234) + bytes(range(16)) + bytes([127, 0, 0, 1, 0, 0, 0, 0])
    assert printed(perfsym, fields, printing, [payload]) == [expected]


TYPES = ["s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"]


def random_expression(rng, depth):
    if not depth:
        return rng.choice([f"REC->{rng.choice(TYPES)}_"] * 4 + ["1", "7U", "0xffffffff", "3000000000", "2UL", "'a'"])
    a, b, c = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    operator = rng.choice("|| && | ^ & == != < <= > >= + - *".split())
    cast = rng.choice(TYPES + ["unsigned", "long", "unsigned short int", "long long"])
    return rng.choice([f"{a} {operator} {b}"] * 4 + [
        f"({a})", f"{a} ? {b} : {c}" if depth == 4 else a, f"{rng.choice('-~!')} {a}", f"({cast}) {a}",
        f"(({a}) {rng.choice(['<<', '>>', '/', '%'])} {rng.randrange(1, 31)})"])


def test_arithmetic_is_that_of_the_compiler(perfsym, tmp_path):
    rng = random.Random(1)
    expressions = [random_expression(rng, 4) for _ in range(400)]
    rows = [[rng.choice([0, 1, 2**64 - 1, rng.getrandbits(64)]) for _ in TYPES] for _ in range(8)]
    source = "#include <stdio.h>\n#include <stdint.h>\n"
    source += "".join(f"typedef {'u' * (name[0] == 'u')}int{name[1:]}_t {name};\n" for name in TYPES)
    source += "struct { " + "".join(f"{name} {name}_; " for name in TYPES) + "} rows[] = { "
    source += "".join("{ " + ", ".join(map(hex, row)) + " }, " for row in rows) + "}, *REC;\n"
    source += f"int main(void) {{ for (REC = rows; REC < rows + {len(rows)}; REC++) {{\n"
    source += "".join(f'printf("%llx,", (long long)({text}));\n' for text in expressions) + 'puts(""); } }\n'
    run("cc", "-w", "-fwrapv", "-x", "c", "-", "-o", tmp_path / "oracle", input=source)
    fields = [(f"{name} {name}_", 8 + 8 * i, int(name[1:]) // 8) for i, name in enumerate(TYPES)]
    printing = '"' + "%llx," * len(expressions) + '", ' + ", ".join(f"(long long)({text})" for text in expressions)
    lines = printed(perfsym, fields, printing, [struct.pack("<8Q", *row) for row in rows])
    for line, expected in zip(lines, run(tmp_path / "oracle").splitlines(), strict=True):
        assert dict(zip(expressions, line.split(","))) == dict(zip(expressions, expected.split(",")))
