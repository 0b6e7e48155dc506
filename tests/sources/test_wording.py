import pytest

from edgeagent.sources.files.tables import say
from edgeagent.sources.sensors import reasons


def test_a_reader_gets_only_the_advice_that_it_can_take():
    note = say.UNREADABLE_TIMES(count=1200, cell="soon", line=2)
    assert "1,200 rows, such as 'soon' on line 2" in str(note)
    assert ("--timezone" in str(note), "--column" in str(note)) == (True, True)
    for_weather = note.sentence(on_columns=False)
    assert ("--timezone" in for_weather, "--column" in for_weather) == (True, False)
    assert "--" not in note.sentence(on_format=False, on_columns=False)


def test_advice_is_also_left_out_of_a_note_within_a_note():
    notes = [say.UNKNOWN_UNIT(unit="ug/kg", quantity="pm25"), say.NAME_PM25(otherwise=[])]
    note = say.SEVERAL(notes=notes).about("porch.csv")
    assert note.sentence(on_columns=False) == "porch.csv: unknown unit 'ug/kg'"


@pytest.mark.parametrize("text", ["{line}", "a; give --column b", "\x1b[2J"])
def test_a_sources_text_stays_text(text):
    assert say.NOT_USED(headers=[text]).sentence(on_columns=False) == f"not used: {text!r}"
    assert str(reasons.UNKNOWN_ENTITY(name=text)).startswith(repr(text))
