import json
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from copmht.records import Follow
from copmht.results import Result
from stream.schema import SCHEMAS
from stream.wire import Idle, Input, Unusable, decode_input, encode_input, encode_result
from tests.stream.helpers import consume, embedded, simulated, untidy, write_stories

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas"


def validator(name):
    return Draft202012Validator(SCHEMAS[name]())


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schema_is_current(name):
    Draft202012Validator.check_schema(SCHEMAS[name]())
    published = json.loads((PUBLISHED / f"{name}.json").read_text())
    current = json.loads(json.dumps(SCHEMAS[name]()))
    assert published == current, f"run: copmht schema {name} > docs/schemas/{name}.json"


def test_real_records_of_every_type_fit_their_schemas(tmp_path):
    messages = untidy(120)
    more = [Follow(name="given", example=simulated(20)[0]), Idle(), Unusable("why", line=1)]
    values = [m.value for m in messages if b'"id":null' not in m.value]
    values += [encode_input(record, 1.0) for record in more]
    assert {type(decode_input(value, 2e9)[0]) for value in values} == set(get_args(Input))
    inputs, outputs = validator("input"), validator("result")
    for value in values:
        inputs.validate(json.loads(value))

    with embedded(tmp_path) as log:
        log.send(messages)
        results = consume(log)
    assert set(map(type, results)) == set(get_args(Result))
    for result in results:
        outputs.validate(json.loads(encode_result(result)))

    for line in write_stories(tmp_path / "s.jsonl", 2).read_text().splitlines():
        validator("story").validate(json.loads(line))


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("story", {"time": 0, "domain": "news"}),
        ("input", {"type": "flush"}),
        ("input", {"type": "flush", "format": 2}),
        ("result", {"type": "assignment", "watch": "w", "time": "t", "story": "s"}),
    ],
)
def test_an_incomplete_record_does_not_fit(name, record):
    assert not validator(name).is_valid(record)
