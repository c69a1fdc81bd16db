"""The server's description of itself, with the model's own columns."""

from typing import Any

import polars as pl

from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.schema.column import Column
from holdwater.tabular.fitted import Fitted

MOST_EXAMPLES = 10
KINDS: dict[str, dict[str, Any]] = {
    "number": {"type": ["number", "null"], "description": "A number."},
    "date": {"type": ["string", "null"], "description": "A date or a time, best in ISO 8601."},
    "text": {"type": ["string", "null"], "description": "Free text."},
    "category": {
        "type": ["string", "number", "boolean", "null"],
        "description": "A category. A level that training never saw is predicted, with a note.",
    },
}
REFUSAL = {
    "type": "object",
    "properties": {
        "error": {"type": "string"},
        "row": {"type": ["integer", "null"], "description": "Counting from 1."},
        "column": {"type": ["string", "null"]},
    },
}


def openapi(fitted: Fitted, outputs: pl.Schema, most_body_bytes: int) -> dict[str, Any]:
    row = _object({each.name: _column(fitted, each) for each in fitted.input_schema.columns})
    prediction = _object({name: {"type": [_type(kind), "null"]} for name, kind in outputs.items()})
    request = _object({"rows": _list(_named("Row"))}) | {"additionalProperties": False}
    answer = _object(
        {"predictions": _list(_named("Prediction")), "notes": _list({"type": "string"})}
    )
    refusals = {
        "400": "The body is not JSON.",
        "413": f"The body is over {most_body_bytes:,} bytes.",
        "422": "A row lacks a column, or has a cell that cannot be read.",
    }
    predict = {
        "operationId": "predict",
        "summary": "A prediction for each row, in order.",
        "requestBody": {"required": True, "content": _json(request)},
        "responses": {
            "200": _response("The predictions.", answer),
            **{status: _response(why, _named("Refusal")) for status, why in refusals.items()},
        },
    }
    ready = _response("The model is loaded.", _object({"status": {"const": "ok"}}))
    # The training data's fingerprint, which tells one model from the next.
    version = fitted.summary.provenance.fingerprint
    return {
        "openapi": "3.1.0",
        "info": {"title": f"Predicting {fitted.target.name}", "version": version},
        "paths": {
            "/predict": {"post": predict},
            "/health": {"get": {"operationId": "health", "responses": {"200": ready}}},
        },
        "components": {"schemas": {"Row": row, "Prediction": prediction, "Refusal": REFUSAL}},
    }


def _column(fitted: Fitted, column: Column) -> dict[str, Any]:
    """The examples are levels that many training rows had."""
    known = fitted.reference.columns.get(column.name)
    if known is None or not known.histogram.is_category:
        return KINDS[column.kind]
    spellings, histogram = fitted.layout.categories[column.name].spellings, known.histogram
    commonest = sorted(zip(-histogram.counts, histogram.marks, strict=False))[:MOST_EXAMPLES]
    levels = [
        spellings[int(code) - 1] for minus_rows, code in commonest if -minus_rows >= FEWEST_ROWS
    ]
    return KINDS[column.kind] | {"examples": levels}


def _type(kind: pl.DataType) -> str:
    if kind.is_numeric():
        return "integer" if kind.is_integer() else "number"
    return "boolean" if kind == pl.Boolean else "string"


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "required": list(properties), "properties": properties}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _named(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": _json(schema)}
