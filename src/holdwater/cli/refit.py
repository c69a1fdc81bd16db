from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.fit import finish_model
from holdwater.cli.predict import load_table_model
from holdwater.options.reference import FITTING


@click.command("refit")
@click.argument("model")
@click.argument("data")
@shared.options(FITTING, "out", "report", "recipe", required="out")
@shared.options(FITTING, *shared.SPLIT, *shared.VALIDATION, *shared.TRAINING)
@shared.options(FITTING, "cost", "exposure", "quantiles", "monotone")
@shared.together(shared.trusted, shared.typing, shared.printing)
def command(
    model: str, data: str, trusted: tuple[str, ...], as_json: bool, strict: bool, **options: Any
) -> int:
    """Train a saved model's recipe on new data, with no search."""
    from holdwater.io.outputs import check_output

    for key in ("out", "report"):
        check_output(options[key], model)
    refitted = load_table_model(model, trusted).refit(data, **shared.given(options))
    return finish_model(refitted, options, as_json, strict)
