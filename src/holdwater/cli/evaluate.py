from typing import Any

import click

from holdwater.cli import shared
from holdwater.options.reference import EVALUATING


@click.command("evaluate")
@click.argument("model")
@click.argument("data")
@shared.options(EVALUATING, "by", "metric", "threshold", "cost", "report")
@shared.together(shared.trusted, shared.reading, shared.printing)
def command(
    model: str, data: str, trusted: tuple[str, ...], as_json: bool, strict: bool, **options: Any
) -> int:
    """Score a saved model on new labelled rows, or its forecast against what happened."""
    from holdwater.api.load import load
    from holdwater.io.outputs import check_output

    check_output(options["report"], model)
    result = load(model, trusted).evaluate(data, **shared.given(options))
    return shared.finish(result, as_json, strict)
