from pathlib import Path
from typing import Any

import click

from holdwater.cli import shared
from holdwater.errors import HoldwaterError
from holdwater.options.reference import PREDICTING


@click.command("predict")
@click.argument("model")
@click.argument("data")
@shared.options(PREDICTING, "out", "keep", "name", "level", "threshold", "candidate")
@shared.together(shared.trusted, shared.reading, shared.as_json)
def command(model: str, data: str, trusted: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Predict new rows with a saved model."""
    from holdwater.io.outputs import check_output

    check_output(options["out"], model)
    loaded, given = load_table_model(model, trusted), shared.given(options)
    if as_json and not options["out"]:
        from holdwater.report.text import plain

        shared.echo_json({"predictions": plain(loaded.prediction_table(data, **given))})
        return
    loaded.write_predictions(data, **given)
    if as_json:
        shared.echo_json({"out": options["out"]})


def load_table_model(path: str, trusted: tuple[str, ...]) -> Any:
    from holdwater.api.load import load
    from holdwater.results.model import Model

    model = load(path, trusted)
    if not isinstance(model, Model):
        raise HoldwaterError(
            f"{Path(path).name} is a forecast model. Use: holdwater forecast DATA --model FILE"
        )
    return model
