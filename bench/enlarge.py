"""Writes the large inputs of scale.py, in a process of its own so that the one that measures stays small.

    enlarge.py repeat RECORDING TIMES OUT      the samples again and again, as OUT.data and OUT.pipe
    enlarge.py processes|maps|jit COUNT OUT    that many of the kind; `jit` also writes OUT.map
"""
import struct
import sys
from pathlib import Path
from typing import Iterator

MAGIC, SAMPLE, HEADER_ATTR, HEADER_BUILD_ID, HEADER_FEATURE = b"PERFILE2", 9, 64, 67, 80
BUILD_ID_FEATURE, SAMPLE_TIME_FEATURE, USER_MODE = 2, 21, 2
TIME_AT = 24  # in a sample whose first fields are ip, tid and time
JIT_PID = 2**30


def frame(kind: int, body: bytes, misc: int = 0) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


def split(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The type, offset and size of each record."""
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("=IHH", data, at)
        yield kind, at, size
        at += size


def repeat(source: Path, times: int, out: str) -> None:
    """Takes a recording of one event. Each turn comes later by the length of the whole."""
    whole = source.read_bytes()
    attr_size, attr_at, _, data_at, data_size = struct.unpack_from("=5Q", whole, 16)
    data, table_at = bytearray(whole[data_at:data_at + data_size]), data_at + data_size
    bits = int.from_bytes(whole[72:104], "little")
    numbers = [number for number in range(256) if bits >> number & 1]
    places = [struct.unpack_from("=QQ", whole, table_at + 16 * index) for index in range(len(numbers))]
    stamps = [at + TIME_AT if kind == SAMPLE else at + size - 8
              for kind, at, size in split(bytes(data)) if kind < HEADER_ATTR]
    stamps = [at for at in stamps if struct.unpack_from("=Q", data, at)[0]]
    known = [struct.unpack_from("=Q", data, at)[0] for at in stamps]
    length = max(known) - min(known) + 1000

    head = bytearray(whole[:data_at])
    struct.pack_into("=Q", head, 48, data_size * times)
    with open(f"{out}.data", "wb") as file, open(f"{out}.pipe", "wb") as pipe:
        file.write(head)
        pipe.write(MAGIC + struct.pack("=Q", 16) + frame(HEADER_ATTR, whole[attr_at:attr_at + attr_size - 16]))
        for number, (at, size) in zip(numbers, places):
            content = whole[at:at + size]
            if number == BUILD_ID_FEATURE:
                for _, start, part in split(content):
                    pipe.write(struct.pack("=I", HEADER_BUILD_ID) + content[start + 4:start + part])
            elif size < 65000 and number != SAMPLE_TIME_FEATURE:
                pipe.write(frame(HEADER_FEATURE, struct.pack("=Q", number) + content))
        for turn in range(times):
            for at, time in zip(stamps, known):
                struct.pack_into("=Q", data, at, time + turn * length)
            file.write(data)
            pipe.write(data)
        file.writelines(struct.pack("=QQ", at + data_size * (times - 1), size) for at, size in places)
        file.write(whole[table_at + 16 * len(places):])


def mmap(pid: int, start: int, size: int, path: str) -> bytes:
    return frame(1, struct.pack("=IIQQQ", pid, pid, start, size, 0) + path.encode() + b"\0", USER_MODE)


def sample(pid: int, ip: int) -> bytes:
    return frame(SAMPLE, struct.pack("=QII", ip, pid, pid), USER_MODE)


def processes(count: int) -> Iterator[bytes]:
    yield from (mmap(1, n << 20, 4096, f"/none/lib{n}.so") for n in range(1, 50))
    for pid in range(2, count + 2):
        task = struct.pack("=4IQ", pid, 1, pid, 1, 0)
        yield frame(7, task) + frame(3, struct.pack("=II", pid, pid) + b"tool\0", 1 << 13)
        yield from (mmap(pid, pid << 24 | n << 12, 4096, f"/none/lib{n}.so") for n in range(4))
        yield sample(pid, pid << 24) + frame(4, task)


def maps(count: int) -> Iterator[bytes]:
    for n in range(1, count + 1):
        yield mmap(1, n << 13, 4096, f"/none/lib{n}.so") + sample(1, n << 13) + sample(1, n // 2 << 13)


def jit(count: int, out: str) -> Iterator[bytes]:
    with open(f"{out}.map", "w") as entries:
        entries.writelines(f"{1 << 32 | (n * 7919 % count) << 6:x} 40 method{n}\n" for n in range(count))
    yield mmap(JIT_PID, 1 << 32, count << 6, "//anon")
    yield from (sample(JIT_PID, 1 << 32 | n << 6) for n in range(count))


def invent(kind: str, count: int, out: str) -> None:
    attr = struct.pack("=IIQQQ", 1, 64, 0, 1000, 0b11).ljust(64, b"\0")  # cpu-clock, with ip and tid
    with open(f"{out}.pipe", "wb") as pipe:
        pipe.write(MAGIC + struct.pack("=Q", 16) + frame(HEADER_ATTR, attr))
        pipe.writelines(jit(count, out) if kind == "jit" else {"processes": processes, "maps": maps}[kind](count))


if __name__ == "__main__":
    if sys.argv[1] == "repeat":
        repeat(Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
    else:
        invent(sys.argv[1], int(sys.argv[2]), sys.argv[3])
