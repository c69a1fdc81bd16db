"""A score that comes from having close neighbours in training."""

from holdwater.checks.check import check
from holdwater.checks.stages import (
    SplitStage,
)
from holdwater.checks.structure.trials import MOSTLY, NOTABLE, is_large
from holdwater.findings import Finding, SplitTrial


@check("close-rows", SplitStage)
def close_rows(stage: SplitStage) -> list[Finding] | None:
    structure = stage.structure
    if structure.hints.seek_group:
        structure.require_trials()
    if structure.neighbours is None:
        return None
    worse = [each for each in structure.neighbours if each.loss_ratio > NOTABLE]
    # Every model is somewhat worse on unfamiliar rows, which is no news.
    worse = [each for each in worse if each.columns or _is_doubtful(each, stage)]
    if not worse:
        return []
    trial = max(worse, key=lambda each: (_is_doubtful(each, stage), bool(each.columns)))
    cause = "places near" if trial.columns else "rows much like"
    what = "area" if trial.columns else "source, such as its person or period"
    return [
        Finding(
            code="close-rows",
            severity="doubt" if _is_doubtful(trial, stage) else "note",
            message=f"The score is for {cause} those trained on. {trial.sentence}",
            remedy=(
                f"If it will meet others, pass as group a column for each row's {what}; if not, "
                "pass group=False."
            ),
            columns=trial.columns,
            evidence=trial.evidence,
        )
    ]


def _is_doubtful(trial: SplitTrial, stage: SplitStage) -> bool:
    """Rows to come are mostly from known places, but seldom from a known clump."""
    if trial.columns:
        return trial.gain_lost > MOSTLY
    return trial.gain_lost > MOSTLY * (0.2 if is_large(trial, stage.dataset) else 0.7)
