"""JSON Schemas of the records on the topics, derived from their definitions."""

from typing import Any, get_args

import msgspec

from copmht.results import Result
from stream.wire import FORMAT, Envelope, Input

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def input_schema() -> dict[str, Any]:
    schema = _schema(Input, "A record on the story topics; the message's key is its watch")
    envelope = msgspec.json.schema(Envelope)["$defs"]["Envelope"]
    properties = envelope["properties"] | {"format": {"const": FORMAT}}
    return schema | {"type": "object", "properties": properties, "required": envelope["required"]}


def result_schema() -> dict[str, Any]:
    return _schema(Result, "A record on the results topic")


def file_schema() -> dict[str, Any]:
    """Files are read leniently, so this is written by hand: it is the plain form."""
    text, number = {"type": "string"}, {"type": "number"}
    moment = {"type": ["string", "number"], "description": "ISO 8601, RFC 2822 or Unix seconds"}
    return {
        "$schema": DIALECT,
        "title": "A story in a file, or on the topic that `produce --from-topic` reads",
        "type": "object",
        "properties": {
            "id": {"type": ["string", "integer"]},
            "time": moment,
            "domain": {"enum": ["news", "social", "flickr"]},
            **dict.fromkeys(["title", "text", "source", "url", "link", "watch"], text),
            "image": {"type": ["string", "array"], "items": text},
            "lat": number | {"minimum": -90, "maximum": 90},
            "lon": number | {"minimum": -180, "maximum": 180},
            "taken": moment,
            "meta": {"description": "Passed through to the story's result"},
            "vector": {"type": "array", "items": number, "minItems": 1},
        },
        "required": ["time", "domain"],
        "anyOf": [{"required": [field]} for field in ("text", "title", "image", "vector")],
    }


SCHEMAS = {"story": file_schema, "input": input_schema, "result": result_schema}


def _schema(union: Any, title: str) -> dict[str, Any]:
    references, definitions = msgspec.json.schema_components(get_args(union))
    return {"$schema": DIALECT, "title": title, "oneOf": list(references), "$defs": definitions}
