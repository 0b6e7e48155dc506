from pathlib import Path

from edgeagent.config.schema import Config, StationConfig
from edgeagent.daemon.devices import Devices


def devices(shard="0/1", claims=None, **stations):
    tables = {id: StationConfig(**table) for id, table in stations.items()}
    return Devices(Config(state_dir=Path(), shard=shard, stations=tables), dict(claims or {}))


def test_namesakes_on_two_networks_stay_apart_even_when_one_is_listed():
    known = devices(porch={"devices": ("gate",)})
    assert known.claim("tasmota", "gate") == "gate"
    other = known.claim("zigbee2mqtt", "gate")
    assert known.station_of("tasmota", "gate") == ("porch", True)
    assert known.station_of("zigbee2mqtt", "gate") == (other, True)
    assert other.startswith("gate-")


def test_a_network_picks_one_of_two_namesakes():
    known = devices(claims={("tasmota", "porch"): "porch"}, porch={"devices": ("porch@ecowitt",)})
    assert (
        known.station_of("ecowitt", "porch") == known.station_of("ecowitt:roof", "porch") == ("porch", True)
    )
    assert known.station_of("", "porch")[0] != "porch"


def test_a_mapping_names_the_station_itself():
    assert devices(claims={("tasmota", "porch"): "porch"}).station_of("", "porch", mapped=True) == (
        "porch",
        True,
    )


def test_shards_cover_each_station_once_and_evenly():
    shards = [devices(f"{i}/3") for i in range(3)]
    served = [[n for n in range(1000) if shard.serves(f"s{n}")] for shard in shards]
    assert sorted(n for share in served for n in share) == list(range(1000))
    assert all(280 < len(share) < 390 for share in served)


def test_what_belongs_together_shares_a_shard():
    tables = {"porch": {"devices": ("dust", "wind")}, "den": {"outdoor": "porch"}}
    for index in range(7):
        shard = devices(f"{index}/7", {("tasmota", "gate"): "gate"}, **tables)
        assert (
            len(
                {
                    shard.serves(shard.station_of("", name)[0], name)
                    for name in ("dust", "wind", "den", "porch")
                }
            )
            == 1
        )
        assert shard.serves(shard.station_of("", "gate")[0], "gate") == shard.serves("gate")
        assert shard.serves(shard.claim("", "gate")) == shard.serves("gate")


def test_a_room_behind_a_room_shares_the_shard_of_the_station_outside():
    for index in range(5):
        shard = devices(f"{index}/5", a={"outdoor": "b"}, b={"outdoor": "c"})
        assert shard.serves("a") == shard.serves("b") == shard.serves("c")
