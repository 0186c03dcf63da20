"""Definitions of uprobes, put to the test: the program runs with a breakpoint at each, and the values are read."""
import collections
import json
import platform

import pytest

from support.toolchain import run
from support.uprobes import hits_of

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stand-in for uprobes is for x86-64")

JOBS = """\
struct inner { int depth; short cells[2][3]; };
struct __attribute__((packed)) tight { char pad; unsigned low : 5, wide : 30; };
struct job {
    long id; struct inner inner; const char *name; char tag[8];
    unsigned small : 3, flags : 9; union { int as_int; struct { short half, other; }; };
    struct job *next; struct tight tight;
};
struct pair { long left, right; };
volatile long sum; __attribute__((used)) int counter = 41; __attribute__((used)) static char *greeting = "hello";
static inline __attribute__((always_inline)) void tally(int amount)
{
    sum += amount;
}
__attribute__((noinline)) long work(struct job *job, int count, struct pair pair)
{
    static int calls = 5;
    sum += job->id + count + pair.left * pair.right + calls++;
    tally(count);
    for (int i = 0; i < 2; i++) {
        int count = sum = i + 100;
        sum += count;
    }
    tally(-7);
    return sum;
}
struct job second = { .id = 2, .name = "two" };
struct job first = { -1, { 3, { { 1, 2, 3 }, { 4, 5, -6 } } }, "one", "tag", 5, 300, { 0x20001 }, &second,
                     { 0, 9, 123456789 } };
long (*volatile call)(struct job *, int, struct pair) = work;
int main(void) { return call(&first, -3, (struct pair){ 8, 9 }) < 0; }
"""
BUILDS = ["gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4 -no-pie", "gcc -O2 -gsplit-dwarf", "gcc -O2 -flto", "clang -O0",
          "clang -O2"]


def build(folder, command, source, name="app.c"):
    (folder / name).write_text(source)
    run(*command.split(), "-g", name, "-o", "app", cwd=folder)
    return folder / "app"


def hits(perfsym, app, *probes):
    return hits_of(app, perfsym("probe", "-x", app, *(word for probe in probes for word in ("-D", probe))))


@pytest.mark.parametrize("command", BUILDS)
def test_values(perfsym, tmp_path, command):
    app = build(tmp_path, command, JOBS)
    assert hits(perfsym, app, "work count job->id job->inner.depth job->inner.cells[1][2] job->name:string "
                "job->tag:string c=job->tag[1]:u job->small job->flags job->other job->next->name:string "
                "job[0].tight.wide pair.right counter greeting:string calls low=count:u8") == [("work", {
                    "count": -3, "id": -1, "depth": 3, "cells": -6, "name": "one", "tag": "tag", "c": ord("a"),
                    "small": 5, "flags": 300, "other": 2, "name_1": "two", "wide": 123456789, "right": 9,
                    "counter": 41, "greeting": "hello", "calls": 5, "low": 253})]
    if command != "clang -O2":  # which drops the parameter from one copy
        assert hits(perfsym, app, "tally amount") == [("tally", {"amount": -3}), ("tally", {"amount": -7})]
    (_, parameters), = hits(perfsym, app, "work $params")
    assert list(parameters) == ["job", "count", "pair"] and parameters["count"] == -3


def test_inner_variable_hides_a_parameter(perfsym, tmp_path):
    app = build(tmp_path, "gcc -O0", JOBS)
    assert [values for _, values in hits(perfsym, app, "app.c:21 count i")] == [
        {"count": 100, "i": 0}, {"count": 101, "i": 1}]
    assert hits(perfsym, app, "work;*tally(-*") == [("work", {})]


@pytest.mark.parametrize("shared", [False, True], ids=["debug link", "dwz"])
def test_separate_debug_file(perfsym, tmp_path, shared):
    app = build(tmp_path, "gcc -O0", JOBS)
    if shared:
        run("cp", "app", "twin", cwd=tmp_path)
        run("dwz", "-m", tmp_path / "common", "app", "twin", cwd=tmp_path)
    run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=tmp_path)
    assert hits(perfsym, app, "work job->next->id") == [("work", {"id": 2})]


PASSES = """\
volatile int sum, rare = 3;
#define CHECK(x) do { sum++; if (__builtin_expect((x) == rare, 0)) { sum += 5; warn(); } sum++; } while (0)
#define SPIN(n) do { for (volatile int k = 0; k < (n); k++) sum++; } while (0)
__attribute__((noinline, cold)) void warn(void) { sum++; }
__attribute__((noinline)) int both(int a, int b) { return sum = a + b; }
static inline __attribute__((always_inline)) int twice(int x) { sum += x; return 2 * x; }
__attribute__((noinline)) void work(int n)
{
    sum = 1; sum = 2; sum = 3;                      // 6
    CHECK(n);                                       // 6
    SPIN(3);                                        // 6
    both(twice(n),                                  // 6
         both(n, 1));
    if (n & 1)                                      // 6
        sum += 7;                                   // 3
    else
        sum *= 3;                                   // 3
    for (int i = 0; i < n + rare; i++)
        both(i, twice(i));                          // 33
    switch (n) {
    case 0: sum ^= 1; sum++; break;                 // 1
    case 1: both(1, 2); both(3, 4); break;          // 1
    case 2: sum -= 9; break;                        // 1
    case 3: both(sum, 5); sum++; break;             // 1
    case 4: sum |= 64; break;                       // 1
    }
    if (n == 2)
        CHECK(n);                                   // 1
    both(n, n);                                     // 6
    sum++;                                          // 6
}
int main(void) { for (volatile int n = 0; n < 6; n++) work(n); }
"""


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "gcc -O3 -funroll-loops", "gcc -Os", "clang -O0"])
def test_one_pass_through_a_line_is_one_hit(perfsym, tmp_path, command):
    app = build(tmp_path, command, PASSES)
    wanted = {f"at{number}": int(line.split("//")[1]) for number, line in enumerate(PASSES.splitlines(), 1)
              if "//" in line}
    found = hits(perfsym, app, *(f"{event}=app.c:{event[2:]}" for event in wanted))
    assert collections.Counter(event for event, _ in found) == wanted


@pytest.mark.parametrize("command", ["gcc -O2", "clang -O2"])
def test_every_line_that_is_offered_is_accepted(perfsym, tmp_path, command):
    app = build(tmp_path, command, PASSES)
    lines = json.loads(perfsym("probe", "-x", app, "--json", "-L", "work"))[0]["relative_lines"]
    counts = collections.Counter(event for event, _ in hits(perfsym, app, *(f"work:{line}" for line in lines)))
    assert len(lines) > 12 and counts["work"] == counts["work_L2"] == counts["work_L3"] == 6


def test_line_without_an_instruction_where_branches_meet(perfsym, tmp_path):
    app = build(tmp_path, "gcc -O2", """volatile int sum;
        int main(int count)
        {
            int other = 0;
            if (sum) {
                sum = 2;
                other = 0;
            }
            return sum + other;
        }""")
    assert "may also be hit" in perfsym.run("probe", "-x", app, "-D", "main:5").stderr
    assert perfsym.run("probe", "-x", app, "-D", "main:4", "-D", "main:7").stderr == ""


def test_function_that_was_split_is_hit_once(perfsym, tmp_path):
    app = build(tmp_path, "gcc -O2", """
        #include <stdio.h>
        volatile int sum;
        static void report(int n)
        {
            if (__builtin_expect(n != 2, 1))
                return;
            for (int i = 0; i < n; i++)
                fprintf(stderr, "%d%d%d%d%d", sum, sum, sum, sum, sum), fprintf(stderr, "%d%d%d", sum, sum, sum);
        }
        int main(void) { for (volatile int n = 0; n < 4; n++) report(n), report(n + 1), report(n + 2); }""")
    assert "report.part" in run("nm", app)
    assert len(hits(perfsym, app, "report")) == 12


def test_classes_and_templates(perfsym, tmp_path):
    app = build(tmp_path, "g++ -O0", """
        namespace shop {
        struct Item { int price = 4; int weight = 1; };
        struct Cart : Item { int weight = 6; int add(const Item &item) { return item.price; }
                             int operator+(int n) { return n; } };
        template <typename T> T scale(T value) { return 2 * value; }
        }
        int main() { shop::Cart cart; return cart.add({ 9 }) + shop::scale(3) + shop::scale(5L) + (cart + 1) < 0; }
        """, "app.cc")
    for name in "add", "shop::Cart::add", r"Cart\:\:add", '"Cart::add"', "_ZN4shop4Cart3addERKNS_4ItemE":
        assert hits(perfsym, app, f"e={name} this->price this->weight other=item.price") == [
            ("e", {"price": 4, "weight": 6, "other": 9})]
    assert sorted(values["value"] for _, values in hits(perfsym, app, "shop::scale value")) == [3, 5]
    assert hits(perfsym, app, "scale<int> value", "plus=Cart::operator+ n") == [("scale", {"value": 3}),
                                                                                ("plus", {"n": 1})]
    run("strip", "--strip-debug", app)
    assert hits(perfsym, app, "Cart::add") == [("add", {})]


def test_rust(perfsym, tmp_path):
    app = build(tmp_path, "rustc --crate-name=app", """
        mod text {
            #[inline(never)]
            pub fn measure(word: &str, extra: i32) -> i32 {
                word.len() as i32 + extra
            }
        }
        fn main() { std::process::exit(text::measure("four", -4)) }""", "app.rs")
    assert hits(perfsym, app, "app::text::measure word.length extra") == [("measure", {"length": 4, "extra": -4})]


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2"])
def test_markers(perfsym, tmp_path, command):
    app = build(tmp_path, command, """
        #define _SDT_HAS_SEMAPHORES 1
        #include <sys/sdt.h>
        unsigned short shop_sold_semaphore __attribute__((section(".probes")));
        volatile signed char small = -2; long total = 70;
        int main(int count, char **words)
        {
            DTRACE_PROBE4(shop, sold, count, -5, small, total);
            DTRACE_PROBE4(shop, sold, count + 1, 6, small, total);
        }""")
    for name in "sdt_shop:sold", "%shop:sold", "%so*":
        assert hits(perfsym, app, name) == [("sold", {"arg1": 1, "arg2": -5, "arg3": -2, "arg4": 70}),
                                            ("sold", {"arg1": 2, "arg2": 6, "arg3": -2, "arg4": 70})]
    section = next(line for line in run("readelf", "-SW", app).splitlines() if " .probes " in line)
    semaphore = int(section.split("PROGBITS")[1].split()[1], 16)
    definition = perfsym("probe", "-x", app, "-D", "%sold")
    assert definition.startswith("p:sdt_shop/sold ") and f"({semaphore:#x}) " in definition
