"""TLS, SASL and the documented ACLs, against a real broker that demands them all."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest
from kafka import admin as acl

from stream.log import LogSettings
from stream.log.kafka.clients import Clients
from tests.kafka_broker import Broker, missing_tool
from tests.stream.helpers import copmht, write_stories

PASSWORD = "a-test-password"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"


def documented_acls():
    operations = {
        acl.ResourceType.TOPIC: ["READ", "WRITE", "DESCRIBE_CONFIGS", "CREATE"],
        acl.ResourceType.GROUP: ["READ"],
        acl.ResourceType.TRANSACTIONAL_ID: ["WRITE"],
    }
    return [
        acl.ACL(
            "User:desk",
            "*",
            acl.ACLOperation[operation],
            acl.ACLPermissionType.ALLOW,
            acl.ResourcePattern(resource, "copmht", acl.ACLResourcePatternType.PREFIXED),
        )
        for resource, allowed in operations.items()
        for operation in allowed
    ]


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The flags that reach the broker, less the password and the certificate; and the latter."""
    if reason := missing_tool() or (not shutil.which("openssl") and "openssl is not installed"):
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("secured")
    key, certificate, both = folder / "key.pem", folder / "certificate.pem", folder / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=broker"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    users = f'{PLAIN} required user_desk="{PASSWORD}";'
    properties = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain listener
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": users,
    }
    with Broker(folder, "SASL_SSL", properties) as broker:
        with closing(Clients(LogSettings(kafka=broker.address)).admin()) as admin:
            assert not admin.create_acls(documented_acls())["failed"]
        flags = ["--kafka", broker.secure_address, "--partitions", 1]
        yield [*flags, "--security-protocol", "SASL_SSL", "--sasl-username", "desk"], certificate


def test_every_client_gets_the_settings(secured, tmp_path):
    flags, certificate = secured
    env = {"COPMHT_SASL_PASSWORD": PASSWORD, "COPMHT_SSL_CAFILE": str(certificate)}
    done = copmht("track", write_stories(tmp_path / "s.jsonl", 30), *flags, env=env)
    assert done.stdout.count('"final":true') == 30
    assert PASSWORD not in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("password", "trusted", "cause"),
    [
        # The broker answers and hangs up; the client reports whichever it notices first.
        ("a-mistyped-password", True, "Authentication|disconnected"),
        (PASSWORD, False, "certificate verify"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, password, trusted, cause):
    flags, certificate = secured
    trust = ["--ssl-cafile", certificate] if trusted else []
    env = {"COPMHT_SASL_PASSWORD": password}
    done = copmht("results", *flags, *trust, "--kafka-timeout", "4s", env=env, check=False)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert re.search(f"({cause}).*security settings", line)
    assert password not in line


@pytest.mark.parametrize(("flag", "resource"), [("--prefix", "Topic"), ("--group", "Group")])
def test_a_missing_acl_is_a_clear_error(secured, flag, resource):
    flags, certificate = secured
    env = {"COPMHT_SASL_PASSWORD": PASSWORD, "COPMHT_SSL_CAFILE": str(certificate)}
    done = copmht("consume", flag, "theirs", "--metrics-port", 0, *flags, env=env, check=False)
    assert done.returncode == 1
    assert f"{resource}AuthorizationFailed" in done.stderr.splitlines()[-1]


def test_settings_do_not_print_their_secrets():
    assert PASSWORD not in repr(LogSettings(security={"sasl_plain_password": PASSWORD}))
