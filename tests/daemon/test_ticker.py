"""Many stations close one hour, in the real daemon."""

from tests.daemon.test_live import Rig
from tests.feeds import HOUR, START
from tests.mosquitto import wait_for

_A_BUG_IN_S3 = """
from edgeagent.forecast.trainer import Trainer
close = Trainer.close
Trainer.close = lambda self, step: 1 / 0 if step.means()["pm25"] == 13 else close(self, step)
"""


def test_each_gets_its_own_forecast_and_a_bug_costs_no_other(tmp_path, broker):
    levels, lost = {f"s{n}": 10 + n for n in range(35)}, {"s3"}
    rig = Rig(tmp_path, broker)
    rig.daemon.command[2] = _A_BUG_IN_S3 + rig.daemon.command[2]

    def issued(*, provisional):
        messages = rig.client.json("edgeagent/+/forecast")
        return {m["station"]: m for m in messages if m["provisional"] == provisional}

    with rig:
        rig.wall.set(START + 3000)
        rig.client.publish_all((f"sensors/{id}/air", {"pm25": level}) for id, level in levels.items())
        wait_for(lambda: len(issued(provisional=True)) == len(levels))
        rig.wall.set(START + HOUR + 30)
        wait_for(lambda: issued(provisional=False).keys() >= levels.keys() - lost)
    closed = issued(provisional=False)
    ahead = [closed[id]["forecast"][0]["pm25"] for id in levels if id not in lost]
    assert ahead == sorted(set(ahead))
    assert all(closed[id]["current"] == levels[id] for id in levels.keys() - lost)
    assert rig.daemon.log.count("met a bug") == 1
