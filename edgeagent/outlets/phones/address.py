"""One of Apprise's addresses. It holds a secret, so messages give only its place in the config."""

import hashlib
import logging
import re
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType

from edgeagent.advice.telling import Kind
from edgeagent.config.notify import Recipient
from edgeagent.config.schema import Config
from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.threads import in_background
from edgeagent.words.notices import Notice

_READ_SECONDS = 10.0
_TYPES: dict[Kind, NotifyType] = {
    "worse": NotifyType.FAILURE,
    "bad": NotifyType.FAILURE,
    "warning": NotifyType.WARNING,
    "failed": NotifyType.WARNING,
    "over": NotifyType.SUCCESS,
    "lifted": NotifyType.SUCCESS,
}
_WITHOUT_MARKUP = ("JSON", "XML", "Form", "ntfy", "E-Mail")
_MARKUP = re.compile(r"[*\[\]<>@`~|\\#]|(?<![^\W_])_|_(?![^\W_])")
"""Apprise escapes a text for HTML and Markdown. But chats find markup and mentions in what it takes for plain
text too, so these get their full-width twins."""
_FULL_WIDTH = 0xFEE0


class Address(NamedTuple):
    label: str
    key: str
    """A hash of it, which identifies it in the stored state."""
    recipient: Recipient
    service: NotifyBase

    def __repr__(self) -> str:
        return self.label

    @property
    def is_public_topic(self) -> bool:
        """Whether it is a topic of ntfy.sh, which anyone who guesses it can read."""
        return self.service.service_name == "ntfy" and getattr(self.service, "mode", None) == "cloud"

    def send(self, notice: Notice) -> Future[None]:
        """On a thread of its own. A failure is an EdgeagentError."""
        return in_background("notice", partial(self._deliver, notice))

    def failure(self, why: str) -> str:
        return f"cannot send a notice to {self.label}: {why}"

    def _deliver(self, notice: Notice) -> None:
        """Apprise's own words may quote the address, so only an HTTP status is taken from them."""
        is_plain = str(self.service.service_name) in _WITHOUT_MARKUP
        body = notice.body[: self.service.body_maxlen]
        if not is_plain:
            body = _MARKUP.sub(lambda mark: chr(ord(mark[0]) + _FULL_WIDTH), body)
        kind = _TYPES.get(notice.kind, NotifyType.INFO)
        apprise = Apprise(self.service, self.service.asset)
        with apprise.notify(body, notice.title, kind, NotifyFormat.TEXT) as result:
            if not result:
                status = re.search(r"error=([1-5]\d\d)\b", " ".join(entry.message for entry in result.logs()))
                why = (
                    f"it answers with HTTP status {status[1]}" if status else "it is out of reach, or refuses"
                )
                raise EdgeagentError(self.failure(why))


def addresses(config: Config) -> list[Address]:
    """Every recipient's. Nothing is sent. Raises UsageError, with a line for each that is wrong."""
    for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):  # they log parts of addresses
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    found, wrong = [], []
    for table, recipient in config.notify.everyone().items():
        for number, url in enumerate(dict.fromkeys(recipient.urls), start=1):
            where = f"{table}.urls[{number}]"
            if (service := Apprise.instantiate(url.strip(), asset=_asset())) is None:
                wrong.append(f"{where}: Apprise cannot use this address. One looks like ntfys://HOST/TOPIC")
                continue
            service.socket_read_timeout = max(service.socket_read_timeout, _READ_SECONDS)
            key = hashlib.sha256(f"{table} {url}".encode()).hexdigest()[:16]
            found.append(Address(f"{where} ({service.service_name})", key, recipient, service))
    if wrong:
        raise UsageError("\n".join(wrong))
    return found


def _asset() -> AppriseAsset:
    """Without pictures, which a phone would fetch from Apprise's site, and without threads of its own."""
    return AppriseAsset(
        app_id="edgeagent",
        app_desc="edgeagent",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        async_mode=False,
        service_timeout=0,
    )
