"""A training matrix spread over a cluster's workers, and LightGBM trained across it."""

import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from holdwater.engine.cluster import Cluster
from holdwater.errors import HoldwaterError


@dataclass(eq=False)
class Partitions:
    cluster: Cluster
    # Dask arrays of one block each: the features, the labels and the weights.
    blocks: tuple[list[Any], ...] = field(default_factory=lambda: ([], [], []))
    rows: int = 0

    def add(self, *arrays: np.ndarray) -> None:
        """Deals the rows out evenly, since each worker finds bin edges from its own rows."""
        import dask.array

        client = self.cluster.client
        workers = sorted(client.nthreads())[: len(arrays[0])]
        for turn, worker in enumerate(workers):
            dealt = [each[turn :: len(workers)].astype(np.float32) for each in arrays]
            futures = client.scatter(dealt, workers=[worker], hash=False)
            for blocks, future, each in zip(self.blocks, futures, dealt, strict=True):
                blocks.append(dask.array.from_delayed(future, each.shape, each.dtype))
        self.rows += len(arrays[0])

    def boost(self, settings: dict[str, Any], rounds: int, categories: list[int]) -> Any:
        """The regressor serves classes too: it takes the objective and the codes as they are."""
        import dask.array
        from lightgbm.dask import DaskLGBMRegressor

        matrix, labels, weights = (dask.array.concatenate(each) for each in self.blocks)
        settings = {key: value for key, value in settings.items() if key != "num_threads"}
        model = DaskLGBMRegressor(client=self.cluster.client, n_estimators=rounds, **settings)
        try:
            # LightGBM prints its progress, and stdout is for results.
            with (
                self.cluster.client.as_current(),
                redirect_stdout(sys.stderr),
                warnings.catch_warnings(),
            ):
                warnings.filterwarnings("ignore", "Parameter n_jobs will be ignored")
                model.fit(matrix, labels, sample_weight=weights, categorical_feature=categories)
        except Exception as error:
            raise HoldwaterError(
                f"Training across the workers failed ({error}). It needs every worker to stay up "
                "and to hold its share of the table, so add memory or workers and run it again."
            ) from error
        return model.booster_
