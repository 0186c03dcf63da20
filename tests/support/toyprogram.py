"""Recordings of made-up programs, written as stacks of function names."""
from support.perfdata import USER, Recording
from support.stand_ins import TEXT, write_program

FUNCTION_SIZE, TEXT_SIZE = 0x40, 0x4000


class Toy:
    """Process 10 is "app". `objects` maps the name of each file that it maps to that file's functions."""

    def __init__(self, folder, events=({},), big_endian=False, **objects):
        self.folder, self.recording, self.addresses, self.maps = folder, Recording(big_endian=big_endian), {}, []
        fields = "identifier ip tid time cpu period callchain"
        self.events = [self.recording.event(**{"fields": fields, **event}) for event in events]
        for number, (name, functions) in enumerate(objects.items(), 1):
            start = number << 24
            write_program(folder / name, functions, FUNCTION_SIZE, text_size=TEXT_SIZE)
            for index, function in enumerate(functions):
                self.addresses[function] = start + index * FUNCTION_SIZE + 8
            self.maps.append((start, TEXT_SIZE, folder / name, TEXT))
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
