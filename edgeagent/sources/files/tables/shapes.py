"""Tables whose header does not say where the PM2.5 is, laid out by their contents.

Each comes out as a wide or a long table: one with a column for each hour or station is made long.
"""

import re
from array import array
from collections.abc import Sequence

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import MAX_GROUPS, Table
from edgeagent.sources.files.tables.headers import LABELS, Layout, no_column, read_header, value_columns
from edgeagent.sources.files.tables.labels import meaning_in
from edgeagent.sources.files.tables.meanings import key, meaning_of
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.files.tables.times import kind_of
from edgeagent.sources.sensors.units import POLLUTANTS, conversion

_HOUR = re.compile(
    r"(?P<word>[a-z]*)[ _]?(?P<hour>\d\d?)(?::?00){0,2} ?(?:(?P<half>[ap])m|h|hrs?|时|時)?"
    r"(?: ?[-–] ?\d\d?(?::?[05][09])? ?(?:[ap]m|h)?)?(?://.*)?",
    re.IGNORECASE,
)
_HOUR_WORDS = ("", "h", "hr", "hour", "hora", "ora", "heure", "value")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d\s*")
_NO_VALUE = re.compile(
    r"^(no|n|id|row|lat|lon|lng|long|sd|qc|p\d\d)?$|^unnamed|^m(in|ax)(imum)?(value)?$|std|count$|aqi|index"
    r"|itude$|elevation|height|code$|flag|uncertain|error|coverage"
)
_NO_STATION = re.compile("avg|average|mean|median|^raw|corrected|value|total")
_SAMPLE = 20_000


def lay_out(table: Table) -> Table:
    """The table, or its long form, with a layout that has times.

    Raises OptionError if the values cannot be told from the other columns.
    """
    if not table.layout.open:
        return table
    table = _without_hour_columns(table)
    layout = table.layout
    if not layout.has_time():
        times = [at for at, cells in table.columns.items() if _is_time(cells)]
        layout = table.layout = layout._replace(times=times)
    if not layout.has_time():
        raise no_column(layout, table.origin.header_line)
    named = {meaning.quantity: at for at, meaning in layout.measures.items() if meaning.chosen}
    labels = _label_columns(table) or ([] if "pm25" in named else layout.labels)
    if table.options.station_columns:
        return _without_station_columns(table, labels)
    if labels and ("pm25" not in named or _is_mixed(table, labels)):
        return _as_long(table, labels, named)
    table.layout = layout._replace(value=None, labels=[])
    return table


def _spread(cells: Sequence[str]) -> set[str]:
    """The distinct texts in a sample from all over a column."""
    stride = (len(cells) // _SAMPLE + 1) | 1  # odd, so that it meets both of two rows that alternate
    return set(cells[::stride]) - {""}


def _is_numeric(cells: Sequence[str]) -> bool:
    texts = _spread(cells)
    return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) >= len(texts) > 0


def _is_time(cells: Sequence[str]) -> bool:
    return kind_of(cells) is not None and not _is_numeric(cells) and not any(map(meaning_of, cells[:9]))


def _placing(layout: Layout) -> list[int]:
    """The columns that say when and where."""
    return [*layout.times, *layout.time_parts, *layout.minutes, *layout.places, *layout.devices]


def _label_columns(table: Table) -> list[int]:
    """The columns that say what each row measures."""
    layout = table.layout
    if "quantity" in table.options.columns and layout.labels:
        return layout.labels
    wanted = {key(table.options.columns.get("pm25", ""))} - {""}
    texts = {
        at: distinct
        for at, cells in table.columns.items()
        if (at in layout.labels or at not in (*_placing(layout), *layout.measures))
        and len(distinct := set(cells)) <= MAX_GROUPS
    }

    def names_pollutant(at: int, text: str) -> bool:
        meaning = meaning_in(layout.header[at], text)
        # CO is also a state and a country.
        return bool(meaning and meaning.quantity in POLLUTANTS and text != "CO") or (
            key(text) in wanted and (at in layout.labels or not _NUMBER.fullmatch(text))
        )

    naming = [at for at, distinct in texts.items() if any(names_pollutant(at, text) for text in distinct)]
    if naming:
        return list(dict.fromkeys([*naming, *layout.labels]))
    called_so = [at for at in layout.labels if layout.keys[at] in LABELS]
    is_wide = any(not meaning.chosen for meaning in layout.measures.values())
    return called_so or ([] if is_wide else _telling_apart(table, texts))


def _telling_apart(table: Table, texts: dict[int, set[str]]) -> list[int]:
    """A column of labels that are not known, if one tells apart the rows of one time and sensor."""
    placing = [table.columns[at] for at in (*_placing(table.layout), *table.layout.tags)]
    moments = len(set(zip(*placing, strict=True)))
    rows_each = len(table.lines) / moments
    if rows_each < 1.5:
        return []
    for at in sorted(texts, key=lambda at: len(texts[at])):
        is_few = len(texts[at]) <= 3 * rows_each
        if is_few and len(set(zip(*placing, table.columns[at], strict=True))) >= 1.5 * moments:
            return [at]
    return []


def _is_mixed(table: Table, labels: list[int]) -> bool:
    """Whether the rows are of several things, or of one that is not PM2.5."""
    first, *others = set(table.columns[labels[0]])
    meaning = meaning_in(table.layout.header[labels[0]], first)
    return bool(others or (meaning and meaning.quantity != "pm25"))


def _as_long(table: Table, labels: list[int], named: dict[str, int]) -> Table:
    layout = table.layout
    if "value" in table.options.columns and layout.value is not None:
        values = [layout.value]
    elif "pm25" in named:
        values = [named["pm25"]]
        table.notes.add(say.ONLY_PM25_ROWS(header=layout.header[values[0]]))
    else:
        values = [at for at in value_columns(layout.keys) if _is_numeric(table.columns[at])][:1]
        values = values or _number_columns(table, labels)
    if not values:
        table.layout = layout._replace(labels=labels if layout.value is not None else [])
        return table
    if len(values) > 1:
        raise OptionError(say.AMBIGUOUS_VALUES(headers=table.headers(values)))
    for quantity, at in named.items():
        if at == values[0] and quantity != "pm25":
            header, naming = table.headers([at, labels[0]])
            raise OptionError(say.SEVERAL_QUANTITIES(header=header, quantity=quantity, labels=naming))
    table.layout = _long_layout(table, labels, values[0])
    return table


def _long_layout(table: Table, labels: list[int], value: int) -> Layout:
    layout = table.layout
    units = [] if layout.unit is None else [layout.unit]
    units = units or [
        at
        for at, cells in table.columns.items()
        if at not in labels and len(texts := _spread(cells)) < 50 and any(_is_mass_unit(t) for t in texts)
    ]
    return layout._replace(
        measures={at: meaning for at, meaning in layout.measures.items() if at != value},
        value=value,
        labels=labels,
        units={value: units[0]} if units else {},
    )


def _is_mass_unit(text: str) -> bool:
    return len(text) > 3 and conversion("pm25", text) is not None


def _number_columns(table: Table, labels: list[int]) -> list[int]:
    """The columns that may hold measured values of no stated quantity."""
    layout = table.layout
    taken = (*_placing(layout), *labels, *layout.measures, *layout.tags, layout.verdict, layout.duration)
    numbers = [
        at
        for at, cells in table.columns.items()
        if at not in taken and not _NO_VALUE.search(layout.keys[at]) and _is_numeric(cells)
    ]
    # A code or a coordinate has one value for each label and place.
    owners = [table.columns[at] for at in (*labels, *layout.places, *layout.devices)]
    kinds = len(set(zip(*owners, strict=True))) or 1
    return [at for at in numbers if len(set(zip(*owners, table.columns[at], strict=True))) > kinds] or numbers


def _without_station_columns(table: Table, labels: list[int]) -> Table:
    columns = [at for at in _number_columns(table, labels) if not _NO_STATION.search(table.layout.keys[at])]
    if not columns:
        raise OptionError(say.NO_NUMBERS(headers=table.layout.header))
    names = table.headers(columns)
    table.notes.add(say.STATION_COLUMNS(headers=names))
    long = _stacked(table, "station", names, {"value" if labels else "pm25": columns})
    long.layout = long.layout._replace(
        times=table.layout.times, places=[len(table.layout.header)], devices=[]
    )
    if labels:
        long.layout = _long_layout(long, labels, len(table.layout.header) + 1)
    return long


def _without_hour_columns(table: Table) -> Table:
    """Headers such as `0` to `23`, `1 PM` or `00-01`, or `H01` with its validity under `V01`."""
    runs: dict[str, dict[int, int]] = {}
    for at, cell in enumerate(table.layout.header):
        if found := _HOUR.fullmatch(cell):
            run, hour = runs.setdefault(found["word"].lower(), {}), int(found["hour"])
            if found["half"]:
                hour = hour % 12 + (12 if found["half"] in "pP" else 0)
            run[24 if hour == 0 and list(run) == list(range(1, 24)) else hour] = at  # midnight comes last
    for word in _HOUR_WORDS:
        hours = sorted(runs.get(word, ()))
        if hours in (list(range(24)), list(range(1, 25))):
            columns = {"value": [runs[word][hour] for hour in hours]}
            if sorted(runs.get("v", ())) == hours:
                columns["valid"] = [runs["v"][hour] for hour in hours]
            table.notes.add(say.HOUR_COLUMNS())
            return _stacked(table, "hour", list(map(str, hours)), columns)
    return table


def _stacked(table: Table, header: str, names: Sequence[str], columns: dict[str, list[int]]) -> Table:
    """A table with a row for each of `names` in each row. The other columns keep their positions."""
    stacked = {at for own in columns.values() for at in own}
    kept = ["" if at in stacked else cell for at, cell in enumerate(table.layout.header)]
    long = Table(read_header([*kept, header, *columns], table.options.columns), table.origin)
    table.origin.allowance.spend("cells", len(table.lines) * len(names) * (len(kept) - len(stacked) + 1))
    long.lines = array("I", (line for line in table.lines for _ in names))
    long.columns = {
        at: [cell for cell in cells for _ in names]
        for at, cells in table.columns.items()
        if at not in stacked
    }
    long.columns[len(kept)] = list(names) * len(table.lines)
    for at, own in enumerate(columns.values(), len(kept) + 1):
        long.columns[at] = [
            cell for row in zip(*map(table.columns.__getitem__, own), strict=True) for cell in row
        ]
    long.layout = long.layout._replace(times=[at for at in long.layout.times if at not in stacked])
    return long
