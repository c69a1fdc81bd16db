"""Refusing to work in a forked process where Polars would wait for ever.

A fork copies Polars' thread pools without their threads.
"""

import os
from functools import cache
from threading import Event, Thread

import polars as pl

from holdwater.errors import HoldwaterError

# Many short waits, so that a process that is paused for a while does not use them all up.
WAITS, SECONDS_EACH = 30, 0.1


def check_not_forked() -> None:
    if not _answers(os.getpid()).is_set():
        raise HoldwaterError(
            "This process was forked from one that had already used Polars, which cannot run in "
            "it. Start processes with multiprocessing.get_context('spawn'), or fit and predict "
            "only in the workers: a preloading web server may load a model, but not warm it up."
        )


@cache
def _answers(process: int) -> Event:
    """Nothing says whether the pools were started before a fork, so they are given a task."""
    answered = Event()

    def ask() -> None:
        try:
            pl.LazyFrame({"key": [1, 2]}).group_by("key").len().collect(engine="streaming")
        finally:
            answered.set()

    Thread(target=ask, daemon=True).start()
    any(answered.wait(SECONDS_EACH) for _ in range(WAITS))
    return answered
