"""Which candidate of a comparison to use, in a sentence."""

import numpy as np

from holdwater.summary import Contender, Regression

NEGLIGIBLE = 0.02


def advise(
    table: tuple[Contender, ...], regressions: tuple[Regression | None, ...], best: int
) -> str:
    def called(at: int) -> str:
        return f"{table[at].candidate!r}" + ("" if table[at].verified else " (unverified)")

    tied = [at for at, each in enumerate(table) if each.tied]
    rivals = sum(not np.isnan(each.score) for each in table) - 1
    if not rivals:
        return f"There is nothing to compare {called(best)} with."
    if len(tied) <= 1:
        others = "the other" if rivals == 1 else "each of the others"
        return f"Use {called(best)}: it is better than {others} by more than chance explains."

    def complexity(at: int) -> tuple[bool, float, float]:
        regression = regressions[at]
        terms = len(regression.terms) if regression else np.inf
        return not table[at].verified, terms, table[at].difference

    # A tie for want of evidence is no reason to take the one that scored worse.
    near = NEGLIGIBLE * abs(table[best].score)
    simplest = min(
        (at for at in tied if at == best or table[at].difference_high <= near), key=complexity
    )
    if simplest == best:
        rest = (
            called(next(at for at in tied if at != best))
            if len(tied) == 2
            else f"{len(tied) - 1} others"
        )
        return f"Use {called(best)}, although its lead over {rest} could be chance."
    return (
        f"Use {called(simplest)}: it is simpler, and as good as {called(best)} to within "
        f"{NEGLIGIBLE:.0%}."
    )
