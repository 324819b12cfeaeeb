"""An evaluation with all that is needed to repeat it."""

import platform
from importlib.metadata import version

from msgspec import Struct

from copmht.evaluation.sample import Sample
from copmht.evaluation.study import Findings
from copmht.settings import Settings
from producers.settings import FeatureSettings

_PACKAGES = (
    "copmht",
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "onnxruntime",
    "opencv-python-headless",
)

LINKS_NOTE = (
    "Pairs carry label information: both stories of a link are about one event. "
    "The rows with links removed show what is left without it."
)
UNCOUPLED_NOTE = (
    "The paper couples the domains only through pairs, so without links there is no gain."
)
VISUAL_NOTE = (
    "Visual rows have each identical image once. Shuffled rows deal those images out at random, "
    "and so show what the stories' times give by themselves."
)


class Input(Struct):
    sha256: dict[str, str]  # by file
    stories: int
    labelled: int
    events: int
    pairs: int
    left_out: int  # bad lines


class Evaluation(Struct):
    input: Input
    settings: Settings
    features: FeatureSettings
    fingerprints: dict[str, str]
    draws: int
    versions: dict[str, str]
    findings: Findings
    notes: list[str]


def describe_input(sample: Sample, sha256: dict[str, str], left_out: int) -> Input:
    events = len(set(sample.labels.values()) - {None})
    return Input(
        sha256, len(sample.stories), len(sample.labels), events, len(sample.pairs()), left_out
    )


def fingerprints(sample: Sample) -> dict[str, str]:
    return {name: b.fingerprint for story in sample.stories for name, b in story.features.items()}


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def notes(findings: Findings) -> list[str]:
    linked = any(row.links == "kept" for row in findings.map)
    visual = any(row.features == "visual" for row in findings.map)
    uncoupled = any(row.noise and row.links == "none" for row in findings.map)
    return [LINKS_NOTE] * linked + [UNCOUPLED_NOTE] * uncoupled + [VISUAL_NOTE] * visual
