import pytest

from edgeagent.correction import epa_corrected


@pytest.mark.parametrize(
    ("raw", "corrected"), [(0, 0), (20, 11.92), (40, 27.64), (100, 80.04), (235, 200.04), (300, 289.53)]
)
def test_a_value_in_each_piece_of_the_formula(raw, corrected):
    assert epa_corrected(raw, 50) == pytest.approx(corrected, abs=0.01)


@pytest.mark.parametrize("joint", [30, 50, 210, 260])
def test_the_pieces_meet(joint):
    assert epa_corrected(joint - 1e-6, 80) == pytest.approx(epa_corrected(joint + 1e-6, 80), abs=1e-4)


def test_damp_clean_air_is_not_negative():
    assert epa_corrected(1, 100) == 0
