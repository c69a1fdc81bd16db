from typing import Any

import click

from holdwater.cli import shared
from holdwater.options.reference import FITTING


@click.command("audit")
@click.argument("data")
@shared.options(FITTING, "target", "report", "recipe", *shared.SPLIT, *shared.VALIDATION, "threads")
@shared.together(shared.typing, shared.printing)
def command(data: str, as_json: bool, strict: bool, **options: Any) -> int:
    """Check a table for leaks, or with --test FILE your own split."""
    from holdwater.api.audit import audit

    return shared.finish(audit(data, **shared.given(options)), as_json, strict)
