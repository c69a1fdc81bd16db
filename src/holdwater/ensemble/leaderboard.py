"""Each candidate's training score beside its validation score."""

from dataclasses import replace

import numpy as np

from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.stack import BASELINE_NAME, BLEND
from holdwater.ensemble.variants import variant_settings
from holdwater.scoring.intervals import Evaluator
from holdwater.summary import Entry, Gain, Score

TRAINING_SCORE_ROWS = 3_000


def rank(built: ValidatedStack, runner: Runner) -> tuple[tuple[Entry, ...], Gain | None]:
    """The leaderboard, top layer first, and the gain of the top over the best single member."""
    scorer, rows, evaluator = built.spec.scorer, built.judged, _evaluator(built)
    shown = _shown(built, {name: each[rows] for name, each in built.predictions.items()}, rows)
    scored = runner.here().map(
        lambda _, each: evaluator.score(each), None, [*shown.values()], "Ranking"
    )
    scores, train = dict(zip(shown, scored, strict=True)), _training_scores(built, runner)
    depth = {name: at for at, layer in enumerate(built.layers, 1) for name in layer.predictions}
    seconds = {name: each for layer in built.layers for name, each in layer.seconds.items()}
    blendable = {*built.layers[-1].slots, *built.stack.weights}
    own = {name: each for layer in built.spec.layers or () for name, each in layer.items()}
    usual = built.validation.candidates.items() if built.spec.extra else ()
    others = [each.learner.name for name, each in usual if name not in built.spec.extra]
    settings = variant_settings(own | built.spec.extra, others)
    entries = [
        Entry(
            candidate=name,
            layer=depth.get(name, len(built.layers) + 1),
            train=train.get(name),
            validation=score.value,
            low=score.low,
            high=score.high,
            weight=built.stack.weights.get(name, 0.0) if name in blendable else None,
            seconds=seconds.get(name, 0.0),
            settings=settings.get(name, ""),
        )
        for name, score in scores.items()
    ]
    entries.sort(
        key=lambda e: (e.candidate == BASELINE_NAME, -e.layer, -scorer.sign * e.validation)
    )
    best = next(entry.candidate for entry in entries if entry.layer == 1)
    if built.winner in built.layers[0].predictions:
        return tuple(entries), None
    return tuple(entries), versus(built, built.winner, best)[2]


def versus(built: ValidatedStack, candidate: str, rival: str) -> tuple[Score, Score, Gain]:
    rows = built.judged
    shown = _shown(
        built, {name: built.predictions[name][rows] for name in (candidate, rival)}, rows
    )
    return _evaluator(built).versus((candidate, rival), shown[candidate], shown[rival])


def _evaluator(built: ValidatedStack) -> Evaluator:
    return Evaluator.of(
        built.spec.scorer, built.data, built.judged, len(built.validation.folds) > 1
    )


def _shown(
    built: ValidatedStack, outputs: dict[str, np.ndarray], rows: np.ndarray
) -> dict[str, np.ndarray]:
    """For the pinball loss, each candidate's quantiles lie as far from it as the winner's do."""
    shown = {name: _decided(built, name, output) for name, output in outputs.items()}
    levels, conformal = built.spec.scorer.levels, built.stack.conformal
    if not levels or conformal is None:
        return shown
    centre = outputs[built.winner]
    reach = conformal.quantiles(built.data.inputs.take(rows), centre, levels) - centre
    return shown | {
        name: np.hstack([shown[name], built.data.objective.natural(output + reach)])
        for name, output in outputs.items()
        if name != BASELINE_NAME
    }


def _decided(built: ValidatedStack, name: str, output: np.ndarray) -> np.ndarray:
    """As the metric reads it. Only the winner has a calibration and a tuned threshold."""
    if name == BASELINE_NAME and built.spec.scorer.ranks:
        output = np.broadcast_to(output[0], output.shape)
    if name != built.winner:
        return built.data.objective.natural(output)
    return built.stack.decision.shown_to(built.spec.scorer, built.stack.finished(output))


def _training_scores(built: ValidatedStack, runner: Runner) -> dict[str, float]:
    """The last fold's models, on a sample of the rows that they were trained on."""
    data, rows = built.data, built.validation.folds[-1].train
    rows = rows[data.rule.take(rows).sample(TRAINING_SCORE_ROWS, data.seed)]
    last = {name: each.members[-1:] for name, each in built.validation.candidates.items()}
    everything = replace(built.stack, layers=tuple(layer.slots for layer in built.layers))
    stack, names = everything.with_first_layer(last), [*built.predictions, BLEND]
    chunks = [data.inputs.take(part) for part in np.array_split(rows, min(2, len(rows)))]
    parts = runner.here().map(lambda _, part: stack.outputs(part, names), None, chunks, "Ranking")
    outputs = {name: np.vstack([part[name] for part in parts]) for name in built.predictions}
    known = ~np.any([np.isnan(output[:, 0]) for output in outputs.values()], axis=0)
    rows, outputs = rows[known], {name: output[known] for name, output in outputs.items()}
    weight = None if data.weight is None else data.weight[rows]
    return {
        name: built.spec.scorer(data.target[rows], shown, weight)
        for name, shown in _shown(built, outputs, rows).items()
    }
