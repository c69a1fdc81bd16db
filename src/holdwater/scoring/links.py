"""Between additive scores and probabilities or positive means."""

import numpy as np


def to_probabilities(scores: np.ndarray) -> np.ndarray:
    """The logistic function of one column, or the softmax of several."""
    if scores.shape[1] == 1:
        return 1 / (1 + np.exp(-np.clip(scores, -35, 35)))
    raised = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -35))
    return raised / raised.sum(axis=1, keepdims=True)


def exponential(scores: np.ndarray) -> np.ndarray:
    """Never 0 or infinite, in single precision either."""
    limit = 60 if scores.dtype == np.float32 else 300
    return np.exp(np.clip(scores, -limit, limit))


def to_scores(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.log(clipped / (1 - clipped) if clipped.shape[1] == 1 else clipped)


def cross_entropy(scores: np.ndarray, outputs: np.ndarray, weight: np.ndarray) -> float:
    """The weighted sum, not the mean."""
    top = scores.max(axis=1, keepdims=True)
    if scores.shape[1] == 1:
        total = np.maximum(top, 0) + np.log1p(np.exp(-np.abs(top)))
    else:
        total = top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))
    return float(weight @ (total[:, 0] - (scores * outputs).sum(axis=1)).astype(float))


def in_all_classes(probabilities: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    """Probabilities of the classes that a fit saw, as the columns that every learner returns."""
    full = np.zeros((len(probabilities), classes))
    full[:, present] = probabilities
    return full[:, 1:] if classes == 2 else full
