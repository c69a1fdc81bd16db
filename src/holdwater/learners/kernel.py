"""Ridge regression with a Laplace kernel. The model holds encoded rows, or centroids of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from holdwater.features.anonymity import FEWEST_ROWS, centroids, clusters
from holdwater.features.encoding import Features
from holdwater.learners.contract import Algorithm, Fit, Problem
from holdwater.learners.tiles import in_tiles
from holdwater.scoring.links import cross_entropy, to_probabilities, to_scores
from holdwater.stored import Stored

DEFAULTS = {"alpha": None, "width": 2.0, "max_rows": 4_000, "centroids": False}
PENALTIES = np.logspace(-3, 1.5, 10)
TUNING_ROWS = 500
NOISE = 0.25
CENTROIDS, MOST_CLUSTERINGS = 1_200, 3
CHUNK_ROWS = 128
CENTRES_IN_CACHE = 1_000


@dataclass(frozen=True, eq=False)
class Kernel(Stored):
    centres: np.ndarray
    reach: float
    weights: np.ndarray
    bias: np.ndarray
    logistic: bool

    @cached_property
    def lifted_blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The centres and their weights, in pieces that stay in the processor's cache."""
        lifted, weights = _lifted(self.centres / np.float32(self.reach)), self.weights / self.size
        pieces = np.array_split(np.arange(len(weights)), len(weights) // CENTRES_IN_CACHE + 1)
        return [(lifted[:, at].copy(), weights[at].astype(np.float32)) for at in pieces]

    @cached_property
    def size(self) -> float:
        """The weights are in the target's units, which float32 may not reach."""
        return float(np.abs(self.weights).max()) or 1.0

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        def weighted(tiles: np.ndarray) -> np.ndarray:
            rows = _raised(tiles)
            parts = [_fading(rows @ lifted) @ weights for lifted, weights in self.lifted_blocks]
            return np.sum(parts, axis=0, dtype=float)

        scores = self.size * in_tiles(weighted, matrix / np.float32(self.reach), 2) + self.bias
        return to_probabilities(scores) if self.logistic else scores


def _lifted(centres: np.ndarray) -> np.ndarray:
    squares = (centres**2).sum(axis=1, keepdims=True)
    return np.hstack([-2 * centres, np.ones_like(squares), squares]).T


def _raised(rows: np.ndarray) -> np.ndarray:
    """Rows whose product with lifted centres is their squared distance."""
    squares = (rows**2).sum(axis=-1, keepdims=True)
    # The offset rounds the kernel's tip, where a root would magnify rounding errors.
    return np.concatenate([rows, squares + 1e-5, np.ones_like(squares)], axis=-1)


def _fading(squares: np.ndarray) -> np.ndarray:
    np.sqrt(np.abs(squares, out=squares), out=squares)
    return np.exp(np.negative(squares, out=squares), out=squares)


def _similarity(rows: np.ndarray, lifted: np.ndarray) -> np.ndarray:
    return _fading(_raised(rows) @ lifted)


def _solve(gram: np.ndarray, ridge: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Overwrites `gram`. A factorisation by blocks does its work in products that free the GIL."""
    from scipy.linalg import cho_solve

    gram[np.diag_indices_from(gram)] += ridge
    for start in range(0, len(gram), CHUNK_ROWS):
        block = slice(start, start + CHUNK_ROWS)
        panel = gram[start:, block] - gram[start:, :start] @ gram[block, :start].T
        corner = np.linalg.cholesky(panel[:CHUNK_ROWS].astype(float))
        gram[start:, block] = panel @ np.linalg.inv(corner).T.astype(gram.dtype)
    return cho_solve((gram.T, False), outputs.astype(gram.dtype), check_finite=False)


def _tune(problem: Problem, scaled: np.ndarray, centred: np.ndarray) -> dict[str, float]:
    """The penalty, and the slope that turns outputs into log odds, from a sample's held rows."""
    train, held = problem.train, problem.train.holdout
    if held is None:
        return {"alpha": 0.3, "slope": 4.0}
    seen, unseen = (rows[:: -(-len(rows) // TUNING_ROWS)] for rows in (held.train, held.scored))
    lifted = _lifted(scaled[seen].astype(float))
    spectrum, basis = np.linalg.eigh(_similarity(scaled[seen], lifted))
    across, along = _similarity(scaled[unseen], lifted) @ basis, basis.T @ centred[seen]
    guesses = [across @ (along / (spectrum[:, None] + penalty)) for penalty in PENALTIES]
    weight = train.importance[unseen]
    errors = [weight @ ((guess - centred[unseen]) ** 2).sum(axis=1) for guess in guesses]
    return {"alpha": float(PENALTIES[np.argmin(errors)])}


def _calibrated(problem: Problem, rows: np.ndarray, guesses: np.ndarray) -> dict[str, float]:
    train = problem.train
    prior = train.best_constant
    tried = [(slope, lean) for slope in np.geomspace(2, 40, 14) for lean in (0.05, 0.5, 1.0)]
    slope, lean = min(
        tried,
        key=lambda pair: cross_entropy(
            pair[0] * guesses + _bias(prior, *pair), train.outputs[rows], train.importance[rows]
        ),
    )
    return {"slope": float(slope), "lean": lean}


def _bias(prior: np.ndarray, slope: float, lean: float) -> np.ndarray:
    """Between reading the output as a vote (`lean` 0) and as a change to the prior odds (1)."""
    vote = slope * (prior - 0.5 if len(prior) == 1 else prior)
    return (1 - lean) * vote + lean * to_scores(prior[None])[0]


def _centroids(rows: np.ndarray, seed: int) -> np.ndarray:
    """Few rows are clustered several times over, for more centres to stand in for them."""
    turns = int(np.clip(CENTROIDS * FEWEST_ROWS // len(rows), 1, MOST_CLUSTERINGS))
    return np.vstack([centroids(rows, clusters(rows, seed + turn)) for turn in range(turns)])


def fit(problem: Problem) -> Fit:
    matrix, train, settings = problem.matrix, problem.train, problem.settings
    logistic, prior = train.objective.is_classification, train.best_constant
    reach = settings["width"] * float(np.sqrt(2 * matrix[::5].var(axis=0).sum()) or 1)
    spread = 1.0 if logistic else float(train.y.std()) or 1.0
    scaled, centred = matrix / np.float32(reach), (train.outputs - prior) / spread
    found = {"slope": 4.0, "lean": 1.0, **problem.found}
    if settings["alpha"] is not None:
        found["alpha"] = max(settings["alpha"], PENALTIES[0])
    elif not problem.found:
        found |= _tune(problem, scaled, centred)
    held = train.holdout if logistic and not problem.found else None
    rows = np.arange(len(train)) if held is None else held.train
    rows = np.sort(np.random.default_rng(problem.seed).permutation(rows)[: settings["max_rows"]])
    problem.clock.check()
    importance, centres = train.importance[rows], matrix[rows]
    if settings["centroids"]:
        centres = _centroids(centres, problem.seed)
    lifted = _lifted(centres / np.float32(reach))
    similarity = _similarity(scaled[rows], lifted)
    if settings["centroids"]:
        # Least squares on all the rows. Squaring the similarities needs double precision.
        root, placed = np.sqrt(importance)[:, None], centres.astype(float) / reach
        # What the centroids cannot express of a row counts as noise.
        penalty = found["alpha"] + NOISE * float(1 - similarity.max(axis=1).mean())
        weighted = similarity * root
        gram = weighted.T @ weighted + penalty * _similarity(placed, _lifted(placed))
        jitter = np.full(len(gram), 1e-4 * penalty)
        weights = _solve(gram, jitter, weighted.T @ (centred[rows] * root))
    else:
        weights = _solve(similarity, found["alpha"] / importance, centred[rows]).astype(float)
    if not logistic:
        return Fit(Kernel(centres, reach, weights * spread, prior, False), found)
    if held is not None:
        scored = held.scored[:: -(-len(held.scored) // 2_000)]
        found |= _calibrated(problem, scored, _similarity(scaled[scored], lifted) @ weights)
    bias = _bias(prior, found["slope"], found["lean"])
    return Fit(Kernel(centres, reach, weights * found["slope"], bias, True), found)


ALGORITHM = Algorithm(
    fit,
    Features(numbers="soft", categories="dummies+means"),
    DEFAULTS,
    keeps_rows=lambda settings: not settings["centroids"],
)
