"""`flamegraph`, and the page of `diff`: in headless Chromium, with real clicks and keys."""
import json
import os
import re
from xml.etree import ElementTree

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support.browser import Page, start_browser
from support.perfdata import KERNEL, USER
from support.stacks import HOSTILE, InlinedProgram, Program, record, record_hostile, recording

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture
def show(browser, perfsym, tmp_path):
    def run(*arguments):
        perfsym(*arguments or ["flamegraph"])
        return Page(browser, (tmp_path / "flamegraph.html").as_uri())
    yield run
    assert browser.get_log("browser") == []


@pytest.fixture
def app(tmp_path):
    program = Program(tmp_path / "app", ["main", "run", "parse", "lex", "idle"])
    rec = recording("cpu-clock", "faults")
    program.start(rec)
    rec.fork(10, 10, tid=11)
    program.sample(rec, {"main run run": 4, "main run lex": 2, "main parse lex": 2, "main parse": 1})
    program.sample(rec, {"main idle": 1}, tid=11)
    program.sample(rec, {"main parse": 3}, event=rec.events[1])
    rec.write(tmp_path / "perf.data")
    return program


def test_zoom_by_click(show, app):
    page = show()
    assert page.text("#summary") == "10 samples · 10.0 µs"
    assert [page.hover(3, fraction)[0] for fraction in (0.58, 0.62, 0.92)] == ["run", "parse", "idle"]
    assert page.hover(4, 0.85) == [""] and page.colour(4, 0.85)[3] == 0
    assert page.hover(3, 0.7) == [
        "parse", "Total", "3.00 µs · 30.00% · 3 samples", "Self", "1.00 µs · 10.00%", "Object", "app · User"]
    page.click(3, 0.7)
    assert page.hover(3, 0.02)[0] == "parse" and page.hover(4, 0.6)[0] == "lex"
    assert page.colour(4, 0.6)[3] == 255 and page.colour(4, 0.7)[3] == 0
    page.find("#reset").click()
    page.settle()
    assert page.hover(3, 0.02)[0] == "run"


def test_search_counts_a_stack_once(show, app):
    page = show()
    plain = page.colour(4, 0.5)
    page.press("/", "run")
    assert page.text("#matched") == "Matched 60.00%" and [row[2] for row in page.table()] == ["run"]
    page.press(Keys.ESCAPE, "/", "^(LEX|idle)$", Keys.ENTER)
    assert page.text("#matched") == "Matched 50.00%"
    assert plain != page.colour(4, 0.5) == page.colour(3, 0.95) != page.colour(3, 0.5)
    page.click(3, 0.7)
    assert page.text("#matched") == "Matched 50.00% (66.67% of the zoom)"
    page.press("/", "((")
    assert page.text("#matched").startswith("Bad pattern")
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    assert page.text("#matched") == "" and page.colour(4, 0.5) == plain


def test_bottom_up(show, app):
    page = show()
    page.find("#bottom-up").click()
    page.settle()
    leaves = [page.hover(1, fraction) for fraction in (0.2, 0.6, 0.85, 0.95)]
    assert sorted((lines[0], lines[2].split(" · ")[1]) for lines in leaves) == [
        ("idle", "10.00%"), ("lex", "40.00%"), ("parse", "10.00%"), ("run", "40.00%")]
    start = 0 if leaves[0][0] == "lex" else 0.4
    assert {page.hover(2, start + fraction)[0] for fraction in (0.1, 0.3)} == {"run", "parse"}
    page.press("b")
    assert page.hover(1, 0.5)[0] == "app"


def test_table(show, app):
    page = show()
    assert page.table()[0] == ["4.00 µs 40.00%", "6.00 µs 60.00%", "run", "app"]
    for column, order in [(2, "main run lex parse idle"), (2, "idle parse lex run main"),
                          (3, "idle lex main parse run")]:
        page.find(f"#functions th:nth-child({column}) button").click()
        assert [row[2] for row in page.table()] == order.split()
    page.find("#functions tbody tr:nth-child(2)").click()
    assert page.text("#matched") == "Matched 40.00%"
    page.press("f")
    assert not page.find("#functions").is_displayed()


def test_choice_of_event_and_thread(show, app):
    page = show()
    assert [option.text for option in Select(page.find("#thread")).options] == [
        "All threads", "app (2 threads) · 100.00%", "app 10/10 · 90.00%", "app 10/11 · 10.00%"]
    page.choose("#thread", "app 10/11")
    assert page.hover(3, 0.1)[0] == "idle" and [row[2] for row in page.table()] == ["idle", "main"]
    page.choose("#event", "faults")
    assert page.text("#summary") == "3 samples · 3.00 k" and page.hover(3, 0.1)[0] == "parse"


def test_keyboard(show, app):
    page = show()
    assert page.press(Keys.DOWN * 3) == "run · 60.00%"
    assert page.press(Keys.DOWN, Keys.RIGHT, Keys.RIGHT, Keys.RIGHT) == "lex · 20.00%"
    assert page.press(Keys.UP) == "parse · 30.00%" and page.text("#tooltip").startswith("parse")
    assert page.press(Keys.ENTER, Keys.LEFT) == "parse · 30.00%" and page.colour(4, 0.1)[3] == 255
    assert page.press(Keys.BACKSPACE) == "Zoomed to main · 100.00%"
    assert page.press(Keys.ESCAPE) == ""
    page.press("?")
    assert "Zoom out one level" in page.text("#help")


def test_kinds_have_the_legends_colours_in_both_themes(show, tmp_path):
    program, rec = InlinedProgram(tmp_path), recording()
    rec.kernel_mmap(0xffffffff81000000, 0x1000)
    rec.kernel_mmap(0xffffffffa0000000, 0x1000, "/lib/modules/6.1.0-test/ext4.ko")
    rec.ksymbol(0xffffffffc0000000, 0x100, "bpf_prog_filter")
    program.start(rec)
    rec.mmap(10, 0x7000000, 0x1000, "//anon")
    chain = [KERNEL, 0xffffffffc0000010, 0xffffffffa0000010, 0xffffffff81000010,
             USER, program.address("spot"), 0x7000010, program.address("call")]
    rec.sample(10, chain[1], chain)
    rec.write(tmp_path / "perf.data")
    page = show("flamegraph", "--max-stack", 6)
    rows = {"Truncated": 2, "JIT": 4, "User": 5, "Inlined": 6, "Kernel": 7, "Module": 8, "BPF": 9}
    assert [os.path.basename(line) for line in page.hover(6, 0.5)[-6:]] == [
        "Object", "inlined · Inlined", "Source", "inlined.c:2", "Inlined at", "inlined.c:5"]
    assert "No name" in page.hover(8, 0.5) and page.hover(2, 0.5)[0] == "[truncated]"

    backgrounds = set()
    for _ in range(2):
        swatches = page.browser.execute_script("""
            return [...document.querySelectorAll("#legend .swatch")]
                .map(swatch => [swatch.nextSibling.data, getComputedStyle(swatch).backgroundColor]);""")
        legend = {title: [*map(int, re.findall(r"\d+", colour))] for title, colour in swatches}
        for kind, row in rows.items():
            drawn = page.colour(row, 0.9)
            assert min(legend, key=lambda k: sum((a - b)**2 for a, b in zip(legend[k], drawn))) == kind
        backgrounds.add(page.find("body").value_of_css_property("background-color"))
        page.press("t")
    assert len(backgrounds) == 2


def test_hostile_names_stay_text(show, tmp_path):
    record_hostile(tmp_path)
    page = show("flamegraph", "--title", "</title><b>")
    assert {row[2] for row in page.table()} == {"main", *HOSTILE.values()}
    assert {page.hover(3, (i + 0.5) / len(HOSTILE))[0] for i in range(len(HOSTILE))} == set(HOSTILE.values())
    assert page.browser.title == "</title><b> – perfsym" and page.table()[0][3] == r"a<b>&\x1b"
    assert page.browser.execute_script("return [document.scripts.length, document.images.length]") == [2, 0]


def test_long_names_keep_their_telling_part(show, app):
    names = ["a::b<c::d<int>, e>::operator< <f>(g::h const&) const", "<a::B as c::D>::run", "x < y"]
    script = "return arguments[0].map(name => abbreviations(name).slice(1))"
    assert show().browser.execute_script(script, names) == [
        ["a::b<…>::operator< <…>(g::h const&) const", "…b<…>::operator< <…>(g::h const&) const",
         "…operator< <…>(g::h const&) const"], ["<…>::run", "…run"], []]


def test_the_page_refers_to_nothing_else(perfsym, app):
    page = perfsym("flamegraph", "-o", "-")
    assert "default-src 'none'" in page
    assert not re.search(r"https?:|\bsrc=|href=\"(?!data:)|url\(|@import", page)


def test_no_samples(show, app):
    page = show("flamegraph", "--comms", "nobody")
    page.press(Keys.DOWN, Keys.ENTER, "b", "/", "x")
    assert page.text("#empty") == "No samples."


def test_a_large_tree_is_built_only_where_it_shows(show, tmp_path):
    names = [f"f{i}" for i in range(2000)]
    stacks = {(names[i % 5], name, *names[:100]): 1 for i, name in enumerate(names)}
    record(tmp_path / "perf.data", Program(tmp_path / "app", names), stacks)
    page = show()
    assert page.browser.execute_script("""
        const count = node => (node.children || []).reduce((sum, child) => sum + count(child), 1);
        return count(app.graph.tree.root);""") < 2100  # of 202,007
    shown = len(page.table())
    page.find("#functions tbody tr:last-child").send_keys(Keys.SHIFT)
    page.wait(lambda: shown < len(page.table()) < 2000)
    page.click(2, 0.1)
    assert page.hover(10, 0.5)[0] == "f6"
    assert page.press(Keys.DOWN * 30).startswith("f36 ") and page.find("#graph").get_property("scrollTop") > 0


def test_differential_page(show, tmp_path):
    names = ["main", "steady", "hot", "dropped"]
    record(tmp_path / "perf.data.old", Program(tmp_path / "app-1", names),
           {"main steady": 60, "main hot": 40, "main dropped": 20})
    record(tmp_path / "perf.data", Program(tmp_path / "app-2", names[::-1]),
           {"main steady": 60, "main hot": 120})
    page = show("diff", "-o", "flamegraph.html")
    assert page.text("h1") == "perf.data.old → perf.data" and page.text("#summary").endswith("+50.0%")
    assert page.table()[0] == [
        "+80.0 µs +200.0%", "40.0 µs 33.33%", "120 µs 66.67%", "+80.0 µs +200.0%", "hot", "app-2"]

    def tint(fraction):
        red, _, blue, _ = page.colour(2, fraction)
        return "red" if red > blue + 15 else "blue" if blue > red + 15 else "grey"
    assert [tint(fraction) for fraction in (0.3, 0.7, 0.97)] == ["red", "grey", "blue"]
    assert page.hover(2, 0.7)[:7] == ["steady", "Old", "60.0 µs · 50.00% · 60 samples",
                                      "New", "60.0 µs · 33.33% · 60 samples", "Change", "0 · same"]
    page.choose("#colour", "by share")
    assert [tint(fraction) for fraction in (0.3, 0.7)] == ["red", "grey"]
    page.choose("#width", "old")
    assert page.hover(2, 0.3)[0] == "steady"


@pytest.mark.parametrize("scale, by_weight, by_share", [(1, "grey grey", "grey grey"), (100, "red grey", "red blue")])
def test_the_differential_page_greys_out_noise(show, perfsym, tmp_path, scale, by_weight, by_share):
    program = Program(tmp_path / "app", ["main", "steady", "hot", "narrow"])
    record(tmp_path / "perf.data.old", program,
           {"main steady": 6 * scale, "main hot": 4 * scale, **({"main narrow": 1} if scale > 1 else {})})
    record(tmp_path / "perf.data", program, {"main steady": 6 * scale, "main hot": 12 * scale})
    page = show("diff", "-o", "flamegraph.html")

    def tints():
        colours = [page.colour(2, fraction) for fraction in (0.3, 0.8)]
        return " ".join("red" if r > b + 15 else "blue" if b > r + 15 else "grey" for r, _, b, _ in colours)
    assert tints() == by_weight and ("within noise" in page.hover(2, 0.3)[6]) == (scale == 1)
    page.choose("#colour", "by share")
    assert tints() == by_share
    hot = json.loads(perfsym("diff", "--json"))["events"][0]["functions"][0]
    sides = ({"samples": count * scale, "period": 1} for count in (4, 12))
    assert page.script("return chanceOfChange(...arguments)", *sides) == pytest.approx(hot["p_value"], 0.01, 0)


def svg_boxes(path):
    """x, y and width, by tooltip."""
    root = ElementTree.parse(path).getroot()
    assert {node.tag[len(SVG):] for node in root.iter()} <= {"svg", "g", "title", "rect", "text", "tspan"}
    return {g[0].text: [float(g[1].get(key)) for key in ("x", "y", "width")] for g in root.iter(f"{SVG}g")}


def test_svg(perfsym, app, tmp_path):
    assert "--event can choose: faults" in perfsym.run("flamegraph", "-o", "x.svg").stderr
    boxes = svg_boxes(tmp_path / "x.svg")
    x, y, width = boxes["all (10 samples, 100.00%)"]
    assert boxes["parse (app, 3 samples, 30.00%)"] == [x + 118, y - 3 * 17, 353] and width == 1179
    assert boxes["run (app, 4 samples, 40.00%)"] == [x + 708, y - 4 * 17, 471]
    perfsym("flamegraph", "-o", "x.SVG", "--comms", "nobody")
    assert svg_boxes(tmp_path / "x.SVG") == {}

    record_hostile(tmp_path)
    perfsym("flamegraph", "-o", "x.svg", "--title", "</text>&")
    titles = {rf"{name} (a<b>&\x1b, 1 sample, 10.00%)" for name in HOSTILE.values()}
    assert titles < set(svg_boxes(tmp_path / "x.svg"))


def test_self_goes_to_the_real_function(show, tmp_path):
    record(tmp_path / "perf.data", InlinedProgram(tmp_path), {"call spot": 3, "call": 1})
    page = show()
    assert {row[3]: (row[0].split()[-1], row[2].split()[-1]) for row in page.table()} == {
        "outer": ("75.00%", "0.00%"), "main": ("25.00%", "25.00%"), "inner (inlined)": ("0.00%", "75.00%")}
    page.press("b")
    assert page.hover(1, 0.5)[0] == "outer"


def test_svg_of_very_deep_stacks_stays_small(perfsym, tmp_path):
    names = [f"f{i}" for i in range(300)]
    record(tmp_path / "perf.data", Program(tmp_path / "app", ["main", "deeper", "leaf", *names]),
           {("main", name, *["deeper"] * 500, "leaf"): 1 for name in names})
    perfsym("flamegraph", "-o", "x.svg")
    assert (tmp_path / "x.svg").stat().st_size < 1.5e6
    boxes = {title.split(" (")[0]: place for title, place in svg_boxes(tmp_path / "x.svg").items()}
    [left_out] = [int(name[1:].split()[0]) for name in boxes if name.startswith("[")]
    assert boxes.keys() >= set(names) and boxes["main"][1] - boxes["leaf"][1] == 17 * (502 - left_out + 1)
