"""Which notices reach a receiver on loopback, on a clock of the test's own."""

from pathlib import Path

import pytest

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.telling import Situation
from edgeagent.advice.ventilation import Ventilation
from edgeagent.config.notify import NotifyConfig
from edgeagent.config.schema import Config
from edgeagent.forecast.settings import Settings
from edgeagent.outlets.phones.address import addresses
from edgeagent.outlets.phones.courier import Courier
from edgeagent.remarks import Remark, remark
from edgeagent.station.series.health import Health
from tests.homes import ORIGIN, forecast, home
from tests.receiver import Receiver
from tests.zones import local_zone

HOUR = 3600
BAD, WORSE, OVER = "Bad air", "The air has got worse", "The bad air is over"
FAILED = "A sensor gives no warnings"


def air(pm25, station="porch", *, ahead=None, risk=0.1, name=None):
    """None is a sensor that has fallen silent."""
    adviser = home()
    adviser.update(forecast(station, current=pm25, medians=[ahead or pm25 or 5] * 24, risk=risk))
    health = Health("stale", Remark("silent"), {}) if pm25 is None else Health("ok", None, {})
    outlook = adviser.outlooks[station]
    return Situation(station, name or station, Settings(), pm25, outlook, None, health, pm25 is None)


class Phone:
    """It starts at 10:00."""

    def __init__(self, receiver, url=None, **choices):
        config = Config(state_dir=Path(), notify=NotifyConfig(urls=(url or receiver.url(),), **choices))
        self.courier, self.receiver, self.now = Courier(addresses(config)[0], config, None), receiver, ORIGIN

    def live(self, *situations, seconds=30, patience=10):
        """The titles that arrive while the stations are so."""
        before, end = len(self.receiver.posts), self.now + seconds
        while self.now < end:
            waits = self.courier.tend(situations, self.now, self.now)
            self.courier.land(self.now, self.now, patience=patience)
            self.now = min(self.now + (2 if waits and seconds < HOUR else 60), end)
        return [notice["title"] for _, notice in self.receiver.posts[before:]]

    @property
    def text(self):
        return self.receiver.posts[-1][1]["message"]


@pytest.fixture
def receiver():
    with local_zone("UTC"), Receiver() as running:
        yield running


def test_a_rise_a_further_rise_and_the_end_are_one_notice_each(receiver):
    phone = Phone(receiver)
    assert phone.live(air(5)) == phone.live(air(20)) == []
    assert phone.live(air(20, ahead=60, risk=0.9)) == ["Bad air is likely"]
    assert phone.live(air(35.2)) == [BAD]
    assert phone.live(air(50)) == []
    assert phone.live(air(80), seconds=4) + phone.live(air(300)) == [WORSE]
    assert phone.text.startswith("porch: Hazardous now.")
    assert "PM2.5 is at 300 µg/m³. Everyone should stay in clean indoor air" in phone.text
    assert phone.live(air(80)) == phone.live(air(300)) == phone.live(air(30, ahead=60, risk=0.9)) == []
    assert phone.live(air(5, ahead=60, risk=0.9)) == [OVER]
    assert "Good now. Bad air is likely" in phone.text
    assert phone.live(air(5), seconds=30 * HOUR) == []


def test_a_warning_that_comes_to_nothing_is_lifted(receiver):
    phone = Phone(receiver)
    phone.live(air(20, ahead=60, risk=0.9))
    assert phone.live(air(5)) == ["Bad air is no longer likely"]


def test_air_that_flaps_is_always_warned_of_and_seldom_called_over(receiver):
    phone = Phone(receiver)
    titles = [title for pm25 in [60, 5] * 5 for title in phone.live(air(pm25), seconds=HOUR)]
    assert titles == [BAD, OVER, BAD]
    assert phone.live(air(5), seconds=3 * HOUR) == [OVER]


def test_in_a_long_episode_a_band_is_news_again_after_half_a_day_below_it(receiver):
    phone = Phone(receiver)
    assert phone.live(air(300)) + phone.live(air(60), seconds=13 * HOUR) == [BAD]
    assert phone.live(air(300)) == [WORSE]


def test_a_failed_sensor_is_told_once_and_ends_no_episode(receiver):
    phone = Phone(receiver)
    phone.live(air(80))
    assert phone.live(air(None), seconds=30 * HOUR) == [FAILED]
    assert phone.text == "porch: The sensor is silent. Check its power and its network."
    assert phone.live(air(5)) == [OVER]
    assert phone.live(air(None)) + phone.live(air(5)) + phone.live(air(None)) == [FAILED]
    assert phone.live(air(None)._replace(failed=None), seconds=7 * HOUR) + phone.live(air(None)) == []
    assert phone.live(air(5), seconds=7 * HOUR) + phone.live(air(None)) == [FAILED]


def test_a_network_that_turns_bad_is_one_notice_and_its_stragglers_are_collected(receiver):
    phone = Phone(receiver)
    town = [air(60 + number, f"s{number}") for number in range(40)]
    assert phone.live(*town[:9], seconds=4) + phone.live(*town[:30]) == [BAD]
    assert phone.text.startswith("s29: Unhealthy now.")
    assert phone.text.endswith("s19 (Unhealthy), and 19 more stations.")
    assert [phone.live(*town[:count]) for count in range(31, 40)] == [[]] * 9
    assert phone.live(*town[:39], seconds=HOUR) == [BAD]
    assert phone.live(*town[:39], air(400, "s39")) == [BAD]


def test_an_owner_chooses_stations_band_and_kinds(receiver):
    parent = Phone(
        receiver, stations=("the school",), band="unhealthy", sensors=False, advice_for="sensitive"
    )
    school = {"station": "s7", "name": "The School"}
    assert parent.live(air(300), air(45, **school)) == parent.live(air(None, **school)) == []
    assert parent.live(air(80, **school)) == [BAD]
    assert "asthma medicine" in parent.text
    assert parent.live(air(45, **school), seconds=HOUR) == []
    assert parent.live(air(5, **school)) == [OVER]
    assert Phone(receiver, air=False).live(air(300), air(None, "shed")) == [FAILED]


def test_quiet_hours_keep_what_still_holds_and_yield_to_hazardous_air(receiver):
    phone = Phone(receiver, quiet_hours="22:00-12:00")
    assert phone.live(air(150)) == phone.live(air(5)) == phone.live(air(150), air(80, "shed")) == []
    assert phone.live(air(300), air(80, "shed")) == [BAD]
    assert "shed" not in phone.text
    assert phone.live(air(300), air(80, "shed"), seconds=3 * HOUR) == [BAD]
    assert phone.text.startswith("shed:")


def test_the_digest_comes_daily_and_tells_what_the_night_held_back(receiver):
    phone = Phone(receiver, digest="11:00", quiet_hours="22:00-11:00", language="de")
    assert phone.live(air(4.5, "shed"), air(80), seconds=26 * HOUR) == ["Die Luft heute"] * 2
    assert phone.text.startswith("porch: Luft jetzt: Ungesund.")
    assert "PM2,5 liegt bei 4,5 µg/m³" in phone.text
    assert Phone(receiver, digest="06:00").live(air(5)) == []


def test_airing_is_told_on_request_and_closing_never_waits(receiver):
    def room(advice):
        value = Ventilation("porch", 20, 5, None, advice, remark("clean", outside=5), None, None)
        return air(5, "den")._replace(ventilation=value)

    assert Phone(receiver).live(room("open")) == []
    phone = Phone(receiver, airing=True)
    assert phone.live(room("keep_closed")) == []
    assert phone.live(room("open")) == phone.live(room("keep_closed")) == ["Airing"]
    assert phone.live(room("open")) == []


def test_smoke_at_the_sensors_limit_is_the_worst_air(receiver):
    smoke = air(5)._replace(outlook=Outlook(level="bad", caution=5, summary=[Remark("smoke")]), pm25=None)
    assert Phone(receiver, quiet_hours="09:00-12:00").live(smoke) == [BAD]


def test_a_failure_is_tried_again_with_the_present_and_names_no_secret(receiver):
    phone, receiver.status = Phone(receiver, f"json://me:hunter2@{receiver.host}/hush"), 401
    assert phone.live(air(60), air(60, "shed"), seconds=600) == []
    assert 4 < receiver.tries < 10
    assert (
        phone.courier.failure
        == "cannot send a notice to notify.urls[1] (JSON): it answers with HTTP status 401"
    )
    receiver.status = 200
    assert phone.live(air(5), air(300, "shed"), seconds=600) == [BAD]
    assert phone.text.startswith("shed: Hazardous") and "porch" not in phone.text
    assert phone.courier.failure is None


def test_a_receiver_that_hangs_holds_few_threads(receiver):
    receiver.open.clear()
    phone = Phone(receiver)
    phone.live(air(60), seconds=3000, patience=0.002)
    assert phone.courier.failure.endswith("it takes too long")
    assert receiver.tries <= 3


@pytest.mark.parametrize(
    ("url", "key", "never"),
    [
        ("json://{}/air?format=html", "message", ["<b>", "<!channel>"]),
        ("json://{}/air?format=markdown", "message", ["[x](y)", " *a*"]),
        ("mmost://{}/token", "text", ["[x](y)", "*a*", "@everyone", "<!channel>"]),
    ],
)
def test_a_name_stays_text(receiver, url, key, never):
    phone = Phone(receiver, url.format(receiver.host))
    phone.courier.tend([air(60, name="<b> *a* [x](y) @everyone <!channel>\nz")], 1, 1)
    phone.courier.tend([air(60, name="<b> *a* [x](y) @everyone <!channel>\nz")], 30, 30)
    text = receiver.wait(1)[key]
    assert "everyone" in text
    assert [each for each in never if each in text] == []
