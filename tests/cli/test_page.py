"""The page's timeline, function view, history, search, copying and narrow layouts."""
import random
from collections import Counter

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support.browser import ROW, Page, start_browser
from support.jitdump import JitDump
from support.perfdata import USER, Recording
from support.stacks import InlinedProgram, Program, record, recording

MS, START = 10**6, 5000 * 10**6


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture
def show(browser, perfsym, tmp_path):
    def run(*arguments, view="", **size):
        perfsym(*arguments or ["flamegraph"])
        return Page(browser, (tmp_path / "flamegraph.html").as_uri() + view, **size)
    yield run
    assert browser.get_log("browser") == []


@pytest.fixture
def second(tmp_path):
    """Thread 10 is always busy, from 600 to 800 ms in `spike`. Thread 11 works for 500 ms, and then sleeps."""
    program = Program(tmp_path / "app", ["main", "steady", "spike", "work", "nap", "sort"])
    rec = recording("cpu-clock", dict(name="offcpu-time", type=1, config=2))
    program.start(rec)
    rec.fork(10, 10, tid=11)
    for ms in range(1000):
        at = dict(time=START + ms * MS, period=MS)
        program.sample(rec, {"main spike sort" if 600 <= ms < 800 else "main steady": 1}, **at)
        if ms < 500:
            program.sample(rec, {"main work sort" if ms % 5 == 0 else "main work": 1}, tid=11, **at)
        elif ms == 500:
            program.sample(rec, {"main nap": 1}, tid=11, event=rec.events[1], time=at["time"], period=500 * MS)
    rec.write(tmp_path / "perf.data")


def test_dragging_a_range_narrows_the_graph_and_the_table(show, second):
    page = show()
    assert page.text("#summary") == "1,500 samples · 1.50 s" and page.hover(3, 0.1)[0] == "steady"
    page.drag(0.75, 0.65)
    assert page.names() == ["sort", "main", "spike"] and page.hover(3, 0.1)[0] == "spike"
    assert abs(int(page.text("#summary").split()[0]) - 100) <= 2
    page.drag(0.75, 0.9)  # by its end
    assert page.names()[:2] == ["sort", "steady"] and abs(int(page.text("#summary").split()[0]) - 250) <= 2
    page.push("#clear-range")
    assert page.text("#summary").startswith("1,500 ")


def test_a_spike_shows_in_a_thread_that_is_always_busy(show, second):
    page = show()
    assert page.colour_of_moment(1, 0.3) == page.colour_of_moment(1, 0.9) != page.colour_of_moment(1, 0.7)
    page.mouse_at(*page.moment(1, 0.7)).perform()
    lines = page.text("#tooltip").split("\n")
    assert lines[0].startswith("app 10/10 at 0.") and lines[-4:] == ["sort", "spike", "main", "app"]
    page.press("/", "steady")
    matched = page.colour(3, 0.1)[:3]
    assert page.colour_of_moment(1, 0.3)[:3] == matched != page.colour_of_moment(1, 0.7)[:3]


def test_one_click_compares_a_range_with_the_rest(show, second):
    page = show(view="#range=0.6,0.8&thread=t0")
    page.push("#compare")
    assert page.text("#summary") == "200 ms → 200 ms · same"
    assert {row[-2]: row[0] for row in page.table()}.items() >= {
        "sort": "+200 ms new", "steady": "−200 ms gone"}.items()
    red, _, blue, _ = page.colour(3, 0.5)
    assert page.hover(3, 0.5)[:3] == ["spike", "Rest", "0 · 0.00% · 0 samples"] and red > blue + 50
    page.choose("#width", "rest")
    assert page.hover(3, 0.5)[0] == "steady"


def test_over_four_million_samples_are_thinned(show, tmp_path):
    """`steady` has a sample in each of 2,000 ms. `spike` has the rest, all at 1.5 s."""
    program = Program(tmp_path / "app", ["main", "steady", "spike"])
    rec = Recording()
    rec.event(fields="ip tid time", period=MS)
    program.start(rec)
    for ms in range(2000):
        rec.sample(10, program.address("steady"), time=START + ms * MS)
        if ms == 1500:
            rec.sample(10, program.address("spike"), time=START + ms * MS)
            rec.round()
            rec.records[-2:] = [(rec.records[-2] * 1000 + rec.records[-1]) * 4000]
    rec.write(tmp_path / "perf.data")
    page = show()
    (tmp_path / "perf.data").unlink()
    assert page.text("#summary").startswith("4,002,000 samples")
    assert page.script("return app.profile.events[0].cells.step.length") <= 1001
    page.drag(0.1, 0.6)
    about, count = page.text("#summary").split()[:2]
    assert about == "about" and abs(int(count.replace(",", "")) - 1000) <= 10 and page.names() == ["steady"]


def test_a_wait_lasts_as_long_as_it_took(show, second):
    page = show()
    awake, asleep, later = (page.colour_of_moment(2, at, waiting=True) for at in (0.3, 0.6, 0.95))
    assert awake != asleep == later
    page.mouse_at(*page.moment(2, 0.9, waiting=True)).click().perform()
    assert page.chosen("#event") == "offcpu-time" and page.chosen("#thread").startswith("app 10/11")
    assert page.text("#summary") == "1 sample · 500 ms" and page.hover(3, 0.5)[0] == "nap"
    assert show(view="#event=offcpu-time&range=0.4,0.6").text("#summary") == "1 sample · 100 ms"


def test_the_timeline_by_keys_and_zoomed(show, second):
    page = show()
    page.find("#lanes").send_keys(Keys.RIGHT * 7)
    page.press_with(Keys.SHIFT, Keys.RIGHT)
    assert page.text("#range").endswith("(125 ms)") and page.names() == ["sort", "main", "spike"]
    page.press("z")
    page.drag(0.2, 0.6)
    assert page.text("#range").startswith("0.62") and page.names() == ["sort", "main", "spike"]
    page.press(Keys.ESCAPE)
    assert page.text("#summary").startswith("1,500 ") and not page.find("#zoom-time").is_enabled()


def test_any_range_adds_up_as_its_samples_do(show, tmp_path):
    rng, names = random.Random(1), ["a", "b", "c", "d"]
    program, rec, samples = Program(tmp_path / "app", names), recording("cycles"), []
    program.start(rec)
    for ms in sorted([0, *(rng.randrange(3000) for _ in range(3000)), 3000]):
        stack, period = tuple(rng.choices(names, k=rng.randint(1, 4))), rng.choice([7, 7, 7, 1000, 2**40])
        program.sample(rec, {stack: 1}, time=START + ms * MS, period=period)
        samples.append((ms, stack, period))
    rec.write(tmp_path / "perf.data")
    page = show()
    for _ in range(5):
        start, end = sorted(rng.sample(range(3000), 2))
        page.browser.get(f"{page.browser.current_url.split('#')[0]}#range={start / 1000},{end / 1000}")
        page.wait(lambda: page.text("#range").startswith(f"{start / 1000:.3f}"))
        selfs, totals = Counter(), Counter()
        for _, stack, period in (sample for sample in samples if start <= sample[0] < end):
            selfs[stack[-1]] += period
            totals.update(dict.fromkeys(stack, period))
        assert page.script("return Object.fromEntries(app.functions.map(f => [f.label.name, [f.self, f.total]]))") == {
            name: [selfs[name], totals[name]] for name in totals}


def test_a_recording_without_times_has_no_timeline(show, tmp_path):
    event = dict(name="cpu-clock", fields="ip tid period callchain")
    record(tmp_path / "perf.data", Program(tmp_path / "app", ["main"]), {"main": 3}, event)
    page = show(view="#range=0,1")
    assert not page.find("#timeline").is_displayed() and page.text("#summary").startswith("3 samples")


def shown(page):
    page.settle()
    return [page.chosen("#event"), page.chosen("#thread"), page.find("#search").get_property("value"),
            page.text("#summary"), page.text("#range"), page.text("#matched"), page.table(), page.hover(3, 0.95)]


def test_back_forward_reload_and_a_link_show_the_same(show, second):
    page = show()
    states = [shown(page)]
    for action in (lambda: page.drag(0.3, 0.7), lambda: page.click(3, 0.1), lambda: page.choose("#thread", "app 10/11"),
                   lambda: page.find("#search").send_keys("sort"), lambda: page.push("#bottom-up"),
                   lambda: page.choose("#event", "offcpu")):
        action()
        states.append(shown(page))
        assert states[-1] != states[-2]
    for go, expected in [(page.browser.back, states[-2::-1]), (page.browser.forward, states[1:-1])]:
        for state in expected:
            go()
            assert shown(page) == state
    page.browser.refresh()
    assert shown(page) == states[-2]
    link = page.browser.current_url
    page.browser.get("about:blank")
    page.browser.back()
    assert shown(page) == states[-2] == shown(Page(page.browser, link))


def test_an_address_that_names_nothing_shows_everything(show, second):
    view = "#event=x&thread=t9&range=7,a&zoom=99.-1&view=function&function=1e9&mark=-1&sort=y&width=z&compare=1"
    assert shown(show(view=view)) == shown(show())


def test_function_view_adds_up_callers_and_callees(show, tmp_path):
    record(tmp_path / "perf.data", Program(tmp_path / "app", ["main", "a", "b", "f", "g", "h"]),
           {"main a f g": 4, "main b f g": 2, "main b f f h": 1, "main b f": 1, "main g": 2})
    page = show()
    page.hover(4, 0.1)
    page.press("v")
    assert page.hover(0, 0.5)[:3] == ["f", "Total", "8.00 µs · 80.00% · 8 samples"]
    assert page.hover(1, 0.5)[::2][:2] == ["g", "6.00 µs · 60.00% · 6 samples"]
    assert [page.hover(1, at, "#callers")[::2][:2] for at in (0.2, 0.8)] == [
        [name, "4.00 µs · 40.00% · 4 samples"] for name in "ab"]
    page.click(1, 0.8, "#callers")
    assert page.hover(1, 0.1, "#callers")[0] == "b" and page.press(Keys.UP).startswith("main")
    page.push("#functions tbody tr")
    assert page.hover(0, 0.5)[0] == "g" and page.hover(1, 0.9, "#callers")[0] == "main"


def test_source_lines_come_only_with_their_flag(show, perfsym, tmp_path):
    record(tmp_path / "perf.data", InlinedProgram(tmp_path), {"call spot": 3, "call": 1})
    assert "call_: nop" not in perfsym("flamegraph", "-o", "-")
    page = show()
    page.hover(2, 0.5)
    page.press("v")
    assert page.table("#lines")[1:] == [["25.00%", "100.00%", "8", ""]] and "--sources" in page.text("#lines p")

    (tmp_path / "moved").mkdir()
    (tmp_path / "inlined.c").unlink()
    (tmp_path / "moved/inlined.c").write_text(
        InlinedProgram.SOURCE.replace("    outer();", "\touter(); // </script>") + "\n" * 9 + "far away\n")
    page = show("flamegraph", "--sources", "--source-dir", "moved", "perf.data", "perf.data")
    page.hover(2, 0.5)
    page.press("v")
    assert page.table("#lines")[7:9] == [["25.00%", "100.00%", "8", '    __asm__ volatile("nop; call_: nop; nop");'],
                                         ["", "", "9", "        outer(); // </script>"]]
    assert "far away" not in (tmp_path / "flamegraph.html").read_text()


def test_the_table_follows_the_zoom(show, second):
    page = show()
    page.click(3, 0.7)
    assert [(row[0], row[2]) for row in page.table()] == [
        ("400 ms 26.67%", "work"), ("100 ms 6.67%", "sort"), ("0 0.00%", "main")]
    page.push("#bottom-up")
    assert page.hover(1, 0.9)[:3] == ["sort", "Self", "300 ms · 20.00% · 300 samples"]
    assert page.hover(2, 0.98)[:2] == ["work", "Self via here"]
    page.click(1, 0.9)
    assert page.names() == ["sort", "main", "spike", "work"]


@pytest.fixture
def deep(tmp_path):
    names = [f"f{i}" for i in range(120)]
    record(tmp_path / "perf.data", Program(tmp_path / "app", [*names, "needle", "wide"]),
           {(*names, "needle"): 300, ("f0", "wide"): 2000, ("f0", "f7", "needle"): 1})


def in_sight(page):
    outline, graph = page.find("#graph .outline").rect, page.find("#graph").rect
    return graph["y"] <= outline["y"] <= graph["y"] + graph["height"] - ROW + 1 and outline["width"] > 20


def test_a_search_brings_each_match_into_view(show, deep):
    page = show()
    field = page.find("#search").rect
    assert page.press("/", "needle") == "needle · 13.04%" and in_sight(page)
    assert page.press(Keys.ENTER) == "needle · 0.04%" and in_sight(page)
    assert page.table()[0][1].endswith("13.08%")  # the table stays with the user's zoom
    assert page.find("#search").rect == field and page.browser.switch_to.active_element == page.find("#search")
    assert page.press(Keys.ENTER) == "needle · 13.04%" and in_sight(page)
    page.press("(")
    assert page.text("#matched").startswith("Bad pattern: ") and len(page.table()) > 1


def test_arrows_move_through_the_table(show, deep):
    page = show()
    page.find("#functions tbody tr").send_keys(Keys.DOWN * 70, Keys.UP)
    name = page.names()[69]
    assert page.find("#functions").get_property("scrollTop") > 0
    assert page.press(Keys.ENTER) == f"{name} · 13.04%" and in_sight(page)
    page.push("th.function button")
    assert page.find("#functions").get_property("scrollTop") == 0 and page.names()[:3] == ["f0", "f1", "f10"]


def test_a_name_can_be_copied(show, second):
    page = show()
    page.press(Keys.DOWN * 3, "c")
    assert page.pasted() == "steady"
    page.find("#functions tbody tr").send_keys(Keys.DOWN)
    page.press_with(Keys.CONTROL, "c")
    assert page.pasted() == "work"
    for item, expected in ("#menu-name", "spike"), ("#menu-stack", "app\nmain\nspike"):
        page.mouse(3, 0.95).context_click().perform()
        page.push(item)
        assert page.pasted() == expected
    page.click(4, 0.95)
    page.push("#copy")
    assert page.pasted() == "sort"


OUTSIDE = """
    const { clientWidth, clientHeight } = document.documentElement;
    const parts = "button, select, input, h1, canvas, #legend li, #tooltip, #lines, #functions th";
    return [...document.querySelectorAll(parts)].filter(part => {
      const box = part.getBoundingClientRect();
      return box.width && (box.left < 0 || box.right > clientWidth || box.top < 0 || box.bottom > clientHeight);
    }).map(part => part.id || part.textContent)"""


@pytest.mark.parametrize("width", [800, 390])
@pytest.mark.parametrize("command, view", [
    ("flamegraph", ""), ("flamegraph", "#range=0.2,0.7&compare=1"), ("flamegraph", "#view=function&function=1"),
    ("diff -o flamegraph.html perf.data perf.data", "")])
def test_narrow_windows(show, second, width, command, view):
    page = show(*command.split(), view=view, width=width, height=844)
    assert page.hover(0, 0.97) != [""] and page.script(OUTSIDE) == []
    assert page.find("td.function").rect["width"] >= 160 and page.find("#graph").rect["height"] >= 4 * ROW
    if not view and command == "flamegraph":
        page.drag(0.65, 0.75)
        assert page.names() == ["sort", "main", "spike"]


def test_java_keeps_its_class_and_method_in_a_narrow_table(show, tmp_path):
    names = ["java.lang.Object java.util.concurrent.ConcurrentHashMap.putVal(java.lang.Object, java.lang.Object)",
             "Lorg/apache/commons/collections4/multimap/internal/Builder;::finish"]
    record(tmp_path / "perf.data", Program(tmp_path / "app", names), {(names[0],): 2, (names[1],): 1})
    assert show(width=390).names() == ["ConcurrentHashMap.putVal", "Builder.finish"]


def test_a_thread_menu_that_is_cut_says_so(show, tmp_path):
    program, rec = Program(tmp_path / "app", ["main"]), recording()
    program.start(rec)
    for tid in range(11, 521):
        rec.fork(10, 10, tid=tid)
        program.sample(rec, {"main": 1}, tid=tid, time=START + tid * MS)
    rec.write(tmp_path / "perf.data")
    assert Select(show().find("#thread")).options[-1].text == "10 lighter threads not listed"
    assert show(view="#thread=t509").chosen("#thread").startswith("app 10/520")


def test_an_uncertain_name_is_marked(show, tmp_path):
    dump, rec, code = JitDump(), recording(), 0x7f0000000000
    dump.load(100, code, "first")
    dump.load(300, code, "second")
    (tmp_path / "jit-4321.dump").write_bytes(dump.data)
    rec.mmap(4321, code, 0x10000, "//anon", code)
    rec.mmap(4321, 0x10000, 0x1000, tmp_path / "jit-4321.dump")
    rec.sample(4321, code + 4, [USER, code + 4])
    rec.write(tmp_path / "perf.data")
    page = show("flamegraph", "--debug-dir", ".")
    assert page.names() == [page.hover(2, 0.5)[0]] == ["first|second (uncertain)"]
