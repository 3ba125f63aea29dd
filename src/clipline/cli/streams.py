"""Standard streams that outlive their readers, so that `clipline order clips --join out | head -1` still joins."""

import errno
import io
import os
import sys
from typing import Any, TextIO


def guard_streams() -> None:
    # A program that runs the command inside itself may have set streams of its own.
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(sys.stderr)


def _guarded(stream: Any) -> TextIO:
    if stream is None:  # closed before the command started
        return open(os.devnull, "w", encoding="utf-8", errors="backslashreplace")  # noqa: PTH123
    return io.TextIOWrapper(
        io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False)),
        stream.encoding,
        errors="backslashreplace",  # for terminals that lack a name's script
        line_buffering=stream.line_buffering or stream.write_through,
    )


class _Outlet(io.FileIO):
    """Drops what nobody reads. Any other failure, such as a full disk, is raised once."""

    failed = False

    def write(self, content: Any, /) -> int:
        if not self.failed:
            try:
                return super().write(content)
            except OSError as error:
                self.failed = True
                if error.errno not in (errno.EPIPE, errno.EBADF):
                    raise
        return len(content)
