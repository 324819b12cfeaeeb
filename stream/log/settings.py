"""Where the log is."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class LogSettings:
    data: Path = Path("copmht-data")  # the embedded log's folder, unless `kafka` is set
    kafka: str | None = None  # HOST:PORT[,HOST:PORT...]
    prefix: str = "copmht"
    group: str | None = None  # the prefix, unless given
    partitions: int = 8  # of topics that do not exist yet
    replication: int | None = None  # the broker's default, unless given
    retention: float = 7 * 86400.0
    timeout: float = 15.0  # for the broker to answer
    session_timeout: float = 15.0  # after which a silent consumer loses its watches
    # Under kafka-python's names; it holds passwords, so it is never printed.
    security: dict[str, str] = field(default_factory=dict, repr=False)
