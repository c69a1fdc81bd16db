"""Predicting requests' rows. Those that wait at the same moment share one pass of the model."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from holdwater.errors import HoldwaterError
from holdwater.io.table import Table
from holdwater.report.text import plain
from holdwater.serving.requests import WHERE, BadRequestError, Rows, first_failing, read_rows
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import Batch, Tally, predicted_batch, prediction_frame

Answer = dict[str, list[Any]]
# A larger body is answered on a thread, so that others need not wait for it.
SMALL_BODY_BYTES = 32_000


@dataclass(eq=False)
class Answerer:
    fitted: Fitted
    level: float | None = None
    waiting: list[tuple[Rows, "asyncio.Future[Answer]"]] = field(default_factory=list)
    # One large body at a time, which bounds the memory that they take.
    large_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def answer(self, body: bytes) -> Answer:
        if len(body) > SMALL_BODY_BYTES:
            async with self.large_turn:
                return await asyncio.to_thread(lambda: self.alone(self.read(body)))
        rows, loop = self.read(body), asyncio.get_running_loop()
        if not self.waiting:
            # By then every request that has already arrived is in the list. None is waited for.
            loop.call_soon(self._answer_waiting)
        self.waiting.append((rows, answer := loop.create_future()))
        return await answer

    def read(self, body: bytes) -> Rows:
        return read_rows(body, self.fitted.input_schema)

    def alone(self, rows: Rows) -> Answer:
        try:
            return self.together([rows])[0]
        except HoldwaterError as error:
            at = first_failing(len(rows), lambda first: self.frame(rows.typed.frame.head(first)))
            raise BadRequestError(str(error), at=at) from None

    def together(self, requests: Sequence[Rows]) -> list[Answer]:
        frames = [each.typed.frame for each in requests]
        whole, frame = self.frame(pl.concat(frames) if len(frames) > 1 else frames[0])
        predictions, answers, start = plain(frame), [], 0
        for rows in requests:
            own, tally = np.arange(start, start := start + len(rows)), Tally(self.fitted)
            batch = Batch(
                rows.table, rows.typed.frame, whole.inputs.take(own), whole.predicted[own]
            )
            tally.add(batch, rows.typed.remarks)
            answers.append({"predictions": [predictions[at] for at in own], "notes": tally.notes})
        return answers

    def frame(self, typed: pl.DataFrame) -> tuple[Batch, pl.DataFrame]:
        batch = predicted_batch(self.fitted, Table(typed, WHERE), typed)
        return batch, prediction_frame(self.fitted, batch, (), None, self.level)

    def _answer_waiting(self) -> None:
        waiting, self.waiting = self.waiting, []
        try:
            answers = self.together([rows for rows, _ in waiting])
        except Exception:
            # One request's rows may be at fault, or have a column of local times that others lack.
            answers = []
        for at, (rows, future) in enumerate(waiting):
            if future.cancelled():
                continue
            try:
                future.set_result(answers[at] if answers else self.alone(rows))
            except Exception as error:
                future.set_exception(error)
