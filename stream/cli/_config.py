"""Every flag can also be set by a COPMHT_* variable or in a TOML file."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

DEFAULT_FILE = Path("copmht.toml")


def configurable(command: click.Command) -> click.Command:
    if "config" not in dict(_flags(command)):
        command.params.append(
            click.Option(
                ["--config"],
                type=click.Path(exists=True, dir_okay=False, path_type=Path),
                help=f"Settings file.  [default: {DEFAULT_FILE}, if there is one]",
                is_eager=True,
                expose_value=False,
                callback=_read_file,
            )
        )
        for flag, option in _flags(command):
            option.envvar = option.envvar or "COPMHT_" + flag.upper().replace("-", "_")
    return command


def _flags(command: click.Command) -> Iterator[tuple[str, click.Option]]:
    for option in command.params:
        if isinstance(option, click.Option):
            yield max(option.opts, key=len).lstrip("-"), option


def _read_file(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Top-level keys serve every command that has the flag; a `[command]` table serves one."""
    named = path is not None
    if not named and not DEFAULT_FILE.is_file():
        return
    path = path or DEFAULT_FILE
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise click.ClickException(f"{path} is not valid TOML: {error}") from error

    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    flags = {
        name: dict(_flags(command))
        for name in root.command.list_commands(root)
        if (command := root.command.get_command(root, name))
    }
    tables = {key: value for key, value in document.items() if isinstance(value, dict)}
    _known(path, tables, set(flags))
    shared = {key: value for key, value in document.items() if key not in tables}
    settings = _known(path, shared, set().union(*flags.values()))
    for name, table in tables.items():
        own = _known(path, table, set(flags[name]))
        if name == ctx.info_name:
            settings |= own
    if "featurizer" in settings and not named:
        # A folder of downloaded stories may hold this file, and must not get to run code.
        raise click.ClickException(
            f"{path} names a featurizer to run: to allow it, --config {path}"
        )
    ctx.default_map = {
        option.name: _as_typed(settings[flag], option)
        for flag, option in _flags(ctx.command)
        if flag in settings and option.name
    }


def _known(path: Path, table: dict[str, Any], names: set[str]) -> dict[str, Any]:
    table = {key.replace("_", "-"): value for key, value in table.items()}
    for key in table.keys() - names:
        hint = "".join(f"; did you mean {n}?" for n in difflib.get_close_matches(key, names, 1))
        raise click.ClickException(f"{path}: there is no setting {key}{hint}")
    return table


def _as_typed(value: Any, option: click.Option) -> str | list[str]:
    """As text, so that a value from the file is checked exactly as a flag is."""
    if option.multiple:
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    return str(value)
