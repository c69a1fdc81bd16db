from typing import Any

import click

from holdwater.cli import shared


@click.command("audit")
@click.argument("data")
@shared.together(shared.target, shared.report, shared.recipe, shared.splitting, shared.scoring)
@shared.option("threads", "N", "[default: all cores]", type=int)
@shared.together(shared.typing, shared.printing)
def command(data: str, as_json: bool, strict: bool, **options: Any) -> int:
    """Check a table for leaks, or with --test FILE your own split."""
    from holdwater.api.audit import audit

    return shared.finish(audit(data, **shared.given(options)), as_json, strict)
