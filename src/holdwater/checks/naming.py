"""What a column's name suggests."""

import re

ID_WORDS = frozenset({"id", "idx", "index", "no", "nr", "num", "number", "key", "uuid", "guid"})


def words_of(name: str) -> list[str]:
    """`patientID`, `patient_id` and `patientid` all give patient and id."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)]
    return [part for word in words for part in re.split(r"(?<=\w{4})(id|date)$", word) if part]


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())
