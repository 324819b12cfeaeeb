"""A small log with its checkpoint, kept for each format version so that each stays readable.

`python -m tests.stream.stored` writes the current version's. Once that is released, leave it be:
a change that breaks it needs a new format version.
"""

from pathlib import Path

import numpy as np

from copmht.blocks import dense_block
from copmht.records import DOMAINS
from tests.stream.helpers import story

FOLDER = Path(__file__).parent


def _report(number):
    """Of one event, with features that depend on no random generator."""
    vector = np.zeros(64)
    vector[[0, 1 + number]] = 0.9, 0.44
    features = {"vector": dense_block(vector, "own")}
    return story(number, number / 6, DOMAINS[number % 2], features=features)


BEFORE = [_report(number) for number in range(36)]
AFTER = [_report(number) for number in range(36, 48)]
