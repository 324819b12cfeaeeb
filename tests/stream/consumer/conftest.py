import pytest

from tests.stream.helpers import embedded


@pytest.fixture
def log(tmp_path):
    with embedded(tmp_path) as opened:
        yield opened
