from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from missfit.report.page import cell_text, imputer_looks, short_label, svg_figure


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.nan, "–"),
        (np.True_, "yes"),
        (12345, "12,345"),
        (23456.7, "23,457"),
        (0.88194, "0.8819"),
        (0.00741, "0.0074"),
        (-0.0, "0"),
        ("007", "007"),
    ],
)
def test_cells_read_as_people_write_them(value, text):
    assert cell_text(value) == text


def test_a_label_stays_text_in_a_figure_and_the_bytes_repeat():
    label = r"$\oops$ <b>&amp; 体重"

    @svg_figure
    def draw():
        figure = Figure()
        figure.subplots().set_xlabel(label)
        return figure

    assert label in ElementTree.fromstring(draw()).itertext()
    assert draw() == draw()


def test_every_imputer_has_its_own_look_whatever_its_company():
    looks = imputer_looks(["mine", "MM", "DAE", "yours", "MF", "NATIVE", "mine"])
    assert len({look.color for look in looks.values()}) == 6
    assert imputer_looks(["dae"])["dae"] == looks["DAE"]
    papers = ["DAE", "GAIN", "PPCA"]
    variants = imputer_looks([*papers, "dae_masked", "GAIN-masked", "PPCA regularised", "mine"])
    assert len({look.color for look in variants.values()}) == 7


def test_long_labels_keep_both_ends():
    assert short_label("first\npart " + "x" * 50 + " last part") == "first part x…x last part"
