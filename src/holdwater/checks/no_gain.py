"""A model that has not been shown to beat the baseline."""

from holdwater.findings import Finding
from holdwater.summary import Gain


def find_no_gain(gain: Gain, metric: str, model: float, baseline: float) -> list[Finding]:
    if gain.low > 0:
        return []
    return [
        Finding(
            code="no-gain",
            severity="doubt",
            message=(
                f"The model is no better than the baseline, within the noise: {metric} "
                f"{model:.4g} against {baseline:.4g} for giving every row the same answer."
            ),
            remedy="Add columns that bear on the target, or more rows.",
        )
    ]
