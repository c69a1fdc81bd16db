import pytest


@pytest.mark.parametrize("copies", [1, 100])
def test_spellings_of_a_level_become_the_commonest(typed, copies):
    cells = ["Café", " café", "Cafe\u0301", "CAFÉ ", "New York", "new  york", "New York", " ?"]
    assert typed(cells * copies)[1] == (["Café"] * 4 + ["New York"] * 3 + [None]) * copies


def test_yes_and_no_in_any_spelling(later):
    assert later(["Y", "N"], ["yes", "FALSE", "1", "maybe"]) == ["Y", "N", "Y", "maybe"]
    assert later([True, False], ["Yes", "n"]) == ["true", "false"]
    assert later(["F", "M"], ["F", "no"]) == ["F", "no"]


def test_a_code_that_looks_numeric_in_one_file_is_read_as_in_training(later):
    assert later(["01234", "A1234"], ["01234", "98178"]) == ["01234", "98178"]
    assert later(["01234", "98178"], [1234.0, None]) == ["01234", None]
    assert later(["1234", "98178"], ["01234"]) == [1234]


def test_na_beside_country_codes_is_a_level(typed, later):
    assert typed(["DE", "NA", "FR", ""])[1] == ["DE", "NA", "FR", None]
    assert later(["DE", "NA", "FR"], ["NA"]) == ["NA"]
    assert typed(["Gd", "NA", "TA", "Ex"])[1][1] is None
    assert typed(["YES", "NA", "NO"])[1][1] is None
    assert typed(["DE", "NA", "FR"], na="NA")[1][1] is None
