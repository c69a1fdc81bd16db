"""A model that has not been shown to beat the baseline."""

from math import isnan

from holdwater.findings import Finding
from holdwater.summary import Gain


def find_no_gain(gain: Gain, metric: str, model: float, baseline: float) -> list[Finding]:
    if gain.low > 0 or isnan(model):
        # A score that is undefined is the small-test check's to report.
        return []
    return [
        Finding(
            code="no-gain",
            severity="doubt",
            message=(
                f"The model is no better than the baseline, as far as these rows can show: "
                f"{metric} {model:.4g} against {baseline:.4g} for giving every row one answer."
            ),
            remedy="Add columns that bear on the target, or more rows.",
        )
    ]
