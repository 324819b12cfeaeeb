import click

from stream.cli._options import log_options
from stream.cli._signals import stop_on_signal
from stream.cli._web import web_options
from stream.log import LogSettings, open_log
from stream.web.settings import WebSettings


@click.command()
@web_options
@click.option("--metrics-url", metavar="URL", help="A consumer's /metrics, for the health page.")
@log_options
def command(web: WebSettings, metrics_url: str | None, log_settings: LogSettings) -> None:
    """Serve the web view and its JSON API.

    Its index of the results is kept in --data, also with --kafka.
    """
    from stream.web.figures import scraper
    from stream.web.server import serving

    metrics = scraper(metrics_url) if metrics_url else None
    with (
        stop_on_signal() as stop,
        open_log(log_settings) as log,
        serving(log, web, log_settings.data, metrics),
    ):
        stop.wait()
