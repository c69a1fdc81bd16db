from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.fit import finish_model
from holdwater.messages import printable
from holdwater.options.reference import FITTING
from holdwater.options.series_reference import FORECASTING


@click.command("refit")
@click.argument("model")
@click.argument("data")
@shared.options(FITTING, "out", "report", "recipe", required="out")
@shared.options(FITTING, *shared.SPLIT, *shared.VALIDATION, *shared.TRAINING)
@shared.options(FITTING, "cost", "exposure", "quantiles", "monotone")
@shared.options(FORECASTING, "future", "horizon", "season", "holidays", "level")
@shared.together(shared.trusted, shared.typing, shared.printing)
def command(
    model: str, data: str, trusted: tuple[str, ...], as_json: bool, strict: bool, **options: Any
) -> int:
    """Train a saved model's recipe on new data, with no search."""
    from holdwater.api.load import load
    from holdwater.io.outputs import check_output
    from holdwater.results.model import Model

    for key in ("out", "report"):
        check_output(options[key], model)
    loaded, given = load(model, trusted), shared.given(options)
    if isinstance(loaded, Model):
        return finish_model(loaded.refit(data, **given), options, as_json, strict)
    # For a forecast, `out` is its table and `save` the model.
    refitted = loaded.refit(data, save=given.pop("out"), **given)
    return shared.finish(
        refitted, as_json, strict, f"{refitted}\n\nSaved {printable(options['out'])}."
    )
