"""The cost of a model's mistakes, in words."""

from holdwater.report.terminal import score_text
from holdwater.report.text import figure, wrapped
from holdwater.summary import Pricing


def pricing_text(pricing: Pricing | None) -> list[str]:
    return [wrapped(pricing_sentences(pricing))] if pricing else []


def pricing_sentences(pricing: Pricing) -> str:
    cost, saving = pricing.cost, pricing.saving
    constant = cost.value + saving.value
    sign = -1 if saving.value < 0 else 1
    low, high = (figure(end, constant) for end in sorted([sign * saving.low, sign * saving.high]))
    size = f"{figure(abs(saving.value), constant)} a row ({low} to {high})"
    result = f"saves {size}" if sign > 0 else f"costs {size} more"
    result += f", or {saving.value / constant:.0%}" if saving.low > 0 else ""
    return (
        f"At a threshold of {pricing.threshold:.3g}, mistakes cost {score_text(cost)} a row. The "
        f"best constant answer, {saving.rival}, costs {figure(constant)}, so the model {result}."
    )
