import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("library", "Harwick"), ("coupling_gain", "CO-PMHT"), ("own_likelihood", "0.97 right")],
)
def test_example_runs(name, expected):
    output = subprocess.check_output([sys.executable, EXAMPLES / f"{name}.py"], text=True)
    assert expected in output
