"""Drives the page of `flamegraph` in headless Chromium, with real clicks and keys."""
import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

ROW = 19  # pixels
AXIS, ALL_LANE, LANE = 16, 52, 28


def start_browser(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = """headless disable-gpu disable-quic no-first-run disable-background-networking
        disable-component-update disable-sync force-prefers-reduced-motion""".split()
    for flag in flags + [f"user-data-dir={folder}"] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1300,1100")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    """A place in a graph is a row from the root, and a fraction of the width. In the timeline it is a lane, of which
    0 is for all threads, and a fraction of the time."""

    def __init__(self, browser, url, width=1200, height=800):
        self.browser = browser
        browser.get("about:blank")
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                dict(width=width, height=height, deviceScaleFactor=1, mobile=False))
        browser.get(url)
        self.settle()

    def settle(self):
        self.wait(lambda: self.script("return ![app.graph, app.callers, app.timeline].some(part => part.pending)"))

    def wait(self, condition):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def script(self, *arguments):
        return self.browser.execute_script(*arguments)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def push(self, selector):
        self.find(selector).click()
        self.settle()

    def mouse_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def mouse(self, row, fraction, graph="#graph"):
        box = self.find(f"{graph} canvas").rect
        y = (row + .5) * ROW
        return self.mouse_at(box["x"] + box["width"] * fraction,
                             box["y"] + (box["height"] - y if graph == "#callers" else y))

    def hover(self, *place):
        """The lines of the tooltip."""
        self.mouse(*place).perform()
        return self.text("#tooltip").split("\n")

    def click(self, *place):
        self.mouse(*place).click().perform()
        self.settle()

    def moment(self, lane, fraction, waiting=False):
        """Its place in the window: near the foot of the part for running, or in that for waiting."""
        box = self.find("#lanes canvas").rect
        names = 84 if box["width"] < 560 else 150
        return (box["x"] + names + (box["width"] - names) * fraction,
                box["y"] + AXIS + ALL_LANE + lane * LANE - (4 if waiting else 22 if lane == 0 else 15))

    def drag(self, start, end):
        actions = self.mouse_at(*self.moment(0, start)).click_and_hold()
        for fraction in (start + end) / 2, end:
            actions.w3c_actions.pointer_action.move_to_location(*map(round, self.moment(0, fraction)))
        actions.release().perform()
        self.settle()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()
        return self.text("#status")

    def press_with(self, modifier, key):
        ActionChains(self.browser).key_down(modifier).send_keys(key).key_up(modifier).perform()
        self.settle()

    def pasted(self):
        """What the clipboard holds."""
        self.script("document.body.append(document.createElement('textarea'))")
        field = self.find("textarea")
        field.send_keys(Keys.CONTROL, "v")
        text = field.get_property("value")
        self.script("arguments[0].remove()", field)
        return text

    def choose(self, menu, start):
        next(option for option in Select(self.find(menu)).options if option.text.startswith(start)).click()
        self.settle()

    def chosen(self, menu):
        return Select(self.find(menu)).first_selected_option.text

    def pixel(self, canvas, x, y):
        """Read from a copy, since Chromium warns of a canvas that is read again and again."""
        self.settle()
        return tuple(self.script("""
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(arguments[0], -arguments[1], -arguments[2]);
            return [...copy.getImageData(0, 0, 1, 1).data];""", self.find(canvas), round(x), round(y)))

    def colour(self, row, fraction):
        return self.pixel("#graph canvas", self.find("#graph canvas").rect["width"] * fraction, row * ROW + 1)

    def colour_of_moment(self, *place, **which):
        box, (x, y) = self.find("#lanes canvas").rect, self.moment(*place, **which)
        return self.pixel("#lanes canvas", x - box["x"], y - box["y"])

    def table(self, section="#functions"):
        return self.script("return [...arguments[0].rows].map(row => [...row.cells].map(cell => cell.textContent))",
                           self.find(f"{section} tbody"))

    def names(self):
        return [row[-2] for row in self.table()]
