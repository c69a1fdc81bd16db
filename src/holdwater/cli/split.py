from typing import Any

import click

from holdwater.cli import shared
from holdwater.options.reference import SPLITTING
from holdwater.report.text import plain


@click.command("split")
@click.argument("data")
@shared.options(SPLITTING, "out", "target", "recipe", *shared.SPLIT, "threads", required="out")
@shared.together(shared.typing, shared.as_json)
def command(data: str, as_json: bool, **options: Any) -> None:
    """Write train, valid and test files."""
    from holdwater.options.signatures import given_options
    from holdwater.report.terminal import split_text
    from holdwater.tabular.divide import divide

    every = dict.fromkeys(options) | shared.given(options)
    summary = divide(data, given_options(every, recipe_is_fits=True)).summary
    if as_json:
        shared.echo_json({"split": plain(summary)})
    else:
        click.echo(split_text(summary))
