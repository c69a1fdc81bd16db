from random import Random

import pytest

from holdwater.errors import without_examples


@pytest.mark.parametrize(
    "levels",
    ["AA Aa aa", "c C o O x", "AAA Aaa BBB Baa", "AaBb AABB aabb", "mW MW", "shop_a shop_A", "t T"],
)
def test_codes_that_differ_in_case_stay_apart(typed, later, levels):
    cells = levels.split() * 20
    column, values, notes = typed(cells)
    assert column.case_sensitive and values == cells and "kept apart" in notes[0]
    assert later(cells, cells[1:]) == cells[1:]


def test_random_ids_stay_apart(typed):
    random = Random(0)
    cells = ["".join(random.choices("abcdeABCDE", k=4)) for _ in range(500)]
    assert typed(cells)[1] == cells


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["London", "London", "LONDON", "london", "York"], {"London", "York"}),
        (["Yes", "Yes", "yes", "No", "No", "NO", "Maybe"], {"Yes", "No", "Maybe"}),
        (["M"] * 200 + ["F"] * 200 + ["m"], {"M", "F"}),
    ],
)
def test_words_and_slips_are_merged_with_a_note(typed, cells, levels):
    _, values, (note,) = typed(cells)
    assert set(values) == levels and "'case-sensitive'" in note
    assert cells[0] not in without_examples(note)


def test_a_type_settles_it(typed):
    assert typed(["Polish", "polish"], types={"x": "case-sensitive"})[1] == ["Polish", "polish"]
    assert typed(["M", "M", "m"], types={"x": "case-insensitive"})[1] == ["M"] * 3
