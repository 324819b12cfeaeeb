import sys

import click

from stream.cli._options import log_options
from stream.cli._signals import stop_on_signal
from stream.errors import StreamError
from stream.log import LogSettings, open_log
from stream.reading import ResultReader


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing new results.")
@log_options
def command(follow: bool, log_settings: LogSettings) -> None:
    """Print the committed results as JSON Lines."""
    if not (follow or log_settings.kafka or log_settings.data.is_dir()):
        raise StreamError(f"There is no log in {log_settings.data}: give --data DIR or --kafka.")
    with open_log(log_settings) as log, ResultReader(log) as results:
        for lines in results.drain_lines():
            print_lines(lines)
        if follow:
            with stop_on_signal() as stop:
                while not stop.is_set():
                    print_lines(lines := results.poll_lines(1.0))
                    if not lines:
                        results.caught_up()  # fails if the quiet is a dead broker


def print_lines(lines: list[bytes]) -> None:
    if lines:
        sys.stdout.buffer.write(b"\n".join(lines) + b"\n")
        sys.stdout.buffer.flush()
