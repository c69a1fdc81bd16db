"""Letting `finally` blocks remove their temporary files when the process is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """The process still dies of the signal, after the block. A program's own handler is kept."""
    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    told = threading.Event()

    def unwind(number: int, _: object) -> None:
        if not told.is_set():
            told.set()
            raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if told.is_set():
            signal.raise_signal(signal.SIGTERM)
