import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse

import polars as pl
import pytest
from tables import QUICK, TREES, dated, table

import holdwater as hw
from holdwater.cli import run
from holdwater.serving.answers import Answerer
from holdwater.serving.server import MOST_BODY_BYTES

ROWS = dated(64, "binary", 1).drop("y").with_columns(pl.col("day").cast(pl.String)).to_dicts()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model.hw"
    hw.fit(dated(task="binary"), "y", time=False, layers=[["linear", TREES]], out=path)
    return path


@contextmanager
def serving(path, *options):
    command = [sys.executable, "-m", "holdwater", "serve", path, "--port", "0", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as p:
        try:
            yield p, int(re.search(r"http://127\.0\.0\.1:(\d+)", p.stdout.readline())[1])
        finally:
            p.kill()


@pytest.fixture(scope="module")
def port(path):
    with serving(path) as (_, port):
        yield port


def call(port, route, body=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request("GET" if body is None else "POST", route, data)
        response = connection.getresponse()
        return response.status, json.load(response)


def begun(port, length, *headers):
    """A request whose body is yet to be sent."""
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    lines = ["POST /predict HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    client.sendall("\r\n".join([*lines, "", ""]).encode())
    return client


def answer_on(client):
    (response := HTTPResponse(client)).begin()
    return response.status, json.load(response)


def alike(rows):
    return [pytest.approx(row, abs=1e-6) for row in rows]


@pytest.mark.parametrize("copies", [0, 1, 20])
def test_answers_are_the_rows_of_prediction_table(port, path, copies):
    expected = hw.load(path).prediction_table(ROWS).to_dicts() * copies
    answer = {"predictions": alike(expected), "notes": []}
    assert call(port, "/predict", {"rows": ROWS * copies}) == (200, answer)


def test_concurrent_clients_each_get_their_own_answer(port, path):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda row: call(port, "/predict", {"rows": [row]})[1], ROWS))
    expected = hw.load(path).prediction_table(ROWS).to_dicts()
    assert [each["predictions"][0] for each in answers] == alike(expected)


def test_requests_that_share_a_pass_share_no_reading_and_no_note(path):
    changes = [{}, {"day": "13/02/2020"}, {"day": "02/13/2020"}, {"colour": "mauve"}, {"a": None}]
    bodies = [json.dumps({"rows": [ROWS[0] | change]}).encode() for change in changes]
    answerer = Answerer(hw.load(path).fitted)

    async def at_once():
        return await asyncio.gather(*map(answerer.answer, bodies))

    together, alone = asyncio.run(at_once()), [answerer.alone(answerer.read(b)) for b in bodies]
    assert together == [each | {"predictions": alike(each["predictions"])} for each in alone]
    assert together[1]["predictions"] == alike(together[2]["predictions"])
    assert together[0]["notes"] == []
    assert "unseen" in together[3]["notes"][0]
    assert "'a' is empty" in together[4]["notes"][0]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("a", "tall"),
        ("a", [1]),
        ("b", float("inf")),
        ("day", "soon"),
        ("colour", "x" * 100_001),
        ("b", ...),
    ],
    ids=lambda each: str(each)[:8],
)
def test_a_bad_cell_is_refused_by_row_and_column(port, column, cell):
    bad = {name: value for name, value in (ROWS[0] | {column: cell}).items() if value is not ...}
    status, answer = call(port, "/predict", {"rows": [*ROWS[:7], bad, *ROWS[:5], bad]})
    assert (status, answer["row"], answer["column"]) == (422, 8, column)
    assert answer["error"].startswith(f"Row 8 (counting from 1), column {column!r}")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        (ROWS, 422),
        ({"rows": 1}, 422),
        ({"rows": [1]}, 422),
    ],
    ids=range(6),
)
def test_a_body_of_another_shape_is_refused_with_the_right_one(port, body, status):
    found, answer = call(port, "/predict", body)
    assert (found, '{"rows": [' in answer["error"]) == (status, True)


def test_a_large_body_is_refused_unread_or_as_it_passes_the_limit(port):
    with begun(port, MOST_BODY_BYTES + 1) as client:
        assert answer_on(client)[0] == 413
    assert call(port, "/predict", iter([b" " * (MOST_BODY_BYTES // 2 + 1)] * 2))[0] == 413
    assert call(port, "/health") == (200, {"status": "ok"})


def test_the_description_has_the_models_columns(port):
    schemas = call(port, "/openapi.json")[1]["components"]["schemas"]
    assert set(schemas["Row"]["required"]) == set(ROWS[0])
    assert schemas["Row"]["properties"]["a"]["type"] == ["number", "null"]
    assert set(schemas["Row"]["properties"]["colour"]["examples"]) == {"red", "green", "blue"}
    assert schemas["Prediction"]["required"] == ["prediction", "p_no", "p_yes"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_lets_a_request_finish_and_no_value_is_logged(tmp_path):
    model = hw.fit(table(), "y", layers=QUICK, out=tmp_path / "model.hw")
    body = json.dumps({"rows": [row := ROWS[0] | {"colour": "secret"}]}).encode()
    with serving(tmp_path / "model.hw", "--level", "0.5") as (process, port):
        assert call(port, "/predict?secret", {"rows": [row | {"a": "secret"}]})[0] == 422
        with begun(port, len(body), "Expect: 100-continue") as client:
            assert b"100 Continue" in client.recv(100)
            process.send_signal(signal.SIGTERM)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            client.sendall(body)
            predictions = answer_on(client)[1]["predictions"]
        assert predictions == alike(model.prediction_table([row], level=0.5).to_dicts())
        assert (process.wait(30), process.stdout.read()) == (0, "")


def test_a_port_in_use_is_a_plain_error(port, path, capsys):
    assert run(["serve", str(path), "--port", str(port)]) == 2
    assert "Cannot listen" in capsys.readouterr().err
