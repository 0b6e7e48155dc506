"""History files, as tools export them and people save them, to readings.

`tables` splits a file into columns of text, `headers` says what each column is, `times` and `numbers`
read the cells, `sources` chooses among a table's columns, and `history` joins them into stations.
"""

from edgeagent.sensors.files.history import History, read_history
from edgeagent.sensors.files.options import FileOptions
from edgeagent.sensors.files.writer import guard_formula, write_readings

__all__ = ["FileOptions", "History", "guard_formula", "read_history", "write_readings"]
