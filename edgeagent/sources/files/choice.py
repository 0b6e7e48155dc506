"""Which of several columns for one quantity to read."""

import re
from typing import NamedTuple

from edgeagent.sources.files.stations import node_of
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Rows, Table
from edgeagent.sources.files.tables.meanings import Meaning, key
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.sensors.units import SAME, conversion

_DIGIT = re.compile(r"\d")


class Source(NamedTuple):
    """Cells that may be one sensor's values of one quantity."""

    label: str
    meaning: Meaning
    column: int
    rows: Rows


def choose(table: Table, sources: list[Source]) -> dict[str, list[Source]]:
    """Of one sensor's sources, those to read for each quantity: one label's, or channels A and B.

    Raises OptionError if PM2.5 has no best one. Any other quantity is then left out, with a note.
    """
    chosen: dict[str, list[Source]] = {}
    node = ""
    quantities = dict.fromkeys(source.meaning.quantity for source in sources)
    for quantity in sorted(quantities, key=lambda name: name != "pm25"):  # PM2.5 first, as it sets `node`
        rivals = [source for source in sources if source.meaning.quantity == quantity]
        best = _best(table, rivals, node)
        if quantity == "pm25" and best:
            node = node_of(best[0].meaning.device)
        if is_pair(best) or len({(key(source.label), source.column) for source in best}) == 1:
            chosen[quantity] = best
        elif best and _are_copies(table, best):
            chosen[quantity] = best[:1]
        else:
            labels = [source.label for source in best or rivals]
            advice = (say.RENAME_ONE if len(set(labels)) < len(labels) else say.CHOOSE_ONE)(role=quantity)
            if quantity == "pm25":
                raise OptionError(say.AMBIGUOUS(role="PM2.5", headers=labels, advice=advice))
            table.notes.add(say.LEFT_OUT_AMBIGUOUS(role=quantity, headers=labels, advice=advice))
    return chosen


def is_pair(sources: list[Source]) -> bool:
    """Whether the sources are two columns, for the two channels of one sensor."""
    return sorted(source.meaning.channel for source in sources) == ["a", "b"]


def _best(table: Table, rivals: list[Source], node: str) -> list[Source]:
    """The equally good best of the rivals. `node` is the device whose PM2.5 is read, if a header names it."""
    if named := [source for source in rivals if source.meaning.chosen]:
        return named
    if len(rivals) > 1:
        rivals = [s for s in rivals if any(map(_DIGIT.search, table.cells(s.column, s.rows)))] or rivals[:1]
    for wanted in (node, ""):
        if near := [source for source in rivals if node_of(source.meaning.device) == wanted]:
            rivals = near
            break
    else:
        if node:
            return []
    if rivals[0].meaning.quantity == "pm25" and len({source.meaning.device for source in rivals}) > 1:
        return rivals
    rank = min(source.meaning.rank for source in rivals)
    best = [source for source in rivals if source.meaning.rank == rank]
    best = [source for source in best if not source.meaning.channel] or best
    by_unit = {conversion(s.meaning.quantity, s.meaning.unit): s for s in best if s.meaning.unit}
    if len(by_unit) == len(best) and SAME in by_unit and len({s.meaning.device for s in best}) == 1:
        return [by_unit[SAME]]  # one measurement in several units
    return best


def _are_copies(table: Table, sources: list[Source]) -> bool:
    first, *others = sources
    cells = table.cells(first.column, first.rows)
    return all(
        other.rows is first.rows and table.cells(other.column, other.rows) == cells for other in others
    )
