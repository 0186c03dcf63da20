"""Asks perfsym for the names of places in a file."""
import json
import struct
from pathlib import Path

from support.perfdata import Recording
from support.toolchain import build_id_of

BASE = 0x10000000


def load_segments(path):
    """(flags, offset, address, size in the file) of each PT_LOAD."""
    data = Path(path).read_bytes()
    order, wide = "<>"[data[5] - 1], data[4] == 2
    table, size, count = struct.unpack_from(order + ("32xQ14xHH" if wide else "28xI10xHH"), data)
    rows = [struct.unpack_from(order + ("IIQQ8xQ" if wide else "III4xI4xI"), data, table + i * size)
            for i in range(count)]
    return [row[1:] if wide else (row[4], *row[1:4]) for row in rows if row[0] == 1]


def record(path, addresses, mapped_as=None, **options):
    """A recording of a process that maps the code of `path`, with a sample at each ELF address."""
    rec = Recording(**options)
    rec.event("cycles", fields="ip tid time period")
    rec.comm(10, "app", exec=True)
    for flags, offset, addr, size in load_segments(path):
        if flags & 1:
            lead = addr % 4096
            rec.mmap(10, BASE + addr - lead, (lead + size + 4095) & ~4095, mapped_as or path, offset - lead,
                     build_id=build_id_of(path))
    for addr in addresses:
        rec.sample(10, BASE + addr)
    return rec


def names_in(perfsym, rec, *flags):
    """The "function+0x1" of each sample, or None."""
    rec.write(perfsym.folder / "perf.data")
    lines = perfsym("script", "-F", "ip,sym,symoff", "--no-inline", *flags).splitlines()
    return [None if "[unknown]" in line else line.split(None, 1)[1] for line in lines]


def names(perfsym, path, addresses, *flags, **options):
    return names_in(perfsym, record(path, addresses, **options), *flags)


def annotations(perfsym, rec, *flags):
    rec.write(perfsym.folder / "perf.data")
    return [json.loads(line) for line in perfsym("annotate", "--json", *flags).splitlines()]
