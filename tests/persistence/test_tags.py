import json
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, fields
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

import holdwater
from holdwater.persistence.archive import VERSION
from holdwater.persistence.tags import HOMES, class_of
from holdwater.stored import Stored, renamed

RELEASED = Path(__file__).with_name("released")
SNAPSHOTS = sorted(RELEASED.glob("format-*.json"))
# Results of jobs, which go in the cache and never in a model file.
CACHE_ONLY = ("Outcome", "Attempt")


def released_fields(snapshot):
    return {
        tag: names
        for tag, names in json.loads(snapshot.read_text()).items()
        if not tag.endswith(CACHE_ONLY)
    }


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.stem)
def test_every_released_field_is_kept_or_upgraded(snapshot):
    for tag, names in released_fields(snapshot).items():
        kind = class_of(tag)
        gone = set(names) - {each.name for each in fields(kind)}
        assert not gone or kind.upgraded.__func__ is not Stored.upgraded.__func__, (tag, gone)


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.stem)
def test_every_released_class_is_in_a_released_file(snapshot):
    held = set()
    for path in RELEASED.glob("*.hw"):
        with zipfile.ZipFile(path) as file:
            held |= {each.get("class") for each in json.loads(file.read("values.json"))["objects"]}
    assert set(released_fields(snapshot)) - held == set()


def subclasses(kind):
    return {each for child in kind.__subclasses__() for each in (child, *subclasses(child))}


def test_every_stored_class_has_a_tag():
    for module in walk_packages(holdwater.__path__, "holdwater."):
        if not module.name.endswith("__main__"):
            with suppress(ImportError):  # Of an extra.
                import_module(module.name)
    ours = {each for each in subclasses(Stored) if each.__module__.startswith("holdwater.")}
    assert ours == set(map(class_of, HOMES))


def test_tags_and_fields_are_those_of_the_current_version():
    """If this fails, the format has changed: see "The model file" in CONTRIBUTING.md."""
    snapshot = json.loads((RELEASED / f"format-{VERSION}.json").read_text())
    assert {tag: [each.name for each in fields(class_of(tag))] for tag in HOMES} == snapshot


@dataclass(frozen=True)
class Grown(Stored):
    size: int
    unit: str = "m"
    extras: dict = field(default_factory=dict)

    @classmethod
    def upgraded(cls, stored, version):
        return renamed(stored, length="size") if version < 2 else stored


def test_an_older_file_gets_new_names_and_defaults():
    assert Grown.restored({"length": 3}, version=1) == Grown(3, "m", {})
    assert Grown.restored({"size": 3, "extras": {"a": 1}}, version=2) == Grown(3, "m", {"a": 1})


@pytest.mark.parametrize("tag", ["cli.main", "errors.HoldwaterError", "__main__.main"])
def test_a_file_cannot_name_anything_but_a_stored_class(tag):
    with pytest.raises(ValueError, match="cannot hold"):
        class_of(tag)
