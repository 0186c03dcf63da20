"""Spends its time in the interpreter and in C modules."""
import json
import re
import time


def leaf(n: int) -> int:
    return len(re.sub("[0-4]+", "x", json.dumps({"n": list(range(n % 20))})))


def mid(n: int) -> int:
    total = 0
    for i in range(50):
        total += leaf(n + i) * i
    return total


def top() -> None:
    end = time.monotonic() + 3
    while time.monotonic() < end:
        mid(7)


top()
