import pytest

from stream.log import LogSettings, open_log
from tests.kafka_broker import new_prefix


@pytest.fixture
def on_kafka(broker):
    """Settings for topics of the test's own."""
    return LogSettings(kafka=broker.address, prefix=new_prefix(), partitions=2, session_timeout=6)


@pytest.fixture(params=["embedded", "kafka"])
def either(request, tmp_path):
    """Log settings: the test runs on both back ends."""
    if request.param == "kafka":
        return request.getfixturevalue("on_kafka")
    return LogSettings(data=tmp_path / "log")


@pytest.fixture
def either_log(either):
    with open_log(either) as log:
        yield log
