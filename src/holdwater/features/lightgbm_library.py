"""LightGBM through its C API.

Its Python package imports scikit-learn and pandas, which takes longer than many a whole fit.
"""

import ctypes
import runpy
import weakref
from collections.abc import Mapping
from ctypes import byref, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError

FLOAT32, FLOAT64 = 0, 1
ROW_MAJOR, BY_GAIN = 1, 1


@cache
def library() -> ctypes.CDLL:
    spec = find_spec("lightgbm")
    if spec is None or spec.origin is None:
        raise HoldwaterError("LightGBM is not installed. Install it with: pip install lightgbm")
    try:
        # The package's own search for its library, run without the rest of the package.
        loaded = runpy.run_path(str(Path(spec.origin).with_name("libpath.py")))["_LIB"]
    except OSError as error:
        raise HoldwaterError(
            f"LightGBM cannot load ({error}). It needs OpenMP: install it with 'apt install "
            "libgomp1' (Debian, Ubuntu), 'dnf install libgomp' (Fedora) or 'brew install libomp' "
            "(macOS), or on Windows install the Visual C++ Redistributable."
        ) from error
    loaded.LGBM_GetLastError.restype = ctypes.c_char_p
    return loaded


def _call(name: str, *arguments: Any) -> None:
    passed = (each.ctypes if isinstance(each, np.ndarray) else each for each in arguments)
    if getattr(library(), f"LGBM_{name}")(*passed):
        raise ValueError(library().LGBM_GetLastError().decode())


def _written(settings: Mapping[str, Any]) -> bytes:
    return " ".join(f"{key}={value}" for key, value in settings.items()).encode()


class Dataset:
    """Binned rows. The last `coded` columns are category codes; `bins_of` lends its bins."""

    def __init__(
        self,
        matrix: np.ndarray,
        labels: np.ndarray,
        settings: Mapping[str, Any],
        coded: int = 0,
        weight: np.ndarray | None = None,
        start: np.ndarray | None = None,
        bins_of: "Dataset | None" = None,
    ) -> None:
        self.handle, (self.rows, self.columns) = c_void_p(), matrix.shape
        if coded:
            positions = ",".join(map(str, range(self.columns - coded, self.columns)))
            settings = {**settings, "categorical_column": positions}
        _call(
            "DatasetCreateFromMat",
            np.ascontiguousarray(matrix),
            {"float32": FLOAT32, "float64": FLOAT64}[matrix.dtype.name],
            *matrix.shape,
            ROW_MAJOR,
            _written(settings),
            bins_of and bins_of.handle,
            byref(self.handle),
        )
        weakref.finalize(self, library().LGBM_DatasetFree, self.handle).atexit = False
        self._set(b"label", labels.astype(np.float32), FLOAT32)
        if weight is not None:
            self._set(b"weight", weight.astype(np.float32), FLOAT32)
        if start is not None:
            self._set(b"init_score", start.astype(np.float64).ravel("F"), FLOAT64)

    def _set(self, field: bytes, values: np.ndarray, kind: int) -> None:
        _call("DatasetSetField", self.handle, field, values, len(values), kind)


class Booster:
    def __init__(
        self, settings: Mapping[str, Any], data: Dataset, held: Dataset | None = None
    ) -> None:
        # The library reads both sets for as long as the booster lives.
        self.handle, self.data, self.held = c_void_p(), data, held
        _call("BoosterCreate", data.handle, _written(settings), byref(self.handle))
        weakref.finalize(self, library().LGBM_BoosterFree, self.handle).atexit = False
        if held is not None:
            _call("BoosterAddValidData", self.handle, held.handle)

    def grow(self) -> None:
        _call("BoosterUpdateOneIter", self.handle, byref(c_int()))

    def held_loss(self) -> float:
        count = c_int()
        _call("BoosterGetEvalCounts", self.handle, byref(count))
        losses = np.empty(count.value)
        _call("BoosterGetEval", self.handle, 1, byref(count), losses)
        return float(losses[0])

    def fitted(self, held: bool = False) -> np.ndarray:
        """The predictions of the training rows or the held ones, one output after another."""
        count = c_int64()
        _call("BoosterGetNumPredict", self.handle, int(held), byref(count))
        predicted = np.empty(count.value)
        _call("BoosterGetPredict", self.handle, int(held), byref(count), predicted)
        return predicted

    def gains(self) -> np.ndarray:
        gains = np.empty(self.data.columns)
        _call("BoosterFeatureImportance", self.handle, 0, BY_GAIN, gains)
        return gains

    def text(self, rounds: int, room: int = 2**25) -> bytes:
        """The first rounds in LightGBM's model format."""
        # Pages that are never written cost nothing, and a second try would cost double.
        buffer, size = np.empty(room, dtype=np.uint8), c_int64()
        _call(
            "BoosterSaveModelToString",
            self.handle,
            0,
            rounds,
            0,
            c_int64(room),
            byref(size),
            buffer,
        )
        if size.value > room:
            return self.text(rounds, size.value)
        return buffer[: size.value - 1].tobytes()
