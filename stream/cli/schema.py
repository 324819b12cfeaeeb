import click
import orjson

from stream.schema import SCHEMAS


@click.command()
@click.argument("record", type=click.Choice(list(SCHEMAS)))
def command(record: str) -> None:
    """Print a JSON Schema: of a story in a file, of the story topics' input, or of a result."""
    click.echo(orjson.dumps(SCHEMAS[record](), option=orjson.OPT_INDENT_2))
