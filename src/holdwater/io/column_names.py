"""Column names: matching the ones that users type, and tidying the ones that files hold."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from holdwater.errors import HoldwaterError, did_you_mean, listed


def name_key(name: object) -> str:
    """What two spellings of one name share."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find_column(name: object, names: Iterable[str], where: str) -> str:
    """The column that `name` means: itself, or else the one that differs in case or spacing."""
    names = list(names)
    found = match_columns([str(name)], names, where)
    if not found:
        raise HoldwaterError(f"No column {name!r} in {where}. {did_you_mean(name, names)}")
    return found[str(name)]


def match_columns(wanted: Iterable[str], names: Iterable[str], where: str) -> dict[str, str]:
    """Each wanted name that has a column, with that column's name."""
    wanted, present = list(wanted), dict.fromkeys(names)
    found = {name: name for name in wanted if name in present}
    if len(found) == len(wanted):
        return found
    by_key: dict[str, list[str]] = {}
    for name in present:
        if name not in found:
            by_key.setdefault(name_key(name), []).append(name)
    for name in wanted:
        if name not in found and (matches := by_key.pop(name_key(name), None)):
            if len(matches) > 1:
                raise HoldwaterError(
                    f"{name!r} could be any of {listed(matches)} in {where}. "
                    "Spell it exactly as one of them."
                )
            found[name] = matches[0]
    return found


def literal_name(name: str) -> str:
    """Polars takes '*' and '^...$' for patterns. A trailing space, which matching ignores and
    nobody sees, makes them plain names."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return name + " " if is_pattern else name


def distinct_names(names: list[str]) -> tuple[list[str], list[str]]:
    """The names with each repeat numbered, as in 'price (2)', and a note on the repeats."""
    taken, seen = set(names), Counter[str]()
    result, renamed = [], []
    for name in names:
        seen[name] += 1
        new = name
        if seen[name] > 1:
            while (new := f"{name} ({seen[name]})") in taken:
                seen[name] += 1
            taken.add(new)
            renamed.append(new)
        result.append(literal_name(new))
    if not renamed:
        return result, []
    repeated = [name for name, count in seen.items() if count > 1]
    return result, [
        f"More than one column is called {listed(repeated)}: read the repeats as {listed(renamed)}."
    ]
