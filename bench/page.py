"""Prints the size of a recording's page, and how long headless Chromium takes to open and redraw it."""
import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import print_heading, print_row

# Runs at the end of the page. Each time lasts until the canvases are drawn and the page is laid out.
PROBE = """<script>
function finish() {
  app.graph.draw();
  app.timeline.draw();
  for (const { canvas } of [app.graph, app.timeline]) canvas.getContext("2d").getImageData(0, 0, 1, 1);
  return document.body.offsetHeight && performance.now();
}
function ranges(view) {
  app.update(view, null);
  const tenth = Math.floor(app.profile.time.count / 10);
  return Array.from({ length: 18 }, (_, i) => {
    const start = finish();
    app.chooseRange([i % 9 * tenth, (i % 9 + 1) * tenth + (i < 9 ? 0 : tenth)], true);
    return finish() - start;
  }).concat([0, 1].map(i => {
    const start = finish();
    app.chooseRange([i * tenth, (9 + i) * tenth], true);
    return finish() - start;
  }));
}
const opened = finish();
const times = [ranges({}), ranges({ view: "up" }), ranges({ view: "", compare: "1" })];
document.documentElement.replaceChildren(`TIMES${JSON.stringify([opened, ...times])}TIMES`);
</script>"""


def make_page(program: Path, recording: Path, cache: Path) -> bytes:
    return subprocess.check_output([program, "--buildid-dir", cache, "flamegraph", "-i", recording, "-o", "-"],
                                   stderr=subprocess.DEVNULL)


def time_page(page: bytes) -> tuple[float, list[list[float]]]:
    """The milliseconds until it first shows, and those of each new range in each view."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "page.html"
        path.write_bytes(page.replace(b"</body>", PROBE.encode() + b"</body>"))
        flags = """headless disable-gpu disable-quic no-first-run disable-background-networking
            disable-component-update disable-sync window-size=1400,1000 dump-dom""".split()
        flags += [f"user-data-dir={folder}/profile"] + ["no-sandbox"] * (os.geteuid() == 0)
        document = subprocess.check_output(
            [shutil.which("chromium") or "chromium", *(f"--{flag}" for flag in flags), path.as_uri()],
            stderr=subprocess.DEVNULL, text=True)
    found = re.search(r"TIMES(\[[][\d.,e-]*)TIMES", document)
    if not found:
        raise SystemExit("the page did not run to its end")
    opened, *ranges = json.loads(found[1])
    return opened, ranges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfsym", type=Path)
    parser.add_argument("cache", type=Path, help="the build-id cache of the recordings")
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--baseline", type=Path, help="another build, whose page's size is compared")
    options = parser.parse_args()
    print_heading("Recording", "Page MB", "Of the baseline's", "Opens in ms", "New range ms, median and worst",
                  "Bottom-up", "Compared")
    for recording in options.recordings:
        page = make_page(options.perfsym, recording, options.cache)
        before = options.baseline and make_page(options.baseline, recording, options.cache)
        opened, ranges = time_page(page)
        print_row(recording.name, f"{len(page) / 2**20:.1f}", f"{len(page) / len(before):.2f}" if before else "-",
                  f"{opened:.0f}", *(f"{statistics.median(times):.0f}, {max(times):.0f}" for times in ranges))


if __name__ == "__main__":
    main()
