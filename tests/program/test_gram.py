"""The main job, end to end."""

import pytest
import reference
from launch import DIGITS, gsyrk
from reference import load


@pytest.mark.parametrize("ranks", [None, 4])
def test_digits(ranks):
    report = gsyrk("gram", DIGITS, "-o", "out.h5", "--device", "cpu", "--json", ranks=ranks).report
    reference.check("out.h5", load(DIGITS, "source"), load(DIGITS, "indices"))
    assert report["computed"] == 1797
