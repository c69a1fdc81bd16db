from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.fit import finish_model
from holdwater.cli.predict import load_table_model


@click.command("refit")
@click.argument("model")
@click.argument("data")
@shared.option("out", "FILE", "Save the new model here.", required=True)
@shared.together(shared.report, shared.recipe, shared.splitting, shared.scoring)
@shared.together(shared.train_on_all, shared.working, shared.trusted, shared.reading)
@shared.printing
def command(
    model: str, data: str, trusted: tuple[str, ...], as_json: bool, strict: bool, **options: Any
) -> int:
    """Train a saved model's recipe on new data, with no search."""
    from holdwater.io.writing import check_output

    for key in ("out", "report"):
        check_output(options[key], model)
    refitted = load_table_model(model, trusted).refit(data, **shared.given(options))
    return finish_model(refitted, options, as_json, strict)
