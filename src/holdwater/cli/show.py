import click

from holdwater.cli import shared
from holdwater.options.reference import RUNNING
from holdwater.report.text import wrapped


@click.command("show")
@click.argument("model")
@shared.options(RUNNING, "report")
@shared.together(shared.trusted, shared.printing)
def command(
    model: str, report: str | None, trusted: tuple[str, ...], as_json: bool, strict: bool
) -> int:
    """Print a saved model's summary, or write its report."""
    from holdwater.api.load import load
    from holdwater.io.outputs import check_output

    check_output(report, model)
    loaded = load(model, trusted)
    if report:
        loaded.report(report)
    notes = ["Notes:", *(wrapped(note, "  ", "    ") for note in loaded.notes)] * bool(loaded.notes)
    return shared.finish(loaded, as_json, strict, "\n".join([str(loaded), *notes]))
