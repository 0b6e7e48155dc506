import random
import re

import pytest

from edgeagent.ids import free_id, loose_name, shard_of, shown_name, station_id


def test_a_safe_name_is_its_own_id():
    assert [station_id(name) for name in ("porch", "0_A-b")] == ["porch", "0_A-b"]


def test_any_name_gets_a_safe_id_of_its_own():
    rng = random.Random(0)
    names = {"".join(rng.choices("aA_-./+# '\n\0é厨\ud800", k=rng.randrange(6))) for _ in range(5000)}
    names |= {"../../etc", "_agent", "a" * 300, "a" * 301}
    ids = {station_id(name) for name in names}
    assert len(ids) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,199}", id) for id in ids)


def test_a_name_that_spells_another_names_id_gets_its_own():
    taken = {station_id("a b")}
    assert free_id(station_id("a b"), "", taken) not in taken


def test_the_id_is_shown_for_a_later_namesake_and_for_a_name_unfit_to_print():
    assert shown_name(station_id("a b"), "a b") == "a b"
    for id, name in [("porch-5c6901ac", "porch"), ("imported", ""), (station_id("a\nb"), "a\nb")]:
        assert shown_name(id, name) == id


def test_ids_and_shards_never_change():
    assert station_id("Küche oben") == "Kuche-oben-99e03aa8"
    assert free_id("porch", "tasmota", {"porch"}) == "porch-5c6901ac"
    assert [shard_of(id, 1000) for id in ("porch", "garden")] == [618, 876]


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Home 7", "home7", True),
        ("Küche 1.2", "kuche_1_2", True),
        ("flat-11-2", "flat-1-12", False),
        ("flat 1 2", "flat12", False),
        ("कमल", "कमला", False),
    ],
)
def test_which_names_are_spelled_alike(one, other, alike):
    assert (loose_name(one) == loose_name(other)) == alike
