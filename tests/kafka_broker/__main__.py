from tempfile import TemporaryDirectory

from stream.cli._signals import stop_on_signal
from tests.kafka_broker import Broker

with TemporaryDirectory() as folder, stop_on_signal() as stop, Broker(folder) as broker:
    print(broker.address, flush=True)
    stop.wait()
