"""Removes from a sentence vector what all ordinary text has in common."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

DATA = Path(__file__).with_name("data")
CHATTER_SHARE = 0.3  # of the mean of chatter, taken off beside the whole mean of reports

_REPORTS, _CHATTER = np.load(DATA / "centre.npy")
_CENTRE = _REPORTS + CHATTER_SHARE * _CHATTER
_MIRROR = (_CHATTER - _REPORTS) / np.linalg.norm(_CHATTER - _REPORTS) - np.eye(1, len(_CENTRE))[0]
_MIRROR /= np.linalg.norm(_MIRROR)
FINGERPRINT = f"centre-{xxh3_64_hexdigest((DATA / 'centre.npy').read_bytes())}-{CHATTER_SHARE}"


def centre(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Centred unit vectors, whose first coordinate runs from reports to chatter.

    A reflection puts that axis first. It changes no cosine, and lets the tracker read how chatty
    a whole component is from its state.
    """
    centred = vectors - _CENTRE
    centred = centred - 2 * (centred * _MIRROR).sum(axis=1, keepdims=True) * _MIRROR
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True), np.float32)


if __name__ == "__main__":
    from producers.meaning import MiniLM

    samples = [(DATA / name).read_text("utf-8") for name in ("reports.txt", "chatter.txt")]
    np.save(DATA / "centre.npy", [MiniLM().embed(s.splitlines()).mean(axis=0) for s in samples])
