"""The user's own test rows are not all later than the training rows."""

import numpy as np

from holdwater.findings import Finding
from holdwater.splitting.values import Fold


def find_time_overlap(name: str, times: np.ndarray, fold: Fold, stated: bool) -> list[Finding]:
    """`stated` if the user named the column; a detected one may not be what they care about."""
    latest = np.nanmax(times[fold.train], initial=-np.inf)
    # A cut within one day or step is still a cut in time.
    share = np.mean(times[fold.scored] < latest)
    if share == 0:
        return []
    return [
        Finding(
            code="time-overlap",
            severity="leak" if stated else "doubt",
            message=f"{share:.1%} of the test rows are earlier by {name!r} than a training row.",
            remedy=(
                "To score on later rows, pass one table and a date as test. If time does not "
                "matter here, pass time=False."
            ),
            columns=(name,),
        )
    ]
