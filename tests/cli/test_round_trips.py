"""What the agent writes, imported again with --replace, changes nothing that was not edited."""

import csv
import shlex

import pytest

from edgeagent.readings import format_time
from tests import feeds
from tests.cli.commands import edgeagent
from tests.daemon.test_live import TOPIC, Rig
from tests.daemon.test_redating import send
from tests.feeds import HOUR, START
from tests.mosquitto import free_port
from tests.outlets.web.test_routes import fetch


def means(daemon):
    return {at: (step.means()["pm25"], step.faulty) for at, step in feeds.stored(daemon).items()}


@pytest.mark.parametrize("waited", [60, HOUR, 9 * HOUR])
def test_hours_that_have_grown_since_the_export_stay_and_an_edit_counts(tmp_path, broker, waited):
    with Rig(tmp_path, broker) as rig:
        state = "--state-dir", rig.daemon.state
        for hour, pm25 in enumerate((7, 6, 5.2)):
            rig.report(START + hour * HOUR + 600, pm25)
        (path := tmp_path / "fix.csv").write_text(
            edgeagent("history", "porch", *state).stdout.replace(",7,", ",8,")
        )
        rig.client.publish(TOPIC, {"time": format_time(START + HOUR + 900), "pm25": 10})
        send(rig, 94.4)
        rig.wall.set(rig.wall.now + waited)
        result = edgeagent("import", path, "--replace", *state)
        rig.daemon.stop()
    assert ("1 replaced" in result.stdout, "2 hours stay as stored" in result.stderr) == (True, True)
    assert [pm25 for pm25, _ in means(rig.daemon).values()] == pytest.approx([8, 8, 49.8])


def test_the_way_back_leaves_a_fault_a_fault(tmp_path, broker):
    daemon, rows = Rig(tmp_path, broker).daemon, feeds.air(30)
    state, path = ("--state-dir", daemon.state), tmp_path / "porch.csv"
    cells = (
        f"{format_time(at)},{999.9 if 10 <= n < 14 else values['pm25']}"
        for n, (at, values) in enumerate(rows)
    )
    path.write_text("\n".join(["time,pm25", *cells]))
    edgeagent("import", path, *state)
    before = means(daemon)
    path.write_text(f"time,pm25\n{format_time(START + 11 * HOUR)},12\n")
    way_back = (
        edgeagent("import", path, "--replace", *state).stdout.partition("back: edgeagent ")[2].splitlines()[0]
    )
    assert means(daemon)[START + 11 * HOUR] == (12, False)
    edgeagent(*shlex.split(way_back))
    assert (means(daemon), before[START + 11 * HOUR]) == (before, (999.9, True))


def test_the_pages_csv_is_not_corrected_twice(tmp_path, broker):
    address = f"127.0.0.1:{free_port()}"
    with Rig(tmp_path, broker, "--http", address, config="[stations.porch]\nscale = 0.5") as rig:
        send(rig, 10, 10, 11)
        rig.close(START)
        (path := tmp_path / "porch.csv").write_text(
            fetch(f"http://{address}", "/stations/porch/history.csv")[1]
        )
        flags = "--config", rig.daemon.config, "--state-dir"
        assert "0 replaced" in edgeagent("import", path, "--replace", *flags, rig.daemon.state).stdout
    edgeagent("import", path, *flags, tmp_path / "new")
    (hour,) = csv.DictReader(edgeagent("history", "porch", *flags, tmp_path / "new").stdout.splitlines())
    assert float(hour["pm25"]) == pytest.approx(31 / 6)
