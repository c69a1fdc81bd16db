"""The checks of rows that have no labels. A change is a doubt only if the model would feel it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from holdwater.checks.catalog import run_checks
from holdwater.checks.check import Check, Stage, check
from holdwater.errors import counted, listed
from holdwater.findings import Finding, Severity
from holdwater.monitoring.movement import Movement
from holdwater.monitoring.reference import LEAST_IMPACT
from holdwater.summary import Score

LEAST_PREDICTION_DRIFT = 0.15
# A change to fewer of the rows gets no note, unless it is a doubt.
NOTABLE = 0.05
# Of the model's gain over the baseline.
MOST_SKILL_LOST = 0.1
FEWEST_ROWS = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class MonitorStage(Stage):
    """New rows have been compared with the training rows."""

    rows: int
    # The weightiest change first.
    columns: Mapping[str, Movement]
    predictions: Movement | None = None
    expected: Score | None = None
    promised: Score | None = None
    baseline: Score | None = None
    greater_is_better: bool = False
    # With `by`: its name, and each period or group taken alone.
    by: str | None = None
    parts: Mapping[str, "MonitorStage"] = field(default_factory=dict)

    def changed(self, code: str) -> dict[str, Movement]:
        return {name: each for name, each in self.columns.items() if each.change[0] == code}


def _column_check(code: str, says: Callable[[Movement], str], remedy: str) -> Check[MonitorStage]:
    def run(stage: MonitorStage) -> list[Finding] | None:
        changed = stage.changed(code)
        impact = sum(each.impact for each in changed.values())
        matters = impact >= LEAST_IMPACT
        # What weighs little beside the worst is not named with it.
        names = [
            name
            for name, each in changed.items()
            if (each.impact >= impact / 20 if matters else each.change[1] >= NOTABLE)
        ] or list(changed)[: 5 * matters]
        if not names:
            return []
        worst = changed[names[0]]
        message = f"{names[0]!r} {says(worst)}."
        message += f" The same kind of change is in {listed(names[1:])}." if names[1:] else ""
        message += "" if matters else " That hardly moves the predictions."
        evidence = {"share": worst.change[1], "impact": impact}
        severity: Severity = "doubt" if matters else "note"
        return [Finding(code, severity, message, remedy, tuple(names), {**evidence})]

    return Check(code, MonitorStage, run)


def _units(movement: Movement) -> str:
    factor, offset = movement.units or (1, 0)
    size = f"1/{1 / factor:,.3g} of" if factor < 1 else f"{float(f'{factor:.2g}'):,g} times"
    shift = f", {'plus' if offset > 0 else 'less'} {abs(offset):.3g}" if offset else ""
    return f"is about {size} what it was in training{shift}, as if its unit had changed"


emptied_column = _column_check(
    "emptied-column",
    lambda each: (
        f"is empty in {each.empty:.0%} of the rows, against "
        f"{each.reference.histogram.empty_share:.0%} in training"
    ),
    "Mend its source, or fit a model without it.",
)
new_levels = _column_check(
    "new-levels",
    lambda each: (
        f"has levels that training never saw in {each.new + each.reference.usual_new:.0%} of the "
        "rows"
    ),
    "If they are new spellings, map them to the old ones. If not, refit.",
)
changed_units = _column_check("changed-units", _units, "Convert it back, or refit.")
out_of_range = _column_check(
    "out-of-range",
    lambda each: f"is far outside its training range in {each.outlying:.0%} of the rows",
    "Look for a code such as -999, or for a column in the wrong place.",
)
stuck_value = _column_check(
    "stuck-value",
    lambda each: f"has one value in {each.stuck:.0%} more of the rows than in training",
    "Look for a default that has replaced the real values.",
)
broken_link = _column_check(
    "broken-link",
    lambda each: (
        f"has lost {each.unlinked:.0%} of its correlation with other columns, such as "
        f"{each.partner!r}"
    ),
    "Look for a join or a sort that put values in the wrong rows.",
)
drift = _column_check(
    "drift",
    lambda each: f"has moved: {each.moved:.0%} of the rows would have to change to match training",
    "Check that the change is real, and refit once such rows have labels.",
)


@check("prediction-drift", MonitorStage)
def prediction_drift(stage: MonitorStage) -> list[Finding] | None:
    if stage.predictions is None:
        return None
    moved = stage.predictions.moved
    # The final model is surer of itself than those that made the held-out predictions were, so a
    # difference counts only if some column can explain it.
    explained = any(each.impact for each in stage.columns.values())
    if not explained or stage.predictions.unusual < LEAST_PREDICTION_DRIFT:
        return []
    message = f"The predictions have moved: {moved:.0%} of them are unlike those of held-out rows."
    remedy = "Start with the columns that moved most."
    return [Finding("prediction-drift", "doubt", message, remedy, evidence={"moved": moved})]


@check("expected-drop", MonitorStage)
def expected_drop(stage: MonitorStage) -> list[Finding] | None:
    expected, promised, baseline = stage.expected, stage.promised, stage.baseline
    if expected is None or promised is None or baseline is None:
        return None
    sign = 1 if stage.greater_is_better else -1
    at_best = expected.high if stage.greater_is_better else expected.low
    lost, skill = sign * (promised.value - expected.value), abs(promised.value - baseline.value)
    if not (lost > MOST_SKILL_LOST * skill and sign * (promised.value - at_best) > 0):
        return []
    return [
        Finding(
            "expected-drop",
            "doubt",
            f"The model should do worse on these rows: expect {expected.metric} "
            f"{expected.value:.4g}, against {promised.value:.4g} when the model was fitted.",
            "Plan on the expected score, and evaluate when labels arrive.",
            evidence={"expected": expected.value, "promised": promised.value},
        )
    ]


@check("few-rows", MonitorStage)
def few_rows(stage: MonitorStage) -> list[Finding]:
    if stage.rows >= FEWEST_ROWS:
        return []
    message = f"Only a gross change can show in {counted(stage.rows, 'row')}."
    remedy = f"Monitor {FEWEST_ROWS} rows or more at a time, and a few hundred if you can."
    return [Finding("few-rows", "doubt", message, remedy, evidence={"rows": stage.rows})]


@check("local-fault", MonitorStage)
def local_fault(stage: MonitorStage) -> list[Finding] | None:
    """A fault in one week of a year is diluted in the whole. A week's own mix is no fault."""
    if stage.by is None:
        return None
    troubled = {name: faults for name, part in stage.parts.items() if (faults := _faults(part))}
    if not troubled or (2 * len(troubled) > len(stage.parts) and _faults(stage)):
        return []
    *earlier, last = troubled
    worst = troubled[last][0]
    also = f" There are faults in {listed(earlier[::-1])} too." if earlier else ""
    message = f"Where {stage.by!r} is {last}: {worst.message}{also}"
    evidence = {"parts": tuple(troubled)}
    return [Finding("local-fault", "doubt", message, worst.remedy, worst.columns, {**evidence})]


def _faults(stage: MonitorStage) -> list[Finding]:
    plain = replace(stage, columns={n: each for n, each in stage.columns.items() if each.is_plain})
    return [each for each in run_checks(plain, FAULTS).findings if each.severity == "doubt"]


FAULTS = (emptied_column, new_levels, changed_units, out_of_range)
MONITORING = (
    *FAULTS,
    stuck_value,
    broken_link,
    drift,
    prediction_drift,
    expected_drop,
    local_fault,
    few_rows,
)
