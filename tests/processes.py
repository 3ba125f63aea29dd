"""Running the command in the background."""

import signal
import subprocess
import sys
import time


def start(*arguments, **options):
    command = [sys.executable, "-m", "clipline", *map(str, arguments)]
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job would ignore it
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition, pause_seconds=0.002):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause_seconds)
