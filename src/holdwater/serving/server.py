"""`holdwater serve`: the routes, and the process that listens."""

import ipaddress
import json
import signal
import socket
import traceback
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from holdwater.errors import HoldwaterError
from holdwater.messages import log, tell
from holdwater.options.parsing import share, whole
from holdwater.options.reference import LOOPBACK, USUAL_PORT
from holdwater.serving.answers import Answerer
from holdwater.serving.openapi import openapi
from holdwater.serving.requests import MALFORMED, BadRequestError
from holdwater.tabular.fitted import Fitted

MOST_BODY_BYTES = 10 * 2**20
TOO_LARGE, FAILED = 413, 500
# After SIGTERM, so that a client that has stalled cannot hold the process.
SECONDS_TO_FINISH = 25


def application(fitted: Fitted, level: float | None = None) -> Starlette:
    answerer = Answerer(fitted, None if level is None else share("level", level))
    outputs = answerer.frame(answerer.read(b'{"rows": []}').typed.frame)[1].schema
    description = openapi(fitted, outputs, MOST_BODY_BYTES)
    # Trees are unpacked on first use, which a client should not wait for.
    with suppress(HoldwaterError):
        empty_row = json.dumps({"rows": [dict.fromkeys(fitted.input_schema.names)]})
        answerer.alone(answerer.read(empty_row.encode()))

    async def predict(request: Request) -> JSONResponse:
        try:
            return JSONResponse(await answerer.answer(await _body(request)))
        except BadRequestError as error:
            refusal = {"error": str(error), "row": error.row, "column": error.column}
            return JSONResponse(refusal, error.status)
        except Exception as error:
            # An exception's message may quote a row, so only its type and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            log.error("A request failed with %s:\n%s", type(error).__name__, place)
            return JSONResponse({"error": "The server failed; its log says where."}, FAILED)

    def constant(value: Any) -> Any:
        async def respond(_: Request) -> JSONResponse:
            return JSONResponse(value)

        return respond

    return Starlette(
        routes=[
            Route("/predict", predict, methods=["POST"]),
            Route("/health", constant({"status": "ok"})),
            Route("/openapi.json", constant(description)),
        ]
    )


async def _body(request: Request) -> bytes:
    """One that states its length is refused unread, and any other as it passes the limit."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            _check_size(len(body) + len(chunk))
            body += chunk
    except ClientDisconnect:
        raise BadRequestError("The body was cut short.", MALFORMED) from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MOST_BODY_BYTES:
        raise BadRequestError(
            f"The body is over the limit of {MOST_BODY_BYTES:,} bytes. Send fewer rows at a time.",
            TOO_LARGE,
        )


def serve(
    fitted: Fitted, host: str = LOOPBACK, port: int = USUAL_PORT, level: float | None = None
) -> None:
    """Returns after SIGTERM, once the requests under way are answered."""
    config = uvicorn.Config(
        application(fitted, level),
        # A line of the access log would hold whatever a client put in its URL.
        access_log=False,
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again when it is done, and that must not end in a failing status.
    before = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        with _listening(host, whole("port", port, 0, 65_535)) as listener:
            server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, before)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise HoldwaterError(
            f"Cannot listen on {host!r}, port {port}: {error}. Set host or port."
        ) from error
    # Or the body of each answer would wait for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    shown = f"[{address}]" if family == socket.AF_INET6 else address
    notes = [f"Serving on http://{shown}:{port}. POST rows to /predict; see /openapi.json."]
    if not ipaddress.ip_address(address).is_loopback:
        notes.append("Other machines can reach it, with no password and no encryption.")
    tell(notes)
    return listener
