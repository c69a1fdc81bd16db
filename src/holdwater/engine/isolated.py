"""A job in a process of its own, which unlike a thread can be stopped at the time limit."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle

from holdwater.engine.job import OUT_OF_TIME, Job, Outcome, run_job
from holdwater.features.training import Training
from holdwater.learners.contract import Clock

# Not multiprocessing, whose children would run the user's script again.
CHILD = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from holdwater.engine.isolated import serve; serve(sys.argv[1])"
)


def run_isolated(data: Training, job: Job, clock: Clock) -> Outcome:
    if job.seconds is not None:
        clock.until = min(clock.until or float("inf"), time.monotonic() + job.seconds)
    if clock.expired():
        return Outcome(error=OUT_OF_TIME)
    with TemporaryDirectory() as folder:
        exchange = Path(folder) / "job"
        exchange.write_bytes(cloudpickle.dumps((data, job)))
        command = [sys.executable, "-c", CHILD, str(exchange), *sys.path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            try:
                while child.poll() is None and not clock.expired():
                    time.sleep(0.01)
            finally:
                child.kill()
        if child.returncode == 0:
            return cloudpickle.loads(exchange.read_bytes())
    return Outcome(error=OUT_OF_TIME if clock.ran_out else "its process crashed")


def serve(path: str) -> None:
    import os
    from threading import Thread

    from threadpoolctl import threadpool_limits

    # Standard input closes when the parent dies, however it dies.
    Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    exchange = Path(path)
    data, job = cloudpickle.loads(exchange.read_bytes())
    with threadpool_limits(1):
        exchange.write_bytes(cloudpickle.dumps(run_job(data, job)))
    os._exit(0)
