"""What tells apart candidates that are the same learner."""

from collections.abc import Collection, Mapping
from typing import Any

from holdwater.learners.learner import Learner

MOST_CHARACTERS = 60


def variant_settings(
    learners: Mapping[str, Learner], others: Collection[str] = ()
) -> dict[str, str]:
    """By name, the settings in which a candidate differs from its likes.

    `others` names the algorithms of further candidates, whose own settings are not the user's.
    """
    settings, said = {name: _settings(each) for name, each in learners.items()}, {}
    for name, learner in learners.items():
        likes = [settings[n] for n, each in learners.items() if each.name == learner.name]
        likes += [{}] * (learner.name in others)
        own = settings[name].items()
        text = ", ".join(f"{k}={v}" for k, v in own if any(each.get(k) != v for each in likes))
        if any(each != settings[name] for each in likes):
            long = len(text) > MOST_CHARACTERS
            said[name] = f"{text[: MOST_CHARACTERS - 3]}..." if long else text or "defaults"
    return said


def _settings(learner: Learner) -> dict[str, str]:
    given: dict[str, Any] = dict(learner.parameters)
    if foreign := given.pop("estimator", None):
        # A pipeline's steps are described by their own parameters.
        own = foreign.value.get_params().items()
        given |= {k: v for k, v in own if k != "steps" and not hasattr(v, "get_params")}
    given.pop("parsed", None)
    return {key: str(value) for key, value in given.items() if value is not None or foreign}
