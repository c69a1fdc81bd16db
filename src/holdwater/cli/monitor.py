from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.predict import load_table_model
from holdwater.options.reference import MONITORING


@click.command("monitor")
@click.argument("model")
@click.argument("data")
@shared.options(MONITORING, "by", "report")
@shared.together(shared.trusted, shared.reading, shared.printing)
def command(
    model: str, data: str, trusted: tuple[str, ...], as_json: bool, strict: bool, **options: Any
) -> int:
    """Check new rows against a saved model's training rows, without labels."""
    from holdwater.io.outputs import check_output

    check_output(options["report"], model)
    result = load_table_model(model, trusted).monitor(data, **shared.given(options))
    return shared.finish(result, as_json, strict)
