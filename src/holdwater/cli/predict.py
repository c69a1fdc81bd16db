from pathlib import Path
from typing import Any

import click

from holdwater.cli import shared
from holdwater.errors import HoldwaterError


@click.command("predict")
@click.argument("model")
@click.argument("data")
@shared.option("out", "FILE", "CSV, Parquet or xlsx, by extension. [default: standard output]")
@shared.option("keep", "COLS", "Columns to copy to the output, such as an id.", multiple=True)
@shared.option("name", "NAME", "Write only the kept columns and a prediction of this name.")
@shared.option("level", "P", "Coverage of a regression's interval. [default: 0.9]", type=float)
@shared.option("candidate", "NAME", "Predict with this one candidate.")
@shared.together(shared.trusted, shared.reading, shared.as_json)
def command(model: str, data: str, trusted: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Predict new rows with a saved model."""
    from holdwater.io.writing import check_output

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
