"""The places that a message can go."""

import asyncio
import logging
import sys
from typing import Protocol
from urllib.parse import quote

import click
import httpx
from xxhash import xxh32_hexdigest

from producers.download import USER_AGENT, tls_context
from producers.feeds.client import retry_after
from stream.alerts.messages import Message
from stream.alerts.settings import AlertSettings
from stream.errors import StreamError

_TIMEOUT_SECONDS = 20


class DeliveryError(Exception):
    """The message never holds the receiver's address."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Receiver(Protocol):
    name: str  # the same after a restart, and free of secrets

    def send(self, message: Message) -> None:
        """Raises DeliveryError unless the receiver has taken it."""


class Terminal:
    name = "terminal"

    def send(self, message: Message) -> None:
        text = f"{click.style(message.title, bold=True)}\n{message.body}\n"
        # A character that this terminal lacks must not block the alerts behind it.
        click.echo(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))


class Webhook:
    def __init__(self, url: str) -> None:
        self._url = url
        self.name = f"webhook:{httpx.URL(url).host}:{xxh32_hexdigest(url.encode())}"

    def send(self, message: Message) -> None:
        try:
            response = asyncio.run(self._post(message))
        except (httpx.HTTPError, TimeoutError) as error:
            raise DeliveryError(f"no answer ({type(error).__name__})") from None
        if not response.is_success:
            raise DeliveryError(f"HTTP {response.status_code}", retry_after(response.headers))

    async def _post(self, message: Message) -> httpx.Response:
        # Chat services that take webhooks show the `text` field.
        payload = message.record | {"text": message.text}
        headers = {"User-Agent": USER_AGENT, "Idempotency-Key": quote(payload["id"], safe="/:")}
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            httpx.AsyncClient(verify=tls_context(), timeout=None) as client,
            client.stream("POST", self._url, json=payload, headers=headers) as response,
        ):
            return response


class AppriseService:
    def __init__(self, url: str) -> None:
        import apprise

        logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # it logs every retry
        self._apprise = apprise.Apprise()
        if not self._apprise.add(url):
            raise StreamError(
                "An address given to --notify is not one that Apprise knows. They look like"
                " slack://TOKEN_A/TOKEN_B/TOKEN_C or mailtos://user:password@example.org."
            )
        self.name = f"{url.partition(':')[0]}:{xxh32_hexdigest(url.encode())}"

    def send(self, message: Message) -> None:
        # Declared as text, Apprise escapes it for services that read HTML or Markdown.
        result = self._apprise.notify(
            message.body, message.title, body_format="text", timeout=3 * _TIMEOUT_SECONDS
        )
        if not result:
            raise DeliveryError("the service did not take it")


def remote_receivers(settings: AlertSettings) -> list[Receiver]:
    return [
        *map(Webhook, dict.fromkeys(settings.webhooks)),
        *map(AppriseService, dict.fromkeys(settings.notify)),
    ]
