from typing import Any

import click

from holdwater.cli import shared


@click.command("compare")
@click.argument("data")
@click.argument("candidates", nargs=-1)
@shared.option("target", "COL", "The column to predict. [default: the formulas']")
@shared.option("se", "KIND", "classical, hc3 or cluster. [default: cluster with --group]")
@shared.option("summary", "FORMAT", "Print the regression table: text, markdown or latex.")
@shared.together(shared.report, shared.recipe, shared.splitting, shared.scoring)
@shared.together(shared.train_on_all, shared.working, shared.typing, shared.printing)
def command(
    data: str,
    candidates: tuple[str, ...],
    summary: str | None,
    as_json: bool,
    strict: bool,
    **options: Any,
) -> int:
    """Compare formulas and learners on the same unseen rows.

    A candidate is a formula such as 'rent ~ size + borough', a learner's name, or column:NAME for
    predictions made elsewhere.
    """
    from holdwater.api.compare import compare

    result = compare(data, list(candidates) or None, **shared.given(options))
    return shared.finish(result, as_json, strict, result.summary(summary) if summary else None)
