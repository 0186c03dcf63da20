"""Stand-in programs whose functions are 0x100 bytes each, from offset 0x1000."""
import hashlib
import json

from support.elfwriter import Elf


class Program:
    def __init__(self, path, *functions):
        self.path, self.functions = path, functions
        self.build_id = hashlib.sha1(repr((path.name, functions)).encode()).hexdigest()
        elf = Elf(build_id=self.build_id)
        elf.section(".text", addr=0x1000, size=0x1000, offset=0x1000)
        for index, name in enumerate(functions):
            elf.symbol(name, 0x1000 + 0x100 * index, 0x100)
        elf.write(path)

    def map(self, recording, pid, start, **options):
        recording.mmap(pid, start, 0x1000, self.path, offset=0x1000, build_id=self.build_id, **options)


def samples(perfsym, recording, *flags):
    """The samples of a Recording, as `script --json` gives them."""
    recording.write(perfsym.folder / "perf.data")
    return [json.loads(line) for line in perfsym("script", "--json", *flags).splitlines()]


def stacks(perfsym, recording, *flags):
    """Each sample as "comm: callee caller", with ? for a frame without a name."""
    return [sample["comm"] + ": " + " ".join(frame["function"] or "?" for frame in sample["frames"])
            for sample in samples(perfsym, recording, *flags)]
