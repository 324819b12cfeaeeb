"""The flags of every command that serves the web view."""

from pathlib import Path

import click

from stream.cli._options import option_group
from stream.web.settings import DEFAULT_PORT, WebSettings

web_options = option_group(
    "web",
    WebSettings,
    click.option("--host", default=WebSettings.host, help="Of the web view."),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        help=f"0 picks one.  [default: {DEFAULT_PORT}, or any that is free]",
    ),
    click.option("--token", help="Readers need it; so does any other --host. Prefer COPMHT_TOKEN."),
    click.option(
        "--images",
        "image_folders",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        multiple=True,
        help="A folder whose pictures may be shown, for stories from files.",
    ),
)
