"""Recordings of made-up programs, written as stacks of function names."""
from support.elfwriter import Elf
from support.perfdata import USER, Recording

TEXT, FUNCTION_SIZE = 0x1000, 0x40


class Toy:
    """Process 10 is "app". `objects` maps the name of each file that it maps to that file's functions."""

    def __init__(self, folder, events=({},), **objects):
        self.folder, self.recording, self.addresses, self.maps = folder, Recording(), {}, []
        fields = "identifier ip tid time cpu period callchain"
        self.events = [self.recording.event(**{"fields": fields, **event}) for event in events]
        for number, (name, functions) in enumerate(objects.items(), 1):
            elf, start = Elf(build_id=bytes([number]) * 20), number << 24
            text = elf.section(".text", addr=TEXT, size=0x4000)
            for index, function in enumerate(functions):
                elf.symbol(function, TEXT + index * FUNCTION_SIZE, FUNCTION_SIZE)
                self.addresses[function] = start + index * FUNCTION_SIZE + 8
            elf.write(folder / name)
            self.maps.append((start, 0x4000, folder / name, text.offset))
        self.process(10, "app")

    def process(self, pid, comm):
        self.recording.comm(pid, comm, exec=True)
        for start, size, path, offset in self.maps:
            self.recording.mmap(pid, start, size, path, offset)

    def address(self, frame):
        return self.addresses.get(frame, frame)

    def sample(self, stack, count=1, pid=10, period=100, own=None, **fields):
        """`stack` runs from the root to the leaf: names parted by spaces, or a list of names and addresses."""
        frames = stack.split() if isinstance(stack, str) else stack
        chain = [self.address(frame) for frame in reversed(frames)]
        for _ in range(count):
            self.recording.sample(pid, self.address(own) or chain[0], [USER, *chain], period=period, **fields)

    def write(self):
        return self.recording.write(self.folder / "perf.data")
