"""Which sensor each row of a table comes from."""

from collections import Counter

import numpy as np

from edgeagent.sources.files.choice import Source
from edgeagent.sources.files.stations import Sensor, node_of, overlap
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import MAX_GROUPS, Rows, Table
from edgeagent.sources.files.tables.headers import Layout
from edgeagent.sources.files.tables.labels import Labels
from edgeagent.sources.files.tables.numbers import Values
from edgeagent.sources.files.tables.times import Times


def sources_by_sensor(
    table: Table, labels: Labels, times: Times, rows: Rows
) -> tuple[dict[Sensor, list[Source]], list[int]]:
    """Split rows by the place and device columns, and by any tag that hides several PM2.5 sensors.

    Also gives the columns that were used.
    """
    layout = table.layout
    places, devices = (
        [at for at in columns if at not in labels.naming and any(table.columns[at])][:1]
        for columns in (layout.places, layout.devices)
    )
    sources, skipped = _split(table, labels, rows, places, devices)
    for tag in (*layout.tags, *table.spare):
        if tag in (*places, *devices, *labels.naming):
            continue
        distinct = len(set(table.columns[tag]))
        may_be_id = tag in layout.tags or distinct <= min(len(rows) / 3, MAX_GROUPS)
        if (
            distinct > 1
            and may_be_id
            and any(_mixes_sensors(table, times, own, tag) for own in sources.values())
        ):
            devices.append(tag)
            sources, skipped = _split(table, labels, rows, places, devices)
    if places or devices:
        table.notes.add(say.READ_FROM(role="station", headers=table.headers(places + devices)))
    if skipped:
        wording = say.SKIPPED if any(skipped) else say.SKIPPED_UNNAMED
        table.notes.add(wording(count=skipped.total(), labels=list(skipped)))
    return sources, places + devices


def _mixes_sensors(table: Table, times: Times, sources: list[Source], tag: int) -> bool:
    """Whether PM2.5 comes under two values of a tag at the same time. A firmware's version does not."""
    parts: dict[str, list[Rows]] = {}
    for source in sources:
        if source.meaning.quantity == "pm25":
            parts.setdefault(source.label, []).append(source.rows)
    groups = (table.groups([tag], np.concatenate(own)) for own in parts.values())
    at_once = overlap if tag in table.layout.tags else _report_side_by_side
    return any(at_once([times.of(rows, tag) for rows in group.values()]) for group in groups)


def _report_side_by_side(records: list[Values]) -> bool:
    """Whether these sets of times each have a regular interval, and cover the same period.

    Two sensors do. The values of a flag that comes and goes take turns instead.
    """
    intervals, regular_seconds = [], []
    for times in records:
        gaps = np.diff(np.unique(times))
        if len(gaps) > 1:
            interval = float(np.median(gaps))
            intervals.append(interval)
            regular_seconds.append(float(gaps[abs(gaps - interval) <= interval / 4].sum()))
    if len(intervals) < 2:
        return False
    gaps = np.diff(np.unique(np.concatenate(records)))
    covered_together = gaps[gaps <= 1.25 * max(intervals)].sum()
    covered_twice = sum(regular_seconds) - covered_together
    return bool(covered_twice > (sum(regular_seconds) - max(regular_seconds)) / 3)


def _stations_in_headers(layout: Layout) -> list[str]:
    """Whose the PM2.5 columns are, if there are several and each says so: `yard_pm25`, `shed_pm25`."""
    meanings = [meaning for meaning in layout.measures.values() if meaning.quantity == "pm25"]
    nodes = {node_of(meaning.device) for meaning in meanings}
    if len(nodes) < 2 or "" in nodes or any(meaning.chosen for meaning in meanings):
        return []
    return list(dict.fromkeys(meaning.device for meaning in meanings))


def _split(
    table: Table, labels: Labels, rows: Rows, places: list[int], devices: list[int]
) -> tuple[dict[Sensor, list[Source]], Counter[str]]:
    """Each sensor's sources, and how many rows each label that names no quantity has."""
    layout = table.layout
    sources: dict[Sensor, list[Source]] = {}
    skipped: Counter[str] = Counter()
    stations = _stations_in_headers(layout)
    for texts, members in table.groups(places + devices, rows).items():
        sensor = Sensor(texts[0] if places else "", "-".join(filter(None, texts[len(places) :])))
        for at, measure in layout.measures.items():
            # A column that names no station serves all of them.
            entities = [measure.device] if stations and measure.device else stations
            for entity in entities or [""]:
                source = Source(layout.header[at], measure, at, members)
                sources.setdefault(sensor._replace(entity=entity), []).append(source)
        if layout.value is None:
            continue
        for row_labels, labelled in table.groups(layout.labels, members).items():
            label, meaning = labels.meanings[row_labels]
            if meaning is None:
                skipped[label] += len(labelled)
                continue
            shared = meaning.chosen and meaning.quantity != "pm25"
            owner = sensor._replace(entity=meaning.device, shared=shared)
            sources.setdefault(owner, []).append(Source(label, meaning, layout.value, labelled))
    return sources, skipped
