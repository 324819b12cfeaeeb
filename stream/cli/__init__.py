"""The `copmht` program. A module here that defines `command` is the command of its name."""

import importlib
import logging
import os
import pkgutil
from typing import Any

import click

from producers.errors import InputError
from stream.cli._config import configurable
from stream.errors import StreamError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return configurable(command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `copmht results | head` should
        except (StreamError, InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="copmht")
def main() -> None:
    """Track events live across news and social streams.

    Settings come from flags, then COPMHT_* variables, then copmht.toml.
    """
    # More threads gain the tracker nothing, and spin on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for package in ("stream", "producers"):
        logging.getLogger(package).setLevel(logging.INFO)
    # The client logs every retry, and its settings; our own errors say what matters.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
