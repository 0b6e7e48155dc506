"""`edgeagent report`, on simulated air."""

import csv
import io
import json
import re
from collections import defaultdict
from datetime import datetime
from statistics import fmean
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgeagent.readings import format_time
from tests.cli.commands import edgeagent
from tests.feeds import HOUR
from tests.mosquitto import Daemon, free_port
from tests.towns import town, write_town
from tests.zones import local_zone

ZONE = "Europe/Warsaw"
CONFIG = f"""
timezone = "{ZONE}"
[model]
name = "persistence"
[stations.porch]
name = "<Porch>"
latitude = 50
longitude = 20
scale = 0.8
[stations.bedroom]
outdoor = "porch"
[stations.garden]
latitude = 50.5
longitude = 20
public = false
"""


@pytest.fixture(autouse=True)
def zone_is_put_back():
    with local_zone("UTC"):
        yield


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """March and October 2025, with gaps, and March 2024 at twice the level."""
    folder, rng, rows = tmp_path_factory.mktemp("home"), np.random.default_rng(0), []
    for start, factor in (("2024-02-28", 2), ("2025-02-27", 1), ("2025-09-29", 1)):
        first = int(datetime.fromisoformat(f"{start}T00:00Z").timestamp())
        for hour, pm25 in enumerate(factor * town(35)["s0"]):
            for name, share in (("porch", 1), ("bedroom", 0.4), ("garden", 1.1), ("shed", 0.9)):
                value = 77 if name == "shed" and 100 <= hour < 130 else round(share * pm25, 1)
                if name != "porch" or rng.random() > 0.2:
                    rows.append(f"{format_time(first + hour * HOUR)},{name},{value},{2.5 * value}\n")
    (folder / "air.csv").write_text("time,station,pm25,pm10\n" + "".join(rows))
    (folder / "config.toml").write_text(CONFIG)
    flags = "--config", folder / "config.toml", "--state-dir", folder / "state"
    with local_zone("UTC"):
        assert edgeagent("import", folder / "air.csv", *flags).exit_code == 0
    return folder, flags


def reported(flags, *period):
    stations = json.loads(edgeagent("report", *period, "--json", *flags).stdout)["stations"]
    return {one["station"]: one for one in stations}


@pytest.mark.parametrize("period", [("--month", "2025-03"), ("--month", "2025-10"), ("--year", "2025")])
def test_the_figures_equal_a_calculation_from_history_across_a_change_of_the_clocks(home, period):
    _, flags = home
    days = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(io.StringIO(edgeagent("history", "--all", *flags).stdout)):
        day = str(datetime.fromisoformat(row["time"]).astimezone(ZoneInfo(ZONE)).date())
        if day.startswith(period[1]) and row["pm25"]:
            days[row["station"]][day].append(float(row["pm25"]))
    stations = reported(flags, *period)
    assert stations.keys() == days.keys()
    for id, own in days.items():
        hours = [pm25 for day in own.values() for pm25 in day]
        valid = [fmean(day) for day in own.values() if len(day) >= 18]
        over = {
            name: sum(mean > limit for mean in valid)
            for name, limit in (("who", 15), ("eu_2030", 25), ("us", 35))
        }
        expected = {
            "hours": len(hours),
            "valid_days": len(valid),
            "mean": round(fmean(hours), 2),
            "days_over": over,
        }
        assert expected.items() <= stations[id].items()
    assert 0 < stations["porch"]["valid_days"] < stations["garden"]["valid_days"]
    assert {len(day) for day in days["garden"].values()} & {23, 25}


def test_it_compares_with_the_year_before_and_a_room_with_outside_and_says_what_it_left_out(home):
    _, flags = home
    stations = reported(flags, "--month", "2025-03")
    assert stations["garden"]["year_before"] == pytest.approx(2 * stations["garden"]["mean"], rel=0.05)
    assert stations["garden"]["completeness"] == 1
    assert stations["garden"]["pm10"]["mean"] == pytest.approx(2.5 * stations["garden"]["mean"], abs=0.05)
    room = stations["bedroom"]["outdoor"]
    assert room["inside"] / room["outside"] == pytest.approx(0.5, abs=0.01)
    assert stations["shed"]["left_out"]["faulty_hours"] > 0
    table = " ".join(edgeagent("report", "--month", "2025-03", *flags).stdout.split())
    assert re.match(
        r"March 2025\. The air was over the WHO's daily guideline on \d+ of 31 measured days", table
    )
    assert "lower than a year before" in table and "Left out at shed" in table and "not regulatory" in table
    assert (
        "times the WHO" not in edgeagent("report", "--year", "2025", *flags).stdout
    )  # it was hardly measured


def test_a_file_holds_only_the_public_stations_unless_asked(home, tmp_path):
    _, flags = home
    out = tmp_path / "report.html"
    said = edgeagent("report", "--month", "2025-03", "--out", out, *flags, env={"EDGEAGENT_LANGUAGE": "de"})
    page = out.read_text()
    assert "&lt;Porch&gt;" in page and "Die Luft: März 2025" in page
    assert not re.search(r"bedroom|garden|\bshed|<Porch>|<script|https?:", page)
    assert "'bedroom', 'garden', 'shed'" in said.stderr
    edgeagent("report", "--month", "2025-03", "--out", out, "--private", *flags)
    assert "bedroom had" in out.read_text() and "garden" in out.read_text()


def test_the_page_reports_on_what_its_reader_may_see(home, broker):
    folder, flags = home
    address = f"127.0.0.1:{free_port()}"

    def page(query, **headers):
        return urlopen(Request(f"http://{address}/report?{query}", headers=headers)).read().decode()

    mean = reported(flags, "--month", "2025-03")["porch"]["mean"]
    with Daemon(folder, broker, "--http", address, "--clock", "replay", config=CONFIG) as daemon:
        own, public = page("month=2025-03"), page("month=2025-03", Via="proxy")
        assert "no sound measurements" in page("year=1999")
        with pytest.raises(HTTPError, match="400"):
            page("month=2025-13")
        daemon.stop()
    assert ">shed<" in own and "bedroom had" in own and "garden" not in own
    assert f"averaged {mean:.1f} µg/m³" in public and not re.search(r"bedroom|garden|\bshed", public)


def test_a_disagreement_is_left_out_from_its_first_day(tmp_path):
    stations = town(34)
    stations["s2"][29 * 24 :] *= 6
    history, places = write_town(tmp_path, stations)
    flags = "--state-dir", tmp_path / "state"
    edgeagent("import", history, "--places", places, *flags, env={"EDGEAGENT_MODEL_NAME": "persistence"})
    january = reported(flags, "--month", "2026-01")
    assert january["s2"]["left_out"]["disagreeing_hours"] == 48
    assert january["s2"]["mean"] == pytest.approx(stations["s2"][: 29 * 24].mean(), abs=0.01)
    assert january["s1"]["hours"] == 744


@pytest.mark.parametrize(
    "words", [(), ("--month", "March"), ("--year", "26"), ("--year", "2026", "--month", "2026-03")]
)
def test_a_wrong_period_is_explained(home, words):
    done = edgeagent("report", *words, *home[1])
    assert done.exit_code == 2 and "such as 2026-03" in done.stderr
