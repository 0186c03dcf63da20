"""`report`: call graphs, in each layout and against a plain model."""
import json
import random
from collections import defaultdict

import pytest

from support.toyprogram import Toy


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path, app=["start", "main", "parse", "emit", "copy"])
    toy.sample("start main parse copy", 9)
    toy.sample("start main emit copy", 5)
    toy.sample("start main parse", 4)
    toy.sample("start main copy", 2)
    toy.write()


def graph_of(perfsym, symbol, *flags):
    """The lines under one row, without the spaces at their ends."""
    lines = perfsym("report", "-q", "-S", symbol, *flags).rstrip().splitlines()
    return "".join(line.rstrip() + "\n" for line in lines[1:])


def test_graph(perfsym, toy):
    assert graph_of(perfsym, "main") == """\
            |
            ---main
               |
               |--65.00%--parse
               |          |
               |           --45.00%--copy
               |
               |--25.00%--emit
               |          copy
               |
                --10.00%--copy
"""


def test_a_rows_own_samples_keep_their_whole_stack(perfsym, toy):
    assert graph_of(perfsym, "parse") == """\
            |
            |--45.00%--parse
            |          copy
            |
             --20.00%--start
                       main
                       parse
"""


def test_fractal_with_a_threshold(perfsym, toy):
    assert graph_of(perfsym, "copy", "--no-children", "-g", "fractal,20") == """\
            |
            ---copy
               |
               |--56.25%--parse
               |          main
               |          start
               |
               |--31.25%--emit
               |          main
               |          start
                --12.50%--[...]
"""


def test_flat(perfsym, toy):
    assert graph_of(perfsym, "copy", "--no-children", "-g", "flat,25").split("\n") == [
        " " * 11 + "45.00%", *(" " * 16 + name for name in ["copy", "parse", "main", "start"]), "",
        " " * 11 + "25.00%", *(" " * 16 + name for name in ["copy", "emit", "main", "start"]), ""]


@pytest.mark.parametrize("flags, expected", [
    ("-g folded", "45.00% copy;parse;main;start|25.00% copy;emit;main;start|10.00% copy;main;start"),
    ("-g folded,0,1,caller,count", "9 start;main;parse;copy"),
    ("-G --call-graph=folded,period,30", "900 start;main;parse;copy"),
    ("-g folded --percent-limit 30 -t /", "45.00% copy/parse/main/start"),
])
def test_folded(perfsym, toy, flags, expected):
    assert graph_of(perfsym, "copy", "--no-children", *flags.split()).splitlines() == expected.split("|")


def test_the_symbol_is_not_repeated_under_a_leading_symbol_column(perfsym, toy):
    assert graph_of(perfsym, "parse", "--no-children", "-s", "sym").split() == ["|", "---main", "start"]
    assert graph_of(perfsym, "parse", "--no-children", "-s", "sym", "-G").split() == [
        "|", "---start", "main", "parse"]


def test_callers_come_before_callees_of_equal_weight(perfsym, toy):
    rows = json.loads(perfsym("report", "--json"))["events"][0]["rows"]
    assert [row["symbol"] for row in rows[:2]] == ["start", "main"]
    rows = json.loads(perfsym("report", "--json", "-g", "callee"))["events"][0]["rows"]
    assert [row["symbol"] for row in rows[:2]] == ["start", "main"]


def test_deep_recursion(perfsym, tmp_path):
    """The rules of a graph stay right past 32 levels of forks."""
    toy = Toy(tmp_path, app=["down", "side"])
    toy.sample(["down"] * 5000, 100)
    for depth in range(1, 41):
        toy.sample(["down"] * depth + ["side"])
    toy.write()
    lines = perfsym("report", "-q", "-S", "down", "-g", "graph,0,count").splitlines()
    assert lines[0].split()[:2] == ["100.00%", "71.43%"]
    assert " " * 15 + "|          " * 39 + "|--100--down" in lines
    assert sum(line.endswith("down") for line in lines[1:]) == 5000


def model_tree(chains, least):
    """`chains` are (names, period)."""
    by_first = defaultdict(list)
    for names, period in chains:
        if names:
            by_first[names[0]].append((names[1:], period))
    nodes = []
    for name, rest in by_first.items():
        frames, period = [name], sum(period for _, period in rest)
        while len({names[:1] for names, _ in rest}) == 1 and rest[0][0]:
            frames.append(rest[0][0][0])
            rest = [(names[1:], period) for names, period in rest]
        if period >= least:
            nodes.append((frames, len(rest), period, model_tree(rest, least)))
    return sorted(nodes, key=lambda node: (-node[2], node[0]))


def tree(nodes):
    return [([frame["symbol"] for frame in node["frames"]], node["samples"], node["period"], tree(node["graph"]))
            for node in nodes]


def random_samples(folder, seed, count):
    """Stacks with much recursion and shared beginnings. Some samples' own address is not their leaf."""
    chance, names = random.Random(seed), list("abcdefg")
    toy, samples, stack = Toy(folder, app=names), [], ()
    toy.process(20, "tool")
    for _ in range(count):
        stack = stack[:chance.randrange(12)] + tuple(chance.choices(names, k=chance.randint(1, 3)))
        own = chance.choice(names) if chance.random() < 0.1 else stack[-1]
        pid, period = chance.choice([10, 10, 20]), chance.randint(1, 5)
        toy.sample(stack, own=own, pid=pid, period=period)
        samples.append(({10: "app", 20: "tool"}[pid], stack, own, period))
    toy.write()
    return samples


@pytest.mark.parametrize("children", [True, False])
@pytest.mark.parametrize("order", ["caller", "callee"])
@pytest.mark.parametrize("seed, threshold", [(1, 0), (2, 1), (3, 5)])
def test_rows_and_graphs_agree_with_the_model(perfsym, tmp_path, children, order, seed, threshold):
    samples = random_samples(tmp_path, seed, 400)
    chains, own_period = defaultdict(list), defaultdict(int)
    for comm, stack, own, period in samples:
        chain = stack if order == "caller" else stack[::-1]
        own_period[comm, own] += period
        chains[comm, own].append((chain, period))
        for name in set(chain) - {own} if children else ():
            chains[comm, name].append((chain[chain.index(name):], period))
    least = int(sum(own_period.values()) * (threshold / 100))

    flags = ["--json", "-g", f"graph,{threshold},{order}", "--children" if children else "--no-children"]
    rows = json.loads(perfsym("report", *flags))["events"][0]["rows"]
    assert sorted((row["comm"], row["symbol"]) for row in rows) == sorted(chains)
    for row in rows:
        key = row["comm"], row["symbol"]
        assert row["self"]["period"] == own_period[key]
        assert row.get("children", row["self"])["period"] == sum(period for _, period in chains[key])
        assert tree(row.get("graph", [])) == model_tree(chains[key], least)


def test_the_same_bytes_for_any_number_of_jobs(perfsym, tmp_path):
    random_samples(tmp_path, 4, 20000)
    for flags in ("", "-g fractal,10,callee", "-s srcline,pid -H", "-g folded,0.01,address", "--json"):
        assert len({perfsym("report", "--jobs", jobs, *flags.split()) for jobs in (1, 2, 8)}) == 1
