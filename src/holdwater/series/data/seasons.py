"""Finding the season of series that have no calendar."""

import numpy as np

from holdwater.series.data.panel import Origins, Panel, mean_where, ratio, slope_of

MOST_SERIES = 300
MOST_STEPS = 5_000


def find_seasons(
    panel: Panel, cut: np.ndarray, calendar: tuple[int, ...] | None
) -> tuple[int, ...]:
    """The calendar's periods that the history spans, or with none, the one that it shows."""
    if calendar is not None:
        return tuple(period for period in calendar if period + 2 < panel.lengths.max()) or (1,)
    series = np.flatnonzero(cut >= 8)
    series = series[:: len(series) // MOST_SERIES + 1]
    if not len(series):
        return (1,)
    steps = int(min(cut[series].max(), MOST_STEPS))
    values, real = panel.history(Origins(series, cut[series]), steps)
    longest = int(min(np.median(cut[series]), steps) / 2.2)
    # Changes show a sharp season through any trend; levels show a smooth one through noise.
    changes = _autocorrelation(np.diff(values, axis=1), real[:, :-1])
    levels = _autocorrelation(values - slope_of(values, real) * np.arange(steps), real)
    chance = 4 / np.sqrt(real.sum())
    sharp = _period(changes, longest, max(chance, 0.25 if len(series) < 10 else 0.1))
    return (sharp or _period(levels, longest, max(chance, 0.5)) or 1,)


def _autocorrelation(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    centred = (values - mean_where(values, real)) * real
    # What is left of an exact line is rounding, whose pattern is no season.
    centred[np.abs(centred).max(axis=1) <= 1e-9 * np.abs(values).max(axis=1)] = 0
    power = np.abs(np.fft.rfft(centred, 2 * centred.shape[1])) ** 2
    sums = np.fft.irfft(power)[:, : centred.shape[1]]
    return ratio(sums, sums[:, :1]).mean(axis=0)


def _period(correlation: np.ndarray, longest: int, least: float) -> int | None:
    """The shortest lag that is about the highest peak between two troughs."""
    peaks = {}
    for lag in np.flatnonzero(correlation[: longest + 1] > least).tolist():
        if lag < 2:
            continue
        before = correlation[max(lag // 2, 2 - (lag == 2)) : lag]
        after = correlation[lag + 1 : lag + max(lag // 2, 1) + 1]
        highest = correlation[lag] >= max(before.max(), after.max())
        if highest and correlation[lag] - max(before.min(), after.min()) > least:
            peaks[lag] = correlation[lag]
    return next((lag for lag, peak in peaks.items() if peak > 0.7 * max(peaks.values())), None)
