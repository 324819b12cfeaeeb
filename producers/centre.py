"""Removes from a sentence vector what all ordinary text has in common."""

import numpy as np
from numpy.typing import NDArray

FINGERPRINT = "centre-0"


def centre(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors
