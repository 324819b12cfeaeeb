import click

from stream.alerts.settings import AlertSettings, Wanted
from stream.cli._live import alert_options, check_queries, reason_option, test_option
from stream.cli._options import log_options, metrics_options
from stream.cli._signals import stop_on_signal
from stream.log import LogSettings, open_log


@click.command()
@click.argument("queries", metavar="[QUERY]...", nargs=-1, callback=check_queries)
@click.option("--watch", help="Deliver only this watch's alerts.  [default: all]")
@alert_options
@reason_option
@test_option
@metrics_options
@log_options
def command(
    queries: tuple[str, ...],
    watch: str | None,
    alerts: AlertSettings,
    reasons: tuple[str, ...],
    test: bool,
    metrics_address: tuple[str, int | None],
    log_settings: LogSettings,
) -> None:
    """Deliver alerts from now on: to the terminal, a webhook, Slack, e-mail and more.

    With queries, only alerts that match one of them are delivered.
    """
    from stream.alerts.delivery import delivering, send_trial
    from stream.monitor import Monitor

    if test:
        send_trial(alerts)
        return
    monitor = Monitor()
    with (
        stop_on_signal() as stop,
        open_log(log_settings) as log,
        delivering(log, Wanted(watch, queries, reasons), alerts, monitor.registry, stop),
        monitor.serving(*metrics_address),
    ):
        click.echo(f"Waiting for alerts from {log_settings.kafka or log_settings.data}.", err=True)
        stop.wait()
