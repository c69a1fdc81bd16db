"""What the audit adds to a default fit, in a warm process.

python benchmarks/audit_cost.py DATA TARGET
"""

import logging
import sys
import time

import holdwater as hw
from holdwater.runs import Call
from holdwater.tabular.prepare import prepare

logging.disable()
data, target = sys.argv[1:]
hw.audit(data, target)

start = time.perf_counter()
hw.audit(data, target)
audit = time.perf_counter() - start

call = Call.of("audit", {"target": target, "time": False, "group": False})
with call.running() as runner:
    start = time.perf_counter()
    _ = prepare(data, call.options, runner, audited=False)[0].main
    unavoidable = time.perf_counter() - start

start = time.perf_counter()
hw.fit(data, target)
fit, checks = time.perf_counter() - start, audit - unavoidable
print(
    f"audit {audit:.2f} s, of which checks {checks:.2f} s; they add {checks / (fit - checks):.0%}"
)
