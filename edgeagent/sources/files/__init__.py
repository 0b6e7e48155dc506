"""History files to readings, by way of `tables`.

`owners` says whose each row is, and `choice` picks among rival columns. `table_reader` reads those into
series, `stations` groups the series, and `merged` makes readings of each group.
"""

from edgeagent.sources.files.clean_csv import guard_formula, write_readings
from edgeagent.sources.files.history import History, read_history
from edgeagent.sources.files.tables.options import FileOptions

__all__ = ["FileOptions", "History", "guard_formula", "read_history", "write_readings"]
