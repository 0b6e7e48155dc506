import re

import msgspec
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from edgeagent.reports.backtest import Backtest
from edgeagent.reports.episodes import WarningScore
from edgeagent.reports.figures import as_table
from edgeagent.reports.findings import examine
from edgeagent.reports.report import CHARTED_STATIONS, render_report
from edgeagent.station.playback import Spell
from edgeagent.station.series.health import Notice
from tests.browser import accessibility_faults, chromium, layout_faults
from tests.zones import local_zone


def report_of(backtests):
    return render_report(list(map(examine, backtests)))


def made_up(hours, error_ratio=0.5, *, station="porch", model="blend", swing=20):
    """A backtest whose every error is `error_ratio` times persistence's."""
    air = 30 + swing * np.sin(np.arange(hours) / 7)
    air[hours // 2 :][:1] += swing  # the worst hour
    outcomes = sliding_window_view(np.r_[air[1:], np.full(25, np.nan)], 24)[:hours]
    medians = np.nan_to_num(outcomes + error_ratio * (air[:, None] - outcomes), nan=30)
    return Backtest(
        station=station,
        model=model,
        threshold=35.0,
        origins=1_700_002_800 + 3600 * np.arange(hours),
        current=air,
        points=medians[:, :, None] * np.array([0.7, 1, 1.3]),
        outcomes=outcomes,
        members={"factory": medians + 1},
        risk=np.column_stack((air > 35, np.ones(hours))) * 0.9,
        hourly_risk=np.zeros((hours, 48)),
    )


@pytest.mark.parametrize(
    ("backtest", "answer", "reason"),
    [
        (made_up(400, 0.5), "Yes", "50% less error than persistence"),
        (made_up(400, 0.95), "A little", "5% less error than persistence"),
        (made_up(400, 1.0), "No", "the same error as persistence"),
        (made_up(400, 1.2), "No", "20% more error than persistence"),
        (made_up(400, 1.0, model="persistence"), "This is the baseline", "Try the blend"),
        (made_up(400, swing=0), "Nothing to forecast", "never changed"),
        (made_up(100), "Too early to tell", "Only 99 hours"),
        (made_up(8), "Too early to tell", "Only 7 hours"),
        (made_up(2), "Too early to tell", "Only 1 hour "),
        (made_up(1), "Too early to tell", "Only 0 hours"),
        (made_up(0), "Too early to tell", "Only 0 hours"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_first_sentence_answers_the_question(backtest, answer, reason):
    report = report_of([backtest])
    first = re.search(r"</h1>.*?<p.*?>(.*?)</p>", report, re.DOTALL)[1]
    assert f">{answer}.</b>" in first
    assert reason in first
    assert not re.search(r"\b(nan|None|inf)\b", report)


def test_each_sensitivity_is_shown_with_what_it_caught_and_cost():
    """Every second day has a rise in risk, of one of four sizes, and only the first three bring bad air."""
    hour, backtest = np.arange(8 * 48), made_up(8 * 48)
    size = np.array([0.7, 0.55, 0.45, 0.3] * 2)[hour // 48]
    air = np.where((hour % 48 == 20) & (size > 0.4), 60.0, 10.0)
    risk = np.where((hour % 48 >= 15) & (hour % 48 < 20), size, 0.01)
    backtest = msgspec.structs.replace(backtest, current=air, risk=np.column_stack((risk, risk)))
    rows = re.findall(r"<tr><td>(warning|watch, \w+)</td>(.*?)</tr>", report_of([backtest]))
    assert {name: re.findall("<td>(.*?)</td>", cells) for name, cells in rows} == {
        "warning": ["2 of 6", "5.0", "0 of 2", "3%"],
        "watch, low": ["4 of 6", "5.0", "0 of 4", "5%"],
        "watch, normal": ["6 of 6", "5.0", "0 of 6", "8%"],
        "watch, high": ["6 of 6", "5.0", "2 of 8", "11%"],
    }


def test_the_report_is_in_the_local_zone():
    with local_zone("Asia/Tokyo"):
        report = report_of([made_up(400)])
    assert "from 15 Nov 2023" in report
    assert "Times are JST." in report


@pytest.mark.parametrize(
    ("episodes", "caught", "warnings", "false", "answer", "reason"),
    [
        (0, 0, 9, 9, "but not for warnings", "Of 9 warnings, none came true."),
        (12, 1, 1, 0, "but not for warnings", "before 1 of 12 episodes"),
        (12, 8, 10, 2, "Yes", "Of 10 warnings, 8 came true."),
        (1, 0, 1, 1, "but not for warnings", "before 0 of 1 episode "),
    ],
)
def test_the_verdict_counts_warnings(episodes, caught, warnings, false, answer, reason):
    score = WarningScore(episodes, caught, 3.0, warnings, false)
    verdict = msgspec.structs.replace(examine(made_up(400)), episodes=score).verdict
    assert verdict[0].endswith(answer)
    assert reason in verdict[1]


@pytest.mark.parametrize(
    ("shift", "reason"), [(60, "The air was bad throughout"), (-45, "nothing to warn of")]
)
def test_without_an_episode_there_is_no_plain_yes(shift, reason):
    backtest = made_up(400)
    moved = {name: getattr(backtest, name) + shift for name in ("current", "outcomes", "points")}
    findings = examine(msgspec.structs.replace(backtest, risk=0 * backtest.risk, **moved))
    assert findings.verdict[0] == "For the usual level, with warnings untested"
    assert reason in findings.verdict[1] and reason in findings.on_warnings


def test_a_network_is_told_its_warnings_and_a_disagreeing_sensor_earns_no_yes():
    town = [made_up(400, station=f"s{n}") for n in range(14)]
    spell = Spell(Notice.of("disagrees", None, "it reads 4 times its neighbours"), town[0].origins[200])
    town[-1] = msgspec.structs.replace(town[-1], name="Old mill", spells=[spell])
    own, report = examine(town[0]).episodes, report_of(town)
    assert f"<b>A warning came before {13 * own.caught} of {13 * own.episodes} episodes" in report
    assert "Left out, since the neighbours disagree: &#39;Old mill&#39;" in report
    last = re.search(r"<tr><td>Old mill.*?</tr>", report, re.DOTALL)[0]
    assert '"stale">Check this sensor first' in last and f"{own.caught} of {own.episodes}" in last


def test_a_station_that_is_too_young_counts_neither_way():
    report = report_of([made_up(400), made_up(400, 1.2), made_up(30)])
    assert "1 of 2 stations" in report
    assert "too early to tell for 1 more" in report
    assert "<b>Too early to tell." in report_of([made_up(30), made_up(30)])


def test_the_table_and_its_verdict_round_alike():
    findings = msgspec.structs.replace(examine(made_up(400)), coverage=0.79497)
    *_, mean, _, _, verdict = as_table(findings).splitlines()
    assert mean.endswith("79%")
    assert "held 79%" in verdict


def test_a_risk_is_set_beside_how_often_it_came_true():
    backtest = made_up(1000)
    low, high = examine(backtest).risks[6]
    passed = (backtest.outcomes[:-6, :6] > 35).any(axis=1)
    assert (low.said, high.said) == pytest.approx((0, 0.9))
    assert high.happened == pytest.approx(passed[backtest.current[:-6] > 35].mean(), abs=0.01)
    assert low.happened == pytest.approx(passed[backtest.current[:-6] <= 35].mean(), abs=0.01)


def test_two_years_make_a_small_file():
    assert len(report_of([made_up(17_520)])) < 60_000


def test_every_station_is_listed_and_only_some_are_charted():
    report = report_of([made_up(200, 0.5 + n % 2, station=f"<s{n}>") for n in range(20)])
    assert "10 of 20 stations" in report
    assert "&lt;s19&gt;" in report
    assert "<s1" not in report
    assert report.count("Skill by model") == CHARTED_STATIONS


def test_it_stands_alone_and_fits_a_phone_and_a_desktop(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(report_of([made_up(17_520), made_up(30, station="x" * 80)]), encoding="utf-8")
    with chromium() as tab:
        tab.goto(path.as_uri())
        assert tab.locator("figure").count() == 10
        assert layout_faults(tab) == []
        path.write_text(report_of([made_up(200)]), encoding="utf-8")
        tab.reload()
        assert accessibility_faults(tab) == []
