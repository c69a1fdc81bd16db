"""One dense layer on windows of 20 values, beside naive and the exact least-squares fit."""

import numpy as np

import holdwater as hw

SPLIT, LAGS = 1_000, 20

time = np.arange(4 * 365 + 1)
phase = time % 365 / 365
season = np.where(phase < 0.4, np.cos(2 * np.pi * phase), np.exp(-3 * phase))
noise = np.random.default_rng(42).normal(size=len(time))
series = 10 + 0.05 * time + 40 * season + 5 * noise

dense = hw.Learner("dense", learning_rate=0.001, momentum=0.9, epochs=100, batch_size=32)
result = hw.forecast(
    series,
    horizon=1,
    lags=LAGS,
    layers=[[dense]],
    test=f"time>={SPLIT}",
    metric="mae",
    # Keep the model that was tested, which has seen nothing from the split on.
    train_on_all=False,
)
print(result)
print()
for term, estimate in result.model.coefficients.iter_rows():
    print(f"  {term:<7}{estimate:8.4f}")

inputs, targets = hw.windows(series, lags=LAGS)
inputs = np.column_stack([inputs, np.ones(len(inputs))])
earlier = time[LAGS:] < SPLIT
exact = np.linalg.lstsq(inputs[earlier], targets[earlier])[0]

errors = {
    "dense": result.test_score.value,
    "least squares": np.abs(inputs[~earlier] @ exact - targets[~earlier]).mean(),
    "naive": np.abs(np.diff(series)[SPLIT - 1 :]).mean(),
}
print(f"\nMean absolute error from step {SPLIT} on:")
for name, error in errors.items():
    print(f"  {name:<14}{error:.3f}")
