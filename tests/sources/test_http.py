import contextlib
import time

import pytest

from edgeagent.sources.http import CallError, call
from tests.sources.weather.stand_ins import TOKEN, Services


@pytest.fixture
def services():
    with Services() as running:
        yield running


def without_end(head, part, pause=0.0):
    def answer(handler, _):
        handler.wfile.write(head)
        with contextlib.suppress(OSError):
            while True:
                handler.wfile.write(part)
                time.sleep(pause)
        return True

    return answer


def test_a_call_is_bounded_in_size_packed_and_unpacked(services):
    endless = without_end(b"HTTP/1.0 200 OK\r\n\r\n", bytes(10_000))
    for services.override in (lambda handler, _: handler.answer(200, bytes(1_000_000)), endless):
        with pytest.raises(CallError, match="larger than 100,000 bytes"):
            call(services.url, limit=100_000)


@pytest.mark.parametrize("head", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nServer:"])
def test_a_call_is_bounded_in_time(services, head):
    services.override = without_end(head, b" ", 0.02)
    with pytest.raises(CallError, match=r"within 0\.2 seconds"):
        call(services.url, seconds=0.2)


def test_a_redirect_is_followed_without_the_token_and_its_body_is_not_read(services):
    with Services() as other:
        head = f"HTTP/1.0 302 Found\r\nLocation: {other.url}/api/states\r\n\r\n"
        services.override = without_end(head.encode(), b" ", 0.02)
        with pytest.raises(CallError, match="401"):
            call(services.url, token=TOKEN)
        assert [asked.headers["Authorization"] for asked in other.calls] == [None]
    assert services.calls[0].headers["Authorization"] == f"Bearer {TOKEN}"


def test_a_redirect_out_of_http_is_not_followed(services):
    elsewhere = services.url.replace("http:", "ftp:")
    services.override = lambda handler, _: handler.answer(302, None, {"Location": elsewhere})
    with pytest.raises(CallError, match="answered 302"):
        call(services.url, seconds=2)


def test_a_token_that_cannot_be_sent_is_not_repeated(services):
    with pytest.raises(CallError) as raised:
        call(services.url, token="31337\nmore")
    assert "31337" not in str(raised.value)
