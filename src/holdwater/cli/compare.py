from typing import Any

import click

from holdwater.cli import shared
from holdwater.options.reference import COMPARING


@click.command("compare")
@click.argument("data")
@click.argument("candidates", nargs=-1)
@shared.option("summary", "FORMAT", "Print the regression table: text, markdown or latex.")
@shared.options(COMPARING, "target", "se", "report", "recipe")
@shared.options(COMPARING, *shared.SPLIT, *shared.VALIDATION, *shared.TRAINING)
@shared.options(COMPARING, "family", "cluster", "exposure", "monotone")
@shared.together(shared.trusted, shared.typing, shared.printing)
def command(
    data: str,
    candidates: tuple[str, ...],
    summary: str | None,
    as_json: bool,
    strict: bool,
    **options: Any,
) -> int:
    """Compare formulas and learners on the same unseen rows.

    A candidate is a formula such as 'rent ~ size + borough', a learner's name, model:FILE for a
    saved model, or column:NAME for predictions made elsewhere.
    """
    from holdwater.api.compare import compare

    result = compare(data, list(candidates) or None, **shared.given(options))
    return shared.finish(result, as_json, strict, result.summary(summary) if summary else None)
