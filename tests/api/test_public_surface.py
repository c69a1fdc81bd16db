import inspect

import pytest
from tables import QUICK, table

import holdwater as hw
from holdwater.cli import holdwater as cli

FUNCTIONS = [hw.fit, hw.compare, hw.forecast, hw.audit, hw.split, hw.windows, hw.load]
RESULTS = [hw.Model, hw.Comparison, hw.Forecast, hw.ForecastModel, hw.Audit, hw.Evaluation]
MEMBERS = {
    f"{kind.__name__}.{name}": member
    for kind in (*RESULTS, hw.Monitoring, hw.ForecastEvaluation)
    for name, member in inspect.getmembers(kind)
    if not name.startswith("_")
}
CALLS = {each.__name__: each for each in FUNCTIONS} | {
    name: member for name, member in MEMBERS.items() if inspect.isfunction(member)
}


@pytest.fixture(scope="module")
def results():
    model = hw.fit(table(), "y", layers=QUICK)
    forecast = hw.forecast([1.0, 2, 3] * 20, horizon=3, layers=[["naive"]])
    compared, audited = hw.compare(table(), ["y ~ a", "y ~ b"]), hw.audit(table(), "y")
    return [model, compared, forecast, forecast.model, audited, model.evaluate(table(seed=1))]


def test_every_public_name_has_a_docstring():
    public = {name: getattr(hw, name) for name in hw.__all__} | MEMBERS
    assert [name for name, each in public.items() if not (each.__doc__ or "").strip()] == []


@pytest.mark.parametrize("name", CALLS)
def test_parameters_are_typed_and_options_explained(name):
    for each in inspect.signature(CALLS[name]).parameters.values():
        assert each.kind != each.VAR_KEYWORD
        assert each.name == "self" or each.annotation is not each.empty
        if each.kind == each.KEYWORD_ONLY:
            assert each.name in CALLS[name].__doc__


@pytest.mark.parametrize(
    ("command", "function"),
    [
        *((each.__name__, each) for each in FUNCTIONS[:5]),
        ("refit", hw.Model.refit),
        ("predict", hw.Model.write_predictions),
        ("evaluate", hw.Model.evaluate),
        ("monitor", hw.Model.monitor),
    ],
)
def test_a_command_has_every_option_of_its_function(command, function):
    typed = {each.name for each in cli.commands[command].params} | {"self", "rows"}
    wanted = {name.replace("layers", "layer") for name in inspect.signature(function).parameters}
    assert wanted - typed == set()


@pytest.mark.parametrize(
    ("function", "option"),
    [(hw.audit, "layers"), (hw.audit, "threshold"), (hw.split, "folds"), (hw.compare, "layers")],
)
def test_an_option_that_is_not_used_is_refused(function, option):
    with pytest.raises(hw.HoldwaterError, match=f"No option '{option}' here"):
        function(table(), **{option: 3})


def test_a_misspelt_option_is_named():
    with pytest.raises(hw.HoldwaterError, match="Did you mean 'time_limit'"):
        hw.fit(table(), "y", timelimit=3)


def test_the_recipe_of_a_fit_also_serves_audit_and_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('target = "y"\ntest = 0.5\nlayers = [["linear"]]\nout = "model.hw"\n')
    assert hw.audit(table(), recipe=recipe).split.rows["test"] == 200
    assert len(hw.split(table(), recipe=recipe)[2]) == 200
    assert list(tmp_path.iterdir()) == [recipe]
    recipe.write_text('target = "y"\nlayrs = [["linear"]]\n')
    with pytest.raises(hw.HoldwaterError, match="layrs"):
        hw.audit(table(), recipe=recipe)


def test_results_have_the_same_attributes_of_the_same_types(results, tmp_path):
    assert list(map(type, results)) == RESULTS
    for result in results:
        assert result.verdict == result.to_dict()["verdict"]
        assert type(result.findings) is list
        assert all(isinstance(each, hw.Finding) for each in result.findings)
        assert type(result.notes) is list
        scores = {type(result.test_score), type(result.baseline_score)}
        assert scores == {type(None) if isinstance(result, hw.Audit) else hw.Score}
        result.report(tmp_path / "report.html")
        assert "Findings" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_setting_an_attribute_is_refused(results):
    for result in results:
        for name in ("threshold", "verdict"):
            with pytest.raises(hw.HoldwaterError, match="read-only"):
                setattr(result, name, 0.2)
