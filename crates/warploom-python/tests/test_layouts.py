import pickle
import re
from xml.etree import ElementTree

import pytest
from warploom import Layout, solve_swizzle


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (lambda: Layout((2, 6), (1, 2)).coalesce(), "12:1"),
        (lambda: Layout([4, 6], [6, 1]).compose("8:2"), "(2,4):(12,1)"),
        (lambda: Layout((4, 6)).compose((2, None)), "(2,6):(1,4)"),
        (lambda: Layout(4, 2).complement(24), "(2,3):(1,8)"),
        (lambda: Layout("(_4,_2):(_2,_1)").right_inverse(), "(2,4):(4,1)"),
        (lambda: Layout((4, 3), (1, 5)).left_inverse(), "(5,3):(1,4)"),
        (lambda: Layout((4, 6)).logical_divide((2, 3)), "((2,2),(3,2)):((1,2),(4,12))"),
        (lambda: Layout((4, 6)).zipped_divide((2, 3)), "((2,3),(2,2)):((1,4),(2,12))"),
        (lambda: Layout((4, 6)).tiled_divide((2, 3)), "((2,3),2,2):((1,4),2,12)"),
        (lambda: Layout(2, 2).logical_product(4), "(2,(2,2)):(2,(1,4))"),
        (lambda: Layout((2, 2)).blocked_product((3, 4)), "((2,3),(2,4)):((1,4),(2,12))"),
        (lambda: Layout((2, 2)).raked_product(Layout((3, 4))), "((3,2),(4,2)):((4,1),(12,2))"),
        (lambda: Layout("Sw<1,0,2> o (4,2)").slice(None, 1), "Sw<1,0,2> o 4 o (4):(1)"),
        (lambda: Layout((4, 6)).select(1, 0), "(6,4):(4,1)"),
        (lambda: Layout((8, 4)).recast(16, 32), "(4,4):(1,4)"),
        (lambda: Layout.nest("4:2", 2), "(4,2):(2,1)"),
    ],
)
def test_the_algebra(result, text):
    assert str(result()) == text and result() == Layout(text) == pickle.loads(pickle.dumps(result()))
    assert len({result(), Layout(text)}) == 1


def test_offsets():
    layout = Layout((2, (2, 2)), (4, (1, -2)))
    assert (layout.offsets(), layout(3), layout(1, 2), layout.rank, layout.size) == (
        [0, 4, 1, 5, -2, 2, -1, 3],
        5,
        2,
        2,
        8,
    )
    assert Layout("Sw<3,3,3> o 72:1").cosize == 80


def test_a_verdict_is_true_or_gives_a_counterexample():
    layout, overlapping = Layout((4, 3), (1, 5)), Layout((4, 3), (1, 3))
    assert layout.is_one_to_one() and layout.fits(14) and layout.is_same_as("((2,2),3):((1,2),5)")
    assert not (layout.is_dense() or layout.fits(13) or overlapping.is_one_to_one())
    assert layout.is_written_once_by((3, 4)) and not layout.is_written_once_by("(3,4):(1,1)")
    assert "offset 3" in repr(overlapping.is_one_to_one())


def test_the_solver_removes_a_columns_conflicts():
    rows, columns = "(32,32):(1,32)", "(32,32):(32,1)"
    assert Layout((32, 32)).analyse(rows, 4).bank_conflicts == 0
    assert Layout((32, 32)).analyse(columns, 4).bank_conflicts == 7 * 32
    solved = solve_swizzle((32, 32), 4, stores=[rows], loads=[columns])
    assert solved.analyse(columns, 4).bank_conflicts == solved.analyse(rows, 4, "store").bank_conflicts == 0


def test_a_notebook_gets_pictures():
    layout = Layout((4, 8), (8, 1))
    pictures = [
        layout,
        layout.picture(element_bytes=16),
        layout.picture(thread_value=(8, 4)),
        layout.analyse((32, 1), 4),
    ]
    drawn = [picture._repr_svg_() for picture in pictures]
    assert len(set(drawn)) == 4 and all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in drawn)
    assert "31" in repr(layout.picture()) and Layout(2**40)._repr_svg_() is None


def test_an_ambiguous_text_warns():
    with pytest.warns(UserWarning, match="write `Layout`"):
        Layout("make_layout((4,8),(8,1))")
    with pytest.warns(UserWarning, match="Sw<3,3,3>"):
        Layout("S<3,4,3> o 0 o (64,8):(1,64)").analyse("(8,8):(64,1)", 2, "ldmatrix")


def holds_itself():
    modes = []
    modes += [modes] * 64
    return modes


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: Layout("(4,8):(1"), ValueError, "expected"),
        (lambda: Layout((4, 8), (1,)), ValueError, "stride"),
        (lambda: Layout(holds_itself()), ValueError, "at most 64 modes"),
        (lambda: Layout(1.5), TypeError, "float"),
        (lambda: Layout("TensorOpMultiplicandCrosswise<16,64>"), ValueError, "needs an extent"),
        (lambda: Layout((4, 8))(4, 0), IndexError, "[4, 0] is outside (4,8):(1,4)"),
        (lambda: Layout((4, 8))(-1), IndexError, "outside"),
        (lambda: Layout(2**40).offsets(), ValueError, "the limit is 16777216"),
        (lambda: Layout((4, 8)).analyse((4, 8), 3), ValueError, "3"),
    ],
)
def test_a_refusal_names_its_cause(call, kind, cause):
    with pytest.raises(kind, match=re.escape(cause)):
        call()
