from typing import Any

import click

from holdwater.cli import shared
from holdwater.report.terminal import split_text
from holdwater.report.text import plain


@click.command("split")
@click.argument("data")
@shared.option("out", "DIR", "The folder for train, valid and test files.", required=True)
@shared.option("target", "COL", "Stratify on this column.")
@shared.together(shared.recipe, shared.splitting, shared.typing, shared.as_json)
def command(data: str, as_json: bool, **options: Any) -> None:
    """Write train, valid and test files."""
    from holdwater.api.split import divide

    summary = divide(data, shared.given(options)).summary
    if as_json:
        shared.echo_json({"split": plain(summary)})
    else:
        click.echo(split_text(summary))
