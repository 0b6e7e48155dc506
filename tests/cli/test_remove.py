import pytest

from edgeagent.store.reader import Reader
from tests.cli.commands import edgeagent
from tests.homes import retained_on
from tests.mosquitto import Client, Daemon, free_port, wait_for


def topics_of(station, broker):
    return [topic for topic in retained_on(broker) if station in topic]


def remove(daemon, url, *words, input=None):
    return edgeagent("remove", "porch", "--state-dir", daemon.state, "--broker", url, *words, input=input)


@pytest.fixture
def daemon(tmp_path, broker):
    config = 'prefix = "air"\nhome_assistant.prefix = "ha"'  # which the command is not told
    with Daemon(tmp_path, broker, config=config) as running, Client(broker) as client:
        client.publish_all([(f"sensors/{name}/air", {"pm25": 8}) for name in ("porch", "attic")])
        wait_for(lambda: len(topics_of("porch", broker)) == len(topics_of("attic", broker)) == 5)
        yield running


def test_a_station_goes_with_its_topics_and_device(daemon, broker):
    daemon.stop()
    assert remove(daemon, broker.url, input="n\n").exit_code == 1
    assert len(topics_of("porch", broker)) == 5

    assert remove(daemon, broker.url, input="y\n").exit_code == 0
    assert (topics_of("porch", broker), len(topics_of("attic", broker))) == ([], 5)
    with Reader(daemon.state) as store:
        assert store.stations() == ["attic"]
        assert "porch" not in store.fact("advice")
        assert not store.model_path("porch").exists()


def test_without_the_broker_the_daemon_clears_the_topics_later(daemon, broker):
    daemon.stop()
    result = remove(daemon, f"mqtt://127.0.0.1:{free_port()}", "--yes")
    assert result.exit_code == 0
    assert "when the daemon next runs" in result.stderr
    daemon.start()
    wait_for(lambda: not topics_of("porch", broker))


def test_a_missing_folder_is_not_created(tmp_path):
    assert edgeagent("remove", "porch", "--state-dir", tmp_path / "typo", "-y").exit_code == 1
    assert not (tmp_path / "typo").exists()
