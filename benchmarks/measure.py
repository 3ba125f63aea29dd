"""Timing whole processes and single calls."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

CLIPLINE = Path(sys.executable).with_name("clipline")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def process(*command, env=None):
    """Wall time and peak memory. The caller must be small itself, since a child's peak starts at its parent's."""
    started = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | (env or {}),
    )
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output)


def median(costs):
    costs = sorted(costs, key=lambda cost: cost.seconds)
    return costs[len(costs) // 2]


def in_turns(calls, runs=3):
    """Each call's median cost. They take turns, so that a slow spell of the machine falls on all."""
    return dict(
        zip(
            calls,
            map(median, zip(*([call() for call in calls.values()] for _ in range(runs)), strict=True)),
            strict=True,
        )
    )


def ffmpeg(*arguments):
    return process("ffmpeg", "-nostdin", "-y", *arguments)


def milliseconds(call, repeats):
    times = []
    for _ in range(3 + repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[3:])
