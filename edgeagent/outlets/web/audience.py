"""Who is asking: a bearer of the key, someone on the owner's own network, or a visitor."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from edgeagent.config.schema import WebConfig
from edgeagent.words.language import first_known

Audience = Literal["keyholder", "local", "visitor"]

_INGRESS = "172.30.32.2"
_OWN_CONTAINER = ("127.0.0.1", "::1")  # where the health check asks from
_COOKIE, _COOKIE_SECONDS = "edgeagent_key", 400 * 86_400
_WISH = re.compile(r"([A-Za-z][\w-]*)(?: *; *q=([01](?:\.\d*)?))?")
_FORWARDING = (
    *("HTTP_FORWARDED", "HTTP_X_FORWARDED", "HTTP_X_ORIGINAL", "HTTP_VIA", "HTTP_X_REAL_IP"),
    *("HTTP_X_CLIENT_IP", "HTTP_TRUE_CLIENT_IP", "HTTP_CF_CONNECTING_IP", "HTTP_X_INGRESS_PATH"),
)
# Nobody can register a name under these. The last two are what common routers call their networks.
_LOCAL_DOMAINS = (
    *(".local", ".localhost", ".localdomain", ".lan", ".home", ".home.arpa", ".internal", ".intranet"),
    *(".private", ".corp", ".fritz.box", ".speedport.ip"),
)


def only_for_ingress(application: WSGIApplication) -> WSGIApplication:
    """Under the Supervisor, other apps share the network. No header can change the connection's address."""

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REMOTE_ADDR"] not in (_INGRESS, *_OWN_CONTAINER):
            start_response("403 Forbidden", [("Content-Type", "text/plain")])
            return [b"Open this page through Home Assistant.\n"]
        environ["edgeagent.ingress"] = environ["REMOTE_ADDR"] == _INGRESS
        return application(environ, start_response)

    return guarded


def audience_of(environ: WSGIEnvironment, config: WebConfig) -> Audience:
    """Home Assistant's ingress has done a login, and so counts as the key."""
    if environ.get("edgeagent.ingress"):
        return "keyholder"
    if config.key:
        return "keyholder" if _bears(environ, config.key) else "visitor"
    forwarded = any(name.startswith(_FORWARDING) for name in environ)
    names = [environ["REMOTE_ADDR"], _host(f"//{environ.get('HTTP_HOST', 'localhost')}")]
    # A script from any site can ask through the owner's browser. Only the sites that are listed are trusted.
    if (origin := environ.get("HTTP_ORIGIN")) and origin not in config.cors:
        names.append(_host(origin))
    return "local" if all(map(_is_local, names)) and not forwarded else "visitor"


def is_key(given: str, key: str) -> bool:
    return hmac.compare_digest(given.strip().encode(), key.strip().encode())


def cookie(key: str, *, secure: bool) -> str:
    """Has a browser remember the key. Without a path it holds under whatever prefix a proxy adds."""
    return f"{_COOKIE}={_token(key)}; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax{'; Secure' * secure}"


def _bears(environ: WSGIEnvironment, key: str) -> bool:
    scheme, _, given = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer" and is_key(given, key):
        return True
    return any(is_key(one, f"{_COOKIE}={_token(key)}") for one in environ.get("HTTP_COOKIE", "").split(";"))


def _token(key: str) -> str:
    return hmac.new(key.encode(), b"cookie", hashlib.sha256).hexdigest()


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return bool(host) and ("." not in host or host.removesuffix(".").endswith(_LOCAL_DOMAINS))
    return not (getattr(address, "ipv4_mapped", None) or address).is_global


def language_of(environ: WSGIEnvironment) -> str | None:
    """The language that the browser likes best, of those that there are."""
    wishes = _WISH.findall(environ.get("HTTP_ACCEPT_LANGUAGE", "")[:500])
    liking = {tag: float(weight or 1) for tag, weight in wishes}
    return first_known(sorted(filter(liking.get, liking), key=lambda tag: -liking[tag]))
