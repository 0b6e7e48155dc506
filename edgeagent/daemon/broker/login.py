"""What it takes to be let in by a broker, and what to tell the owner when that fails."""

import os
import socket
import ssl
from pathlib import Path

from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.config.schema import Broker, Config
from edgeagent.errors import UsageError

# By OpenSSL's verification codes.
_CERTIFICATE_FIXES = {
    **dict.fromkeys((9, 10), "Check this machine's clock, or renew the certificate"),
    **dict.fromkeys((62, 64), "Use the host name that the certificate is for"),
}


def credentials(config: Config) -> tuple[str | None, str | None]:
    """The user name and password: from the settings, else the URL, else systemd's credential `password`."""
    broker = Broker.parse(config.broker)
    username, password = config.username or broker.username, config.password
    if password is None and config.password_file:
        password = _read_password(config.password_file)
    password = password or broker.password
    if not password and username and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        path = Path(folder, "password")
        password = _read_password(path) if path.exists() else None
    if password and not username:
        raise UsageError("a password needs a user name: set username")
    return username, password or None


def _read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"cannot read the password file {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"the password file {path} is not UTF-8 text") from None


def tls_context(config: Config) -> ssl.SSLContext:
    """A context that verifies the broker's certificate and its name."""
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
    except OSError as error:
        raise UsageError(f"cannot use ca_file {config.ca_file} as a PEM certificate: {error}") from None
    # Python 3.13 demands extensions that a home-made authority lacks, as mosquitto-tls(7) makes it.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if config.cert_file:
        try:
            # The empty passphrase keeps OpenSSL from prompting for one.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
        except OSError as error:
            raise UsageError(
                f"cannot use cert_file {config.cert_file} with key_file {config.key_file}: {error}. "
                "They must be a matching pair of PEM files, the key without a passphrase"
            ) from None
    return context


def explain_refusal(broker: Broker, reason: ReasonCode, username: str | None, password: str | None) -> str:
    """Why the broker answered a connection with no."""
    if reason.getName() not in ("Not authorized", "Bad user name or password"):
        return f"the broker at {broker} refused the connection: {reason}"
    if password:
        fix = f"check the password of user {username!r}"
    elif username:
        fix = f"user {username!r} has no password set. Give one with --password-file or EDGEAGENT_PASSWORD"
    else:
        fix = "set username and password_file"
    return f"the broker at {broker} refused the login ({reason}): {fix}"


def explain_failure(broker: Broker, error: Exception) -> str:
    """Why a connection ended before the broker had answered."""
    match error:
        case ssl.SSLCertVerificationError():
            fix = _CERTIFICATE_FIXES.get(error.verify_code, "Set ca_file to the authority that signed it")
            cause = f"its TLS certificate is not trusted ({error.verify_message.rstrip('.')}). {fix}"
        case ssl.SSLError() if "CERTIFICATE" in str(error) or "UNKNOWN_CA" in str(error):
            cause = (
                f"it wants a client certificate that it trusts ({error.reason}): set cert_file and key_file"
            )
        case socket.gaierror() | UnicodeError():
            cause = f"the host name {broker.host!r} is not known: check the broker's address"
        case ConnectionRefusedError():
            cause = "connection refused. Check that the broker is running, and its address and port"
        case TimeoutError():
            cause = "it does not answer. Check the address, the port and any firewall"
        case _ if broker.tls:
            cause = f"{error}. Check that this port speaks TLS, and whether it needs a client certificate"
        case _:
            cause = f"{error}. Check the address, and that this port speaks {broker.scheme}:// without TLS"
    return f"cannot connect to the broker at {broker}: {cause}"
