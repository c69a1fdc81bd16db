"""The `holdwater` command. Each subcommand parses its options and prints a result."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import Any, TextIO

import click

from holdwater import __version__
from holdwater.cli import (
    audit,
    compare,
    evaluate,
    fit,
    forecast,
    monitor,
    predict,
    refit,
    serve,
    show,
    split,
)
from holdwater.errors import HoldwaterError
from holdwater.io.outputs import STANDARD_STREAM, failed_writes_explained
from holdwater.io.termination import unwinding_on_sigterm
from holdwater.messages import printable

BAD_INPUT, INTERRUPTED = 2, 130
COMMANDS = (fit, predict, evaluate, monitor, serve, refit, show, compare, forecast, split, audit)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="holdwater")
def holdwater() -> None:
    """Models for tables and time series, with a score that holds on unseen data."""


for module in COMMANDS:
    holdwater.add_command(module.command)


def run(arguments: Sequence[str] | None = None) -> int:
    """The exit status."""
    # The printed result lists the findings, so they are not logged as well.
    findings = logging.getLogger("holdwater.findings")
    findings.disabled = True
    try:
        with unwinding_on_sigterm():
            return holdwater.main(arguments, "holdwater", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except HoldwaterError as error:
        click.echo("\n".join(map(printable, f"Error: {error}".split("\n"))), err=True)
        return BAD_INPUT
    except MemoryError:
        click.echo("Error: out of memory. Use fewer rows or columns, or fewer --threads.", err=True)
        return BAD_INPUT
    except Exception as error:
        if not _follows_interrupt(error):
            raise
        click.echo("Stopped.", err=True)
        return INTERRUPTED
    finally:
        findings.disabled = False


def _follows_interrupt(error: BaseException | None) -> bool:
    """A library that is interrupted may fail in its own clean-up, as zipfile does."""
    while error is not None and not isinstance(error, KeyboardInterrupt | click.Abort):
        error = error.__context__
    return error is not None


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception raised in a finaliser or a callback, even that of Ctrl-C.

    Any other is of no use to someone at a terminal.
    """
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()


class CheckedOutput(io.FileIO):
    """Standard output, whose failure is a plain error, raised once."""

    failed = False

    def write(self, data: Any) -> int:
        if self.failed:
            return len(data)
        with failed_writes_explained(STANDARD_STREAM):
            try:
                return super().write(data)
            except OSError:
                self.failed = True
                raise


def _checked_stdout() -> TextIO:
    """Always buffered, since Python's unbuffered text drops what a write leaves over."""
    encoding = sys.stdout.encoding if "PYTHONIOENCODING" in os.environ else "utf-8"
    raw = CheckedOutput(sys.stdout.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace")


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.isatty():
        sys.stdout.reconfigure(errors="backslashreplace")
    elif sys.stdout is not None:
        sys.stdout = _checked_stdout()
    status = run()
    if status == INTERRUPTED:
        # A normal exit would wait for jobs inside compiled code.
        os._exit(status)
    sys.exit(status)
