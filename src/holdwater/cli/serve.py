from typing import Any

import click

from holdwater.cli import shared
from holdwater.cli.predict import load_table_model
from holdwater.errors import import_extra
from holdwater.options.reference import SERVING


@click.command("serve")
@click.argument("model")
@shared.options(SERVING, "host", "port", "threshold", "level")
@shared.trusted
def command(model: str, trusted: tuple[str, ...], threshold: float | None, **options: Any) -> None:
    """Answer POST /predict over HTTP with a saved model's predictions."""
    server = import_extra("holdwater.serving.server", "serve")
    loaded = load_table_model(model, trusted)
    loaded = loaded if threshold is None else loaded.with_threshold(threshold)
    server.serve(loaded.fitted, **shared.given(options))
