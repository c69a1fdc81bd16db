"""What the checks add to a default fit, in CPU seconds of a warm process.

python benchmarks/audit_cost.py DATA [NAME...]
"""

import logging
import sys
import time

from real_tables import cleaned, specs

import holdwater as hw
from holdwater.runs import Call
from holdwater.tabular.prepare import prepare


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def unchecked(frame, **given):
    """The reading, typing and splitting that a fit needs anyway."""
    call = Call.of("fit", given | {"time": False, "group": False})
    with call.running() as runner:
        return prepare(frame, call.options, runner, audited=False)[0].main


if __name__ == "__main__":
    logging.disable()
    folder, *names = sys.argv[1:]
    for spec in (each for each in specs(folder) if each["name"] in names or not names):
        frame, given = cleaned(spec), {"target": spec["target"], "task": spec["kind"]}
        hw.audit(frame[:500], **given)
        checks = cpu_seconds(hw.audit, frame, **given) - cpu_seconds(unchecked, frame, **given)
        rest = cpu_seconds(hw.fit, frame, **given) - checks
        print(f"{spec['name']}: checks {checks:.2f} s, the rest {rest:.1f} s: {checks / rest:.0%}")
