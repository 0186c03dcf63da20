"""`report`'s --fields, -w, parents and filters of symbols, as perf 7.2 has them."""
import pytest

from support.toyprogram import Toy


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path, app=["main", "parse", "parse_line", "emit", "copy"])
    toy.sample("main parse parse_line copy", 5)
    toy.sample("main emit", 3, period=500)
    toy.sample(["main", toy.address("parse") + 4], 2)
    toy.write()


def lines(perfsym, *flags):
    text = perfsym("report", "-g", "none", *flags)
    return [line for line in text[text.index("Event count"):].splitlines()[2:] if line.strip("#")]


def rows(perfsym, *flags):
    return [" ".join(line.split()) for line in lines(perfsym, *flags) if not line.startswith("#")]


def test_fields_choose_the_columns_and_their_order(perfsym, toy):
    assert lines(perfsym, "-F", "sample,sym,overhead", "--no-children") == [
        "#      Samples  Symbol     Overhead", "# ............  .........  ........",
        "             5  [.] copy     22.73%", "             3  [.] emit     68.18%",
        "             2  [.] parse     9.09%"]


def test_with_fields_the_keys_of_sort_give_the_order(perfsym, toy):
    assert rows(perfsym, "-s", "sym", "-F", "period,sym") == [
        "500 [.] copy", "1500 [.] emit", "0 [.] main", "200 [.] parse", "0 [.] parse_line"]


def test_overhead_as_a_key_shows_only_self(perfsym, toy):
    assert lines(perfsym, "-s", "overhead,sym")[0].split() == ["#", "Self", "Symbol"]
    assert rows(perfsym, "-s", "overhead,sym")[:2] == ["68.18% [.] emit", "22.73% [.] copy"]


def test_a_measure_as_a_key_adds_its_column(perfsym, toy):
    assert rows(perfsym, "-s", "sample,sym")[:2] == ["100.00% 0.00% 0 [.] main", "68.18% 68.18% 3 [.] emit"]
    assert rows(perfsym, "-s", "sym", "-F", "+period") == rows(perfsym, "-s", "sym", "--show-total-period")


def test_widths(perfsym, toy):
    assert lines(perfsym, "-s", "sym,comm", "--no-children", "-w", "10,6")[::2][:2] == [
        "#   Overhead  Symbol  Command", "      68.18%  [.] em  app    "]


def test_parent(perfsym, toy):
    assert rows(perfsym, "-s", "parent", "--no-children") == ["100.00% [other]"]
    assert rows(perfsym, "-s", "sym", "-p", "^parse", "--no-children") == [
        "68.18% [.] emit [other]", "22.73% [.] copy parse_line", "9.09% [.] parse parse"]
    assert rows(perfsym, "-s", "parent", "-p", "^parse", "-x") == ["31.82% 31.82% parse"]


def test_offsets(perfsym, toy):
    assert rows(perfsym, "-s", "symoff", "--no-children")[1:] == ["22.73% [.] copy+0x8", "9.09% [.] parse+0xc"]


def test_symbol_filter(perfsym, toy):
    assert rows(perfsym, "-s", "sym", "rse") == rows(perfsym, "-s", "sym", "--symbol-filter=rse") == [
        "31.82% 9.09% [.] parse", "22.73% 0.00% [.] parse_line"]


def test_ignore_callees(perfsym, toy):
    assert rows(perfsym, "-s", "sym", "--no-children", "--ignore-callees=^parse") == [
        "68.18% [.] emit", "31.82% [.] parse"]


def test_cpu_utilization(perfsym, tmp_path):
    toy = Toy(tmp_path, app=["main"])
    toy.sample("main", 3)
    toy.recording.sample(10, 0xffffffff81000000, mode="kernel", period=100)
    toy.write()
    assert rows(perfsym, "-s", "comm", "--no-children", "--show-cpu-utilization") == ["100.00% 25.00% 75.00% app"]


def test_max_stack_keeps_the_frames_that_come_first(perfsym, toy):
    def chains(order):
        text = perfsym("report", "-q", "--no-children", "-g", f"folded,{order},count", "-S", "copy", "--max-stack", 2)
        return text.splitlines()[1]
    assert (chains("caller"), chains("callee")) == ("5 main;parse", "5 copy;parse_line")


@pytest.mark.parametrize("flags", [["-w", "x"], ["-p", "("], ["-F", "sym", "-H"], ["a", "b"], ["--disable-order"]])
def test_refusals(perfsym, toy, flags):
    assert "--help" in perfsym.run("report", *flags, status=2).stderr
