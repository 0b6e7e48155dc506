import numpy as np

from edgeagent.sources.weather.issue import pack
from edgeagent.sources.weather.view import Weather
from edgeagent.store import weather as stored
from edgeagent.store import writer
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.sources.weather.test_view import HOUR, STEP, random_issue


def test_the_view_from_the_store_is_the_one_from_memory_saved_or_not_and_from_the_backup(tmp_path):
    rng = np.random.default_rng(0)
    owned = [
        (owner, random_issue(rng, (STEP + int(rng.integers(30))) * HOUR)) for owner in ["", "porch"] * 15
    ]
    expected = Weather(issue for _, issue in sorted(owned, key=lambda pair: pair[0]))

    def check(store):
        viewer = stored.viewer(store, stored.owners("porch", {}))
        for origin in range(STEP + 5, STEP + 60):
            np.testing.assert_equal(viewer.at(origin), expected.at(origin))

    with Writer(tmp_path) as store:
        for count, (owner, issue) in enumerate(owned):
            assert stored.add(store, owner, issue)
            assert not stored.add(store, owner, issue)
            if count == 15:
                store.commit()
        check(store)
        store.commit()
    (tmp_path / "state.db").write_bytes(b"junk" * 5000)
    Writer(tmp_path).close()
    with Reader(tmp_path) as store:
        check(store)


def test_an_owners_oldest_issues_go_at_its_limit(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    issues = [random_issue(rng, (STEP + hour) * HOUR) for hour in range(10)]
    monkeypatch.setattr(writer, "MAX_WEATHER_BYTES", sum(len(pack(issue)) for issue in issues[-4:]))
    with Writer(tmp_path) as store:
        for issue in issues:
            store.put_weather("", issue)
            store.put_weather("porch", issue)
        store.commit()
        store.trim_weather("")
        store.commit()
        assert store.first_weather("") == issues[-4].issued
        assert store.first_weather("porch") == issues[0].issued
