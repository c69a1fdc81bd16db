"""Stored values as a zip of JSON and raw bytes. Reading one runs no code from it."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from holdwater.errors import HoldwaterError
from holdwater.limits import MOST_MODEL_BYTES, MOST_MODEL_ENTRIES, most_unpacked_bytes
from holdwater.persistence.estimators import dump_estimator
from holdwater.persistence.tags import class_of, tag_of
from holdwater.stored import Foreign, Stored

VERSION = 2
MANIFEST, VALUES, BLOCKS = "manifest.json", "values.json", "blocks.bin"
# Parsed JSON takes many times its size in memory.
MOST_JSON_BYTES = 100_000_000
ALIGNMENT = 16


class Packer:
    """Turns a value into a JSON table of its objects and one run of bytes.

    A file `for_sharing` holds values as they are once anonymised, and is known to load.
    """

    def __init__(self, for_sharing: bool = False) -> None:
        self.for_sharing = for_sharing
        self.objects: list[Any] = []
        self.blocks = bytearray()
        # Keeping each value alive stops another from taking its id.
        self.seen: dict[int, tuple[Any, int]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple | list):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item) for key, item in value.items()}}
        if id(value) not in self.seen:
            self.objects.append(self._describe(value))
            self.seen[id(value)] = (value, len(self.objects) - 1)
        return {"object": self.seen[id(value)][1]}

    def _describe(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return {"array": self._add(value.tobytes()), "of": [value.dtype.str, value.shape]}
        if isinstance(value, bytes):
            return {"bytes": self._add(value)}
        if isinstance(value, Foreign):
            return {"skops": self._add(dump_estimator(value, verify=self.for_sharing))}
        if not isinstance(value, Stored):
            raise HoldwaterError(f"A model file cannot hold a {type(value).__name__}.")
        value = value.anonymised() if self.for_sharing else value
        state = {key: self.pack(item) for key, item in value.__getstate__().items()}
        return {"class": tag_of(type(value)), "fields": state}

    def _add(self, data: bytes) -> list[int]:
        self.blocks += bytes(-len(self.blocks) % ALIGNMENT)
        self.blocks += data
        return [len(self.blocks) - len(data), len(self.blocks)]


def write_archive(value: Any, path: Path, kind: str, packer: Packer) -> None:
    root = packer.pack(value)
    values = json.dumps({"objects": packer.objects, "root": root}, separators=(",", ":")).encode()
    if len(values) > MOST_JSON_BYTES or len(values) + len(packer.blocks) > MOST_MODEL_BYTES:
        raise HoldwaterError("The model is past the size limit for a file. Use fewer trees.")
    manifest = {"format": kind, "version": VERSION, "sha256": _digest(values, packer.blocks)}
    header = json.dumps(manifest).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in ((MANIFEST, header), (VALUES, values), (BLOCKS, packer.blocks)):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def _digest(values: bytes, blocks: bytes | bytearray) -> str:
    digest = hashlib.sha256(values)
    digest.update(blocks)
    return digest.hexdigest()


def read_archive(
    path: Path,
    accept: Callable[[dict[str, Any]], None],
    foreign: Callable[[list[bytes]], list[Any]],
) -> Any:
    """`accept` may refuse the manifest, and `foreign` loads all of the user's estimators."""
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        texts = sum(entry.file_size for entry in entries if entry.filename != BLOCKS)
        size = sum(entry.file_size for entry in entries)
        most = min(MOST_MODEL_BYTES, most_unpacked_bytes(path.stat().st_size))
        if len(entries) > MOST_MODEL_ENTRIES or size > most or texts > MOST_JSON_BYTES:
            raise HoldwaterError(f"{path.name} unpacks to more than a model file may hold.")

        def read(name: str) -> bytes:
            with archive.open(name) as member:
                return member.read(archive.getinfo(name).file_size)

        manifest = json.loads(read(MANIFEST))
        accept(manifest)
        values, blocks = read(VALUES), read(BLOCKS)
    if manifest["sha256"] != _digest(values, blocks):
        raise ValueError("its checksum does not match")
    table = json.loads(values)
    dumped = [blocks[slice(*each["skops"])] for each in table["objects"] if "skops" in each]
    estimators = iter(foreign(dumped) if dumped else ())
    objects: list[Any] = []
    for described in table["objects"]:
        objects.append(
            _rebuild(described, objects, memoryview(blocks), estimators, manifest["version"])
        )
    return _unpack(table["root"], objects)


def _unpack(packed: Any, objects: list[Any]) -> Any:
    if isinstance(packed, list):
        return tuple(_unpack(item, objects) for item in packed)
    if not isinstance(packed, dict):
        return packed
    if "object" in packed:
        return objects[packed["object"]]
    return {key: _unpack(item, objects) for key, item in packed["dict"].items()}


def _rebuild(
    described: dict[str, Any],
    objects: list[Any],
    blocks: memoryview,
    estimators: Iterator[Any],
    version: int,
) -> Any:
    if "array" in described:
        dtype, shape = described["of"]
        return np.frombuffer(blocks[slice(*described["array"])], dtype).reshape(shape)
    if "bytes" in described:
        return bytes(blocks[slice(*described["bytes"])])
    if "skops" in described:
        return Foreign(next(estimators))
    stored = {name: _unpack(packed, objects) for name, packed in described["fields"].items()}
    return class_of(described["class"]).restored(stored, version)
