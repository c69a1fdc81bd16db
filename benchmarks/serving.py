"""One-row requests to `holdwater serve` and to `mlflow models serve`, on loopback.

Usage: python benchmarks/serving.py TABLE TARGET [--peer PYTHON] [--seconds 5] [--soak 60]

PYTHON has MLflow and the requirements that `to_mlflow` lists, and need not have Holdwater.
Every answer is compared with `prediction_table`. It reads memory from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import logging
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from measuring import HOLDWATER

import holdwater as hw

LOOPBACK, TRAINING_ROWS, SENT_ROWS = "127.0.0.1", 5_000, 500


def request(path, body):
    body = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def client(port, requests, at, until, answers):
    """A bare client on one connection, since a library's would cost more than the server does."""
    reader, writer = await asyncio.open_connection(LOOPBACK, port)
    while (start := time.perf_counter()) < until:
        writer.write(requests[at := (at + 1) % len(requests)])
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        answers.append((at, time.perf_counter() - start, body))
    writer.close()


async def load(port, requests, clients, seconds):
    answers, until = [], time.perf_counter() + seconds
    await asyncio.gather(*(client(port, requests, 17 * n, until, answers) for n in range(clients)))
    return answers


def is_right(body, expected):
    (found,) = json.loads(body).get("predictions", [{}])
    close = lambda a, b: abs(a - b) <= 1e-5 * max(abs(b), 1) if isinstance(b, float) else a == b  # noqa: E731
    return found.keys() == expected.keys() and all(close(found[k], expected[k]) for k in found)


def describe(answers, seconds, expected):
    median, tail = 1_000 * np.quantile([each[1] for each in answers], [0.5, 0.99])
    wrong = sum(not is_right(body, expected[at]) for at, _, body in answers)
    return (
        f"{len(answers) / seconds:,.0f} requests/s, median {median:.1f} ms, 99th percentile "
        f"{tail:.1f} ms, {wrong} wrong of {len(answers):,}"
    )


@contextmanager
def server(command, environment):
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = [*map(str, command), "--host", LOOPBACK, "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=environment, start_new_session=True, **quiet)
    try:
        while not listens(port):
            if process.poll() is not None:
                raise SystemExit(f"{command} ended before it listened.")
            time.sleep(0.1)
        yield process, port
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex((LOOPBACK, port))


def megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024


def timed(name, port, requests, expected, seconds):
    asyncio.run(load(port, requests, 1, 1))
    for clients in (1, 32):
        answers = asyncio.run(load(port, requests, clients, seconds))
        print(f"{name}, {clients} at once: {describe(answers, seconds, expected)}")


def main(given, folder):
    logging.getLogger("holdwater").setLevel(logging.ERROR)
    table = pl.read_csv(given.table, infer_schema_length=None, null_values=["", " ", "NA"])
    table = table.sample(fraction=1, shuffle=True, seed=0)
    model = hw.fit(table[SENT_ROWS:][:TRAINING_ROWS], given.target, out=folder / "model.hw")
    rows = table[:SENT_ROWS].drop(given.target).to_dicts()
    expected = model.prediction_table(rows).to_dicts()
    print(f"{table.width - 1} columns; the blend is of {', '.join(model.fitted.stack.weights)}")

    requests = [request("/predict", {"rows": [row]}) for row in rows]
    with server([*HOLDWATER, "serve", folder / "model.hw"], None) as (process, port):
        timed("holdwater", port, requests, expected, given.seconds)
        answers, sizes = [], [megabytes(process)]
        for _ in range(6 * bool(given.soak)):
            answers += asyncio.run(load(port, requests, 32, given.soak / 6))
            sizes.append(megabytes(process))
        if answers:
            print(f"32 for {given.soak:g} s: {describe(answers, given.soak, expected)}; MB {sizes}")
    if given.peer:
        model.to_mlflow(folder / "mlflow")
        programs = Path(given.peer).absolute().parent
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}
        command = [programs / "mlflow", "models", "serve", "-m", folder / "mlflow"]
        requests = [request("/invocations", {"dataframe_records": [row]}) for row in rows]
        with server([*command, "--env-manager", "local"], environment) as (_, port):
            timed("mlflow", port, requests, expected, given.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("target")
    parser.add_argument("--peer")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--soak", type=float, default=60)
    with TemporaryDirectory() as work:
        main(parser.parse_args(), Path(work))
