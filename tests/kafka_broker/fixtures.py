"""One broker for all tests; tests/conftest.py loads this as a plugin."""

import pytest

from tests.kafka_broker import Broker, missing_tool


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if reason := missing_tool():
        pytest.skip(reason)
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running
