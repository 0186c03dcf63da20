"""Recordings whose stacks are given by name, for the views that add stacks up.

    app = Program(tmp_path / "app", ["main", "parse"])
    record(tmp_path / "perf.data", app, {"main parse": 3, "main": 1})

A stack is its names, outermost first: a tuple, or a string with spaces between them.
"""
from support.perfdata import USER, Recording
from support.stand_ins import write_program
from support.toolchain import addresses_of, run

FIELDS = "identifier ip tid time period callchain"
PERIOD = 1000

# Each name, and how every format but JSON shows it.
HOSTILE = {
    b"</script><script>document.title=1</script>": "</script><script>document.title=1</script>",
    b"<!--<script>": "<!--<script>",
    b"<img src=x onerror=alert(1)>&amp;]]>": "<img src=x onerror=alert(1)>&amp;]]>",
    b"{{script}}%s%n": "{{script}}%s%n",
    b"semi;colon": "semi;colon",
    b"quote\"'\\": "quote\"'\\",
    b"new\nline 7": r"new\x0aline 7",
    b"\x1b[2Jescape": r"\x1b[2Jescape",
    b"bad\xff\xc0utf8": r"bad\xff\xc0utf8",
    "größe\u2028".encode(): r"größe\xe2\x80\xa8",
}


class Program:
    """An ELF file with a function of each name. An unknown name is an address without a symbol."""

    def __init__(self, path, names, base=0x400000):
        self.path, self.base = path, base
        self.build_id = write_program(path, names, 0x20, first=0x20, text_size=0x20 * (len(names) + 1))
        self.size = 0x2000 + 0x20 * len(names)
        self.offsets = {name: 0x1028 + 0x20 * i for i, name in enumerate(names)}

    def address(self, name):
        return self.base + self.offsets.get(name, 0x1008)

    def start(self, rec, pid=10, comm="app"):
        rec.comm(pid, comm, exec=True)
        rec.mmap(pid, self.base, self.size, self.path, build_id=self.build_id)

    def sample(self, rec, stacks, pid=10, **options):
        for stack, count in stacks.items():
            chain = [self.address(name) for name in (stack.split() if isinstance(stack, str) else stack)]
            for _ in range(count):
                rec.sample(pid, chain[-1], [USER, *reversed(chain)], **options)


class InlinedProgram(Program):
    """Compiled, so that it has debug data. The stack "call spot" is main, outer, and inner inlined."""

    SOURCE = """\
static inline __attribute__((always_inline)) void inner(void) {
    __asm__ volatile("nop; spot_: nop; nop");
}
__attribute__((noinline)) void outer(void) {
    inner();
}
int main(void) {
    __asm__ volatile("nop; call_: nop; nop");
    outer();
}
"""

    def __init__(self, folder):
        self.path, self.base, self.size, self.build_id = folder / "inlined", 0x400000, 0x10000, "5a" * 20
        (folder / "inlined.c").write_text(self.SOURCE)
        run("cc", "-g", "-O1", "-fPIE", "-pie", f"-Wl,--build-id=0x{self.build_id}", "inlined.c", "-o", "inlined",
            cwd=folder)
        marks = addresses_of(self.path)
        self.offsets = {"spot": marks["spot_"], "call": marks["call_"]}
        run("strip", "-N", "spot_", "-N", "call_", self.path)


def recording(*events):
    """A Recording with an event for each name or dict of options; by default cpu-clock."""
    rec = Recording()
    for event in events or ["cpu-clock"]:
        options = event if isinstance(event, dict) else {"name": event}
        kind = {} if "clock" in options["name"] else {"type": 0}
        rec.event(**{"fields": FIELDS, "period": PERIOD, **kind, **options})
    return rec


def record(path, program, stacks, event="cpu-clock"):
    rec = recording(event)
    program.start(rec)
    program.sample(rec, stacks)
    rec.write(path)
    return path


def record_hostile(folder):
    """perf.data, in which main calls each hostile name once."""
    program = Program(folder / "a<b>&\x1b", ["main", *HOSTILE])
    return record(folder / "perf.data", program, {("main", name): 1 for name in HOSTILE})
