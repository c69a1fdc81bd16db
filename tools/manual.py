"""Run the manual's examples, and write what they print into its pages.

Usage: python tools/manual.py [PAGE...]

A page's blocks run in order, in one empty folder. A `python` block is run, and a `text` block
straight after it shows what it prints. In a `console` block each line that starts with `$ ` is
run, and the lines below it show what it prints. Blocks of any other kind are left alone.
"""

import io
import logging
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from holdwater import cli

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"^```python\n(?P<code>(?:(?!```).*\n)*)```\n(?P<shown>\n```text\n(?:(?!```).*\n)*```\n)?"
    r"|^```console\n(?P<session>(?:(?!```).*\n)*)```\n",
    re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?:.*\\\n)*.*\n", re.MULTILINE)


def pages() -> list[Path]:
    every = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
    return [page for page in every if BLOCK.search(page.read_text(encoding="utf-8"))]


def rerun(page: Path) -> str:
    """The page's text, with the output of today's code."""
    names: dict[str, object] = {"__name__": "manual"}

    def run_block(block: re.Match[str]) -> str:
        if block["session"] is not None:
            commands = COMMAND.findall(block["session"])
            return f"```console\n{''.join(line + _run(line) for line in commands)}```\n"
        with redirect_stdout(io.StringIO()) as printed, _notes_to(io.StringIO()):
            exec(compile(block["code"], str(page), "exec"), names)
        shown = f"\n```text\n{_trimmed(printed.getvalue())}```\n" if block["shown"] else ""
        return f"```python\n{block['code']}```\n{shown}"

    text = page.read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        return BLOCK.sub(run_block, text)


def _run(line: str) -> str:
    program, *arguments = shlex.split(line[2:].replace("\\\n", " "), comments=True)
    if program == "head":
        lines = Path(arguments[-1]).read_text(encoding="utf-8").splitlines(keepends=True)
        return "".join(lines[: abs(int(arguments[-2]))])
    if program != "holdwater":
        raise ValueError(f"A console block runs holdwater and head -n, not {program}.")
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), _notes_to(printed):
        cli.run(arguments)
    return _trimmed(printed.getvalue())


@contextmanager
def _notes_to(stream: io.StringIO) -> Iterator[None]:
    handler, log = logging.StreamHandler(stream), logging.getLogger("holdwater")
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _trimmed(text: str) -> str:
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or pages():
        page.write_text(rerun(page), encoding="utf-8")
