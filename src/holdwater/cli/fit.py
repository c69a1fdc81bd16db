from typing import Any

import click

from holdwater.cli import shared
from holdwater.messages import printable
from holdwater.options.reference import FITTING


@click.command("fit")
@click.argument("data")
@shared.options(FITTING, "target", "out", "report", "recipe", "layers")
@shared.options(FITTING, *shared.SPLIT, *shared.VALIDATION, *shared.TRAINING)
@shared.options(FITTING, "cost", "exposure", "quantiles", "monotone", "family", "cluster")
@shared.together(shared.typing, shared.printing)
def command(data: str, as_json: bool, strict: bool, **options: Any) -> int:
    """Train a model and score it on unseen rows."""
    from holdwater.api.fit import fit

    return finish_model(fit(data, **shared.given(options)), options, as_json, strict)


def finish_model(model: Any, options: dict[str, Any], as_json: bool, strict: bool) -> int:
    files = " and ".join(options[key] for key in ("out", "report") if options[key])
    done = f"Saved {printable(files)}" if files else "Finished"
    text = f"{model}\n{done} in {model.summary.provenance.seconds:.1f} s."
    if not options["out"] and not options["recipe"]:
        text += " To keep the model, pass --out model.hw."
    return shared.finish(model, as_json, strict, text)
