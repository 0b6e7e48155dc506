"""All that reading a file may say. Each name is the code of a note or a refusal."""

from edgeagent.sources.sensors.units import DROPPED
from edgeagent.sources.wording import Wording

# Notes about notes
SEVERAL = Wording("{notes}")
MORE_NOTES = Wording("and {count:,} more such notes")
FILES = Wording("{count:files}")
FILE_AND_MORE = Wording("{first} and {count} more")
DROPPED_ROWS = Wording("dropped {count:rows}: {cause} ({example})")
DROPPED_VALUES = Wording("dropped {count:{quantity} values}: {cause} ({example})")
LINE = Wording("line {line}")
CELL = Wording("line {line}: {cell!r}")

# The text
CANNOT_OPEN = Wording("{cause}")
DAMAGED_GZIP = Wording(
    "the gzip data is damaged or cut short ({cause}). If it is plain text, take .gz off its name"
)
NOT_TEXT = Wording(
    "not {encoding} text; save it as CSV UTF-8, or give it its ending if it is a .xlsx, .zip or .gz",
    on_format=", or name its encoding, as in --encoding cp1252",
)
DAMAGED = Wording("this {kind} cannot be read ({cause}): download it again, or save it as CSV")
ZIP_MEMBERS = Wording("the zip holds {count:tables}, and must hold from 1 to {limit:,}: unpack those to read")
SHEETS = Wording("read {names}, of {count:sheets}")
JSON = Wording("this is JSON, not a table: save it as CSV, with a column for the time and one for pm25")
NOT_CSV = Wording("not valid CSV, perhaps because a quote is never closed: {cause}")
OPEN_QUOTE = Wording("line {line} opens a quote that is never closed, and swallows the rows after it")
EMPTY = Wording("the file is empty")
LONG_LINE = Wording("line {line} is longer than {limit:,} characters: is this CSV?")
MANY_COLUMNS = Wording("line {line} has more than {limit:,} columns")
MANY_HEADERS = Wording("more than {limit} different headers")
TOO_MUCH = Wording(
    "more than {limit:,} {what}, the limit for one command; read the history in parts, or export hourly means"
)

# Rows
HEADER_LINE = Wording("the header is on line {line}")
NO_HEADER = Wording(
    "no header row comes before {row!r}; add a first line that names each column, such as time,pm25,humidity"
)
NO_ROWS = Wording("no rows under the header")
SHORT_ROWS = Wording("{count:rows} had fewer cells than the header (line {line})")
CUT_OFF = Wording("cut off")
WIDE_ROW = Wording("more cells than the header")
WIDE_ROWS = Wording(
    "{count:rows} had more cells than the header, the first on line {line}. "
    "If numbers have decimal commas, quote them or separate the columns with semicolons"
)
REJECTED = Wording("{header!r} is {cell!r}")
LONG_MEAN = Wording("a mean over {cell!r}")
SKIPPED = Wording("skipped {count:rows} of {labels}")
SKIPPED_UNNAMED = Wording("skipped {count:rows} of no name")

# Columns
READ_FROM = Wording("{role} from {headers}")
NOT_USED = Wording("not used: {headers}")
NO_QUANTITY = Wording("no quantity among {headers}")
NO_NUMBERS = Wording("no column of numbers among {headers}")
NO_TIME_HEADER = Wording(
    "no header names a time column. Line {line} has {headers}",
    on_columns="; name the column with --column time=HEADER",
)
NO_PM25_HEADER = Wording(
    "no header names a PM2.5 column. Line {line} has {headers}",
    on_columns="; name the column with --column pm25=HEADER",
)
AMBIGUOUS = Wording("the {role} column is ambiguous: {headers}{advice}")
LEFT_OUT_AMBIGUOUS = Wording("left out {role}, whose column is ambiguous: {headers}{advice}")
CHOOSE_ONE = Wording("", on_columns="; choose one and give --column {role}=HEADER")
RENAME_ONE = Wording("", on_columns="; rename one and give --column {role}=HEADER")
AMBIGUOUS_VALUES = Wording(
    "the column of values is ambiguous: {headers}",
    on_columns="; choose one and give --column value=HEADER or, if each is a station's, "
    "give --station-columns",
)
SEVERAL_QUANTITIES = Wording(
    "{header!r} holds several quantities",
    on_columns="; give --column {quantity}=NAME with a name from the column {labels!r}",
)
ONLY_PM25_ROWS = Wording("{header!r} holds several things: only PM2.5's rows count as it")
HOUR_COLUMNS = Wording("read a column for each hour, as 'hour' and 'value'")
STATION_COLUMNS = Wording("read each of {headers} as a station")
MANY_NAMES = Wording(
    "{headers} has more than {limit:,} different names",
    on_columns="; give the right column with --column station=HEADER",
)
NOTHING_CALLED = Wording("--column {role}: nothing is called {wanted!r}; there are {names}")
NOT_LONG = Wording(
    "--column {role} is for a table with one value a row, and these rows do not name their quantity",
    on_columns=": give --column quantity=HEADER and --column value=HEADER, or --column pm25=HEADER",
)

# Times
TIME_FROM_FIRST = Wording("time from the first column")
NO_ZONE = Wording("times have no zone and were read as UTC", on_format="; if they are local, give --timezone")
ZONE = Wording("read times as {zone}")
SKIPPED_HOUR = Wording(
    "{count:rows} in an hour that {zone} skips (line {line}) read as the hour after",
    on_format="; for a clock that ignores summer time, give an offset, as in --timezone +01:00",
)
REPEATED_HOUR = Wording("{count:rows} in an hour that {zone} repeats, placed by their order")
MOVED_TO_START = Wording(
    "took each time as the end of its period, and moved it {minutes:g} min back to the start",
    on_format="; --stamped start leaves it",
)
PERHAPS_ENDS = Wording(
    "if this file is from {publisher}, which stamps an hour at its end, these times are an hour late",
    on_format=": give --stamped end",
)
USUAL_ZONE = Wording(
    "warning: {publisher} writes {zone} all year, with few exceptions",
    on_format="; leave out --timezone to read it so",
)
NO_TIME_OF_DAY = Wording(
    "the days in {headers} have several PM2.5 values, but no time of day. Write it as 10:00",
    on_columns=" and give --column date=HEADER --column time=HEADER, or tell sensors apart "
    "with --column station=HEADER",
)
NO_DATES = Wording(
    "{header!r} has no dates",
    on_columns="; name the columns with --column time=HEADER and, if the date is apart, --column date=HEADER",
)
UNREADABLE_TIMES = Wording(
    "cannot read the time of {count:rows}, such as {cell!r} on line {line}. Write times as 2026-03-04 10:00",
    on_format=", or give --timezone for an abbreviation such as CET",
    on_columns=", or name another column with --column time=HEADER",
)
UNREADABLE_TIME = Wording("no readable time")
UNREAL_TIME = Wording("time before 1980 or after 2099")
ORDERS = {
    "dmy": Wording("day/month/year"),
    "mdy": Wording("month/day/year"),
    "ymd": Wording("year/month/day"),
}
DATE_ORDER = Wording("read dates as {order}")
WRONG_ORDER = Wording("{date!r} is no {order} date", on_format="; try --date-order {other_option}")
MIXED_ORDERS = Wording(
    "the dates mix two orders: {date!r} is {other}, but most are {order}; export them again",
    on_format=", or keep those with --date-order {option}",
)
AMBIGUOUS_ORDER = Wording(
    "the date order is ambiguous: {date!r} may be {order} or {other}",
    on_format="; say which with --date-order {option} or --date-order {other_option}",
)

# Values
AMBIGUOUS_DECIMAL = Wording(
    "the decimal mark of {quantity} is ambiguous: {cell!r} may be below or above a thousand",
    on_format="; say which with --decimal point or --decimal comma",
)
CONVERTED = Wording("converted {quantity} from {unit!r}")
EVIDENT_UNIT = Wording(
    "read {quantity} as {unit}, going by its values", on_columns="; --unit {quantity}=UNIT overrides that"
)
LIKE_OTHER_FILES = Wording(
    "read colder files as °F too, like the sensor's others",
    on_columns="; --unit temperature=UNIT overrides that",
)
UNKNOWN_UNIT = Wording("unknown unit {unit!r}", on_columns=", which --unit {quantity}=UNIT overrides")
IDLE_UNIT = Wording("--unit {quantity} has no effect, as no {quantity} was read")
AN_INDEX = Wording("an index, not a concentration")
NO_MEASUREMENT = {cause: Wording(words) for cause, words in DROPPED.items()}
DEAD_CHANNEL = Wording("left out channel {channel} in {count:rows}, as failed or dirty")
HELD = Wording("the rows are changes, so a PM2.5 value is held until the next, for a while")
DAILY = Wording("the PM2.5 is daily, and each day would pass for one hour: export hourly values")
DAILY_KEPT = Wording(
    "warning: the PM2.5 is daily, and each day passes for a single hour: export hourly values"
)
DAILY_LEFT_OUT = Wording("left out {count:sensors} with daily PM2.5: export hourly values")

# Stations
STATION = Wording("station {name!r}: {count:PM2.5 readings} from {first} to {last}")
DUPLICATES = Wording("dropped {count:duplicates}")
CLASHES = Wording(
    "station {name!r}: kept {count:PM2.5 readings} with another's time but not its value, the first at "
    "{first}. If the file mixes sensors, give --column station=HEADER; if its clock was put back, "
    "give --timezone"
)
SLIP = Wording("read station {name!r} as {usual!r}")
STRAYS = Wording("left out, for want of PM2.5: {names}")
SEVERAL_STATIONS = Wording("the files hold several stations: {names}; give --station one of these names")
NO_READINGS = Wording("no PM2.5 readings, as no rows follow the header")
NO_PM25 = Wording("no PM2.5 readings among {names}")
NAME_PM25 = Wording("", on_columns="if one of these is PM2.5, name it with --column pm25=NAME{otherwise}")
OR_NAME_STATIONS = Wording(", or if they are stations, name their column with --column station=HEADER")
OR_STATION_COLUMNS = Wording(", or if each is a station's PM2.5, give --station-columns")
PRIVATE = Wording("the file marks a station as private, so the page shows it only with its key")
UNSAFE_MARK = Wording("{cause}. A guess could put a home on the map")
UNREAD_MARK = Wording("{header!r} is not read as a mark, since {cause}")
IMPOSSIBLE_PLACE = Wording("warning: the place is left out, as {cause}")

# Weather
WEATHER = Wording("weather: {quantities} from {first} to {last}")
WEATHER_LEFT_OUT = Wording(
    "weather: left out {count:values}: repeated, out of range, without a time, "
    "or more than {behind} hours before or {reach} after the time of issue"
)
NO_WEATHER = Wording("no weather among {headers}")
NO_WEATHER_TIME = Wording("no time column among {headers}")
NO_FORECAST = Wording(
    "no weather forecast: a row needs a time, from {behind} hours before it was issued to {reach} after, "
    "and a value of {quantities}"
)
WEATHER_FILE = Wording("{cause}. A weather file has the columns issued, time and any of {quantities}")
