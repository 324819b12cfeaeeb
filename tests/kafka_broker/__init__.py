"""A real single-node Apache Kafka on loopback. Maven fetches its jars once, into the user's cache.

`python -m tests.kafka_broker` runs one until Ctrl-C.
"""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

POM = Path(__file__).with_name("pom.xml")
# The quick compiler and the plain collector start in half the time on a small machine.
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def missing_tool():
    """Why a broker cannot run here, or None."""
    for tool in ("java", "mvn"):
        if not shutil.which(tool):
            return f"a real Kafka broker needs Java 17 and Maven, and `{tool}` is not installed"
    return None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_prefix():
    """Topics of one's own on a shared broker."""
    return f"t{uuid.uuid4().hex[:8]}"


def _jars():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "copmht"
    folder = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            fetch = ["mvn", "-q", "-B", "-f", POM, *goal, f"-DoutputDirectory={partial}"]
            subprocess.run(fetch, check=True, timeout=900)
            partial.rename(folder)
    return f"{folder}/*"


class Broker:
    """`with Broker(folder) as broker:` listens on `broker.address`.

    With a `secure` protocol it also listens on `secure_address`, set up by `properties`.
    """

    def __init__(self, folder, secure=None, properties=None):
        self.folder = Path(folder)
        self.port, controller, secure_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.secure_address = f"127.0.0.1:{secure_port}"
        self._process = None
        listeners = f"PLAINTEXT://{self.address}"
        if secure:
            listeners += f",{secure}://{self.secure_address}"
        self._properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
            + (f",{secure}:{secure}" if secure else ""),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "auto.create.topics.enable": "false",
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
            **(properties or {}),
        }

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._config = self.folder / "server.properties"
        self._config.write_text("".join(f"{k}={v}\n" for k, v in self._properties.items()))
        self._java = [*JAVA, "-cp", _jars()]
        storage = ["kafka.tools.StorageTool", "format", "--cluster-id=Y29wbWh0LXRlc3QtYnJva2"]
        format_storage = [*self._java, *storage, "--config", self._config]
        done = subprocess.run(format_storage, capture_output=True, text=True, timeout=300)
        if done.returncode:
            raise RuntimeError(f"Kafka could not format its storage:\n{done.stderr[-3000:]}")
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Also after `kill`, with its data and its ports."""
        output = self.folder / "broker.log"
        with output.open("w") as file:
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._config], stdout=file, stderr=file
            )
        deadline = time.monotonic() + 300
        while "Kafka Server started" not in (text := output.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{text[-3000:]}")
            time.sleep(0.2)

    @contextmanager
    def paused(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.wait()
