"""How the web view is served."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_PORT = 8740


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int | None = None  # the default one, or any if that is taken
    token: str | None = field(default=None, repr=False)
    image_folders: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise ValueError(
                f"serving on {self.host or 'every address'} lets other machines in:"
                " set COPMHT_TOKEN to a long secret, or keep --host 127.0.0.1"
            )
