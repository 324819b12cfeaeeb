"""The one HTML page, with its style and script inside: the server's and the report's alike."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

# In this order they make one script.
SCRIPTS = (
    "dom",
    "format",
    "source",
    "parts",
    "charts",
    "map",
    "overview",
    "event",
    "stories",
    "alerts",
    "health",
    "app",
)
STYLES = ("base", "views")

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "static"), autoescape=True, trim_blocks=True
)
_templates.filters["sha256"] = lambda text: base64.b64encode(
    hashlib.sha256(text.encode()).digest()
).decode()


@cache
def _joined(names: tuple[str, ...], suffix: str) -> Markup:
    static = files(__package__) / "static"
    return Markup("\n".join((static / f"{name}.{suffix}").read_text("utf-8") for name in names))


def app_page(note: str = "", parts: Iterable[tuple[str, str]] = ()) -> Iterator[str]:
    """`note` says what is shown. `parts` are a report's data by name, safe inside a script tag."""
    return _templates.get_template("app.html").generate(
        style=_joined(STYLES, "css"), script=_joined(SCRIPTS, "js"), note=note, parts=parts
    )


def sign_in_page(refused: bool) -> str:
    return _templates.get_template("sign_in.html").render(
        style=_joined(STYLES, "css"), script="", refused=refused
    )
