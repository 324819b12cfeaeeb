"""deploy/ without Docker: its files are checked by their own tools, and its commands are run."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from deploy.grafana.generate import dashboards
from tests.feed_servers import Inbox, Outlet, item, server, wait_for
from tests.kafka_broker import free_port, new_prefix

__all__ = ["server"]

DEPLOY = Path(__file__).parents[2] / "deploy"
SECRETS = {"COPMHT_TOKEN": "a-token", "GRAFANA_PASSWORD": "a-password"}
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("COPMHT_", "GRAFANA_"))}
EARLIER = ["Choir wins a prize", "Bus fares rise", "Vet retires", "New bakery opens", "Pool shut"]
BREAKING = [
    "Landslide buries the Tolvik road tunnel",
    "Rescuers dig into Tolvik tunnel after landslide",
    "Drivers trapped in Tolvik tunnel by a landslide",
    "Tolvik landslide: tunnel rescue goes on into the night",
    "Engineers fear second landslide above the Tolvik tunnel",
]


def tool(name):
    return shutil.which(name) or pytest.skip(f"`{name}` is not on PATH")


def compose_config(**variables):
    compose = [tool("docker-compose"), "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml"]
    command = [*compose, "config", "--format", "json"]
    return subprocess.run(command, env=ENVIRONMENT | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    config = compose_config(**SECRETS)
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


def test_every_service_has_a_health_check_and_only_loopback_ports(services):
    assert len(services) == 7
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(v["source"]).exists() for v in service.get("volumes", []) if "bind" in v)


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    config = compose_config(**SECRETS | {secret: ""})
    assert config.returncode != 0
    assert secret in config.stderr


def test_the_image_is_built_from_files_that_exist_and_is_not_root():
    lines = [line.split() for line in (DEPLOY / "Dockerfile").read_text().splitlines() if line]
    copies = [line[1:-1] for line in lines if line[0] == "COPY" and "--from" not in line[1]]
    allowed = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    for source in (source for sources in copies for source in sources):
        assert (DEPLOY.parent / source).exists(), source
        assert f"!{source}" in allowed
    assert ["USER", "10001"] in lines


@pytest.mark.parametrize("check", ["check config prometheus.yml", "test rules rules_test.yml"])
def test_promtool(check):
    subprocess.run([tool("promtool"), *check.split()], cwd=DEPLOY / "prometheus", check=True)


@pytest.mark.parametrize(("name", "generated"), dashboards().items(), ids=list(dashboards()))
def test_a_dashboard_is_up_to_date_and_takes_any_data_source(name, generated):
    assert (DEPLOY / "grafana/dashboards" / name).read_text() == generated
    for panel in json.loads(generated)["panels"]:
        assert {part["datasource"]["uid"] for part in [panel, *panel["targets"]]} == {
            "${datasource}"
        }


@contextmanager
def process(command, folder, environment=None):
    """It must stop cleanly, as it would for `docker compose down`."""
    folder.mkdir()
    with (folder / "output").open("w") as output:
        running = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        yield
        running.terminate()
        assert running.wait(60) == 0
    finally:
        running.kill()
        running.wait()
        print(folder.name, (folder / "output").read_text()[-3000:])


class Stack:
    """Each container's name and port becomes a port on loopback."""

    def __init__(self, services, broker):
        self.services = services
        self.ports = {name: str(free_port()) for name in services}
        self.kafka = broker.address

    def local(self, service, text):
        text = text.replace("kafka:19092", self.kafka).replace("0.0.0.0", "127.0.0.1")
        for name, port in self.ports.items():
            text = text.replace(f"{name}:9464", f"127.0.0.1:{port}")
        for own_port in ("9464", "8740"):
            if text == own_port:
                return self.ports[service]
            text = text.replace(f":{own_port}/", f":{self.ports[service]}/")
        return text

    def start(self, name, folder, settings):
        service = self.services[name]
        command = [self.local(name, word) for word in service["command"]]
        own = {k: self.local(name, v) for k, v in service["environment"].items() if v is not None}
        program = [sys.executable, "-m", "stream.cli", *command]
        return process(program, folder / name, ENVIRONMENT | own | settings)

    def is_healthy(self, name):
        _, _, *check = (
            self.local(name, word) for word in self.services[name]["healthcheck"]["test"]
        )
        if subprocess.run([sys.executable, *check], capture_output=True).returncode == 0:
            return True
        time.sleep(0.5)
        return False

    def prometheus(self, folder):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        for job in config["scrape_configs"]:
            for dns in job.pop("dns_sd_configs", []):
                job["static_configs"] = [{"targets": [f"{dns['names'][0]}:{dns['port']}"]}]
            for static in job["static_configs"]:
                static["targets"] = [self.local("prometheus", t) for t in static["targets"]]
                assert static["targets"][0].startswith("127.0.0.1:")
        (path := folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        flags = [f"--config.file={path}", f"--storage.tsdb.path={folder / 'series'}"]
        flags.append(f"--web.listen-address=127.0.0.1:{self.ports['prometheus']}")
        return process([tool("prometheus"), *flags], folder / "prometheus")


def queries():
    """Those of the dashboards as Grafana fills them in, and the metrics that the rules read."""
    for text in dashboards().values():
        board = json.loads(text)
        yield board["templating"]["list"][1]["query"].removeprefix("label_values(").split(",")[0]
        for target in (target for panel in board["panels"] for target in panel["targets"]):
            yield target["expr"].replace("$watch", ".*").replace("$__range", "86400s")
    yield from set(re.findall(r"copmht_\w+", (DEPLOY / "prometheus/rules.yml").read_text()))


def test_the_services_run_on_a_real_broker_and_every_query_returns_data(
    services, broker, server, tmp_path
):
    stack, inbox = Stack(services, broker), Inbox(server)
    outlets = [
        Outlet(item(0, t, time.time() - 60, site=f"o{n}.example")) for n, t in enumerate(EARLIER)
    ]
    settings = {
        "COPMHT_FEED": " ".join(server.route(f"/{n}", feed) for n, feed in enumerate(outlets)),
        "COPMHT_DEFAULT_FEEDS": "false",
        "COPMHT_FLICKR": "false",
        "COPMHT_WEBHOOK": inbox.url,
        "COPMHT_PREFIX": new_prefix(),
        "COPMHT_PARTITIONS": "2",
        "COPMHT_POLL": "1s",
        "COPMHT_STEP": "2s",
        "COPMHT_GRACE": "1s",
        "COPMHT_WINDOW": "120",
    }
    own = [name for name, service in services.items() if "build" in service]
    with ExitStack() as running, httpx.Client() as client:
        running.enter_context(stack.prometheus(tmp_path))
        for name in own:
            running.enter_context(stack.start(name, tmp_path, settings))
        wait_for(lambda: all(map(stack.is_healthy, own)), 180)

        def has_data(query):
            url = f"http://127.0.0.1:{stack.ports['prometheus']}/api/v1/query"
            found = client.get(url, params={"query": query}).raise_for_status().json()
            return any(math.isfinite(float(row["value"][1])) for row in found["data"]["result"])

        wait_for(lambda: has_data("sum(copmht_stories_total) == 5"), 120)
        for n, title in enumerate(BREAKING):
            outlets[n].items.append(item(1, title, time.time(), site=f"o{n}.example"))
        assert "Tolvik" in wait_for(lambda: inbox.of(reason="new"), 120)[0]["title"]

        def api(path):
            token = {"Authorization": f"Bearer {SECRETS['COPMHT_TOKEN']}"}
            url = f"http://127.0.0.1:{stack.ports['web']}/api/{path}"
            return client.get(url, headers=token).raise_for_status().json()

        wait_for(lambda: api("events?q=tolvik")["items"])
        assert api("health")["metrics"]["copmht_em_iterations"] >= 0

        empty, deadline = set(queries()), time.monotonic() + 60
        while empty and time.monotonic() < deadline:
            time.sleep(0.5)
            empty = {query for query in empty if not has_data(query)}
        assert not empty
        assert has_data("count(up == 1) == 3")
        assert not has_data('ALERTS{alertstate="firing"}')
