"""How columns go together. A wrong join breaks that, and leaves each column looking as it did."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from holdwater.explain.histogram import Histogram
from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.stored import Stored

MOST_COLUMNS = 40
FEWEST_COMPARED = 30
RIDGE = 0.01
# A weaker correlation with the other columns is not watched.
LEAST_STRENGTH = 0.15
LEAST_LOST = 0.2
SCORES = 2


@dataclass(frozen=True)
class BrokenLink:
    column: str
    # The other column that it went with most.
    partner: str
    # How much of its correlation with the other columns is gone. Shuffling it in some of the rows
    # takes away their share.
    share: float


@dataclass(frozen=True, eq=False)
class Links(Stored):
    """Each bin has two scores: its rank or how common it is, and its rows' mean prediction."""

    scores: dict[str, np.ndarray]
    correlations: np.ndarray
    rows: int
    # The most that any link weakened in one period, or one set of entities, of the training rows.
    usual: float = 0.0

    @classmethod
    def of(
        cls,
        histograms: Mapping[str, Histogram],
        bins: Mapping[str, np.ndarray],
        predicted: np.ndarray,
    ) -> "Links":
        """`bins` are of the rows of `predicted`, for the columns in order of reliance."""
        centred = predicted - predicted.mean(axis=0)
        leading = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        names = list(bins)[:MOST_COLUMNS]
        scores = {name: _scores(histograms[name], bins[name], leading) for name in names}
        links = cls(scores, np.empty(0), len(predicted))
        return replace(links, correlations=links._covariances(bins))

    def broken(
        self, bins: Mapping[str, np.ndarray], ignored: Collection[str], risk: float
    ) -> list[BrokenLink]:
        """Among the columns that are not `ignored`, which are those known to have changed."""
        names, rows = list(self.scores), len(next(iter(bins.values())))
        left = [at for at, name in enumerate(names) if name not in ignored]
        found: list[BrokenLink] = []
        covariances = self._covariances(bins)
        while len(left) > 1 and rows >= FEWEST_COMPARED:
            lost = self._weakening(covariances, rows, left, risk)
            if lost.max() <= self.usual + LEAST_LOST:
                break
            # A broken column weakens its partners too, but less. Of two that had only each
            # other, the one that matters more is named.
            worst = int(np.argmax(lost >= 0.9 * lost.max()))
            at = left.pop(worst)
            own = np.abs(self.correlations[SCORES * at : SCORES * (at + 1)]).max(axis=0)
            partner = left[own.reshape(-1, SCORES).max(axis=1)[left].argmax()]
            found.append(BrokenLink(names[at], names[partner], min(float(lost[worst]), 1.0)))
        return found

    def _covariances(self, bins: Mapping[str, np.ndarray]) -> np.ndarray:
        values = np.hstack([table[bins[name]] for name, table in self.scores.items()])
        values -= values.mean(axis=0)
        return values.T @ values / len(values)

    def _weakening(
        self, covariances: np.ndarray, rows: int, columns: list[int], risk: float
    ) -> np.ndarray:
        """Per column, the share lost of its correlation with the best guess from the others."""
        at = (SCORES * np.array(columns)[:, None] + np.arange(SCORES)).ravel()
        before, now = self.correlations[np.ix_(at, at)], covariances[np.ix_(at, at)]
        precision = np.linalg.inv(before + RIDGE * np.eye(len(at)))
        own = np.kron(np.eye(len(columns)), np.ones((SCORES, SCORES)))
        guesses = np.eye(len(at)) - precision @ np.linalg.inv(precision * own)

        def strength(matrix: np.ndarray) -> np.ndarray:
            shared = matrix @ guesses
            spread = np.sqrt(np.abs(np.diag(matrix) * (guesses * shared).sum(axis=0)))
            return np.diag(shared) / np.maximum(spread, 1e-9)

        # The guesses were fitted to the training rows, so they do a little worse on any others.
        optimism = (self.rows + len(at)) / max(self.rows - len(at), 1)
        expected = np.sqrt(np.maximum(1 - (1 - strength(before) ** 2) * optimism, 0))
        # Scores that rest on a few rare bins vary more than the usual formula says.
        noise = np.sqrt((1 / rows + 1 / self.rows) * np.maximum(1 - expected**2, 0.3)) * 1.25
        drop = expected - strength(now)
        clear = (expected > LEAST_STRENGTH) & (drop > -NormalDist().inv_cdf(risk / len(at)) * noise)
        lost = np.where(clear, drop / np.maximum(expected, LEAST_STRENGTH), 0)
        return lost.reshape(-1, SCORES).max(axis=1)


def _scores(histogram: Histogram, bins: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    sizes = np.bincount(bins, minlength=len(histogram.counts))
    shares = sizes / len(bins)
    order = shares if histogram.is_category else np.cumsum(shares) - shares / 2
    effect = np.bincount(bins, predicted, len(sizes)) / (sizes + 4 * FEWEST_ROWS)
    scores = np.column_stack([order, effect])
    scores[sizes < FEWEST_ROWS] = shares @ scores
    scores -= shares @ scores
    # A rare bin with an extreme score would decide a correlation by itself.
    for _ in range(2):
        spread = np.sqrt(shares @ scores**2)
        scores = np.clip(np.divide(scores, spread, where=spread > 1e-12, out=0 * scores), -4, 4)
    return scores
