import json
import math
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from turnkeel.kernels import BLADES, PLANES, exp_bivector, generate, geometric_product, reverse, rotor, sandwich
from turnkeel.kernels.blades import BASIS, GRADES

BLADE = dict(zip(BLADES, np.eye(32), strict=True))
ONE = BLADE["1"]
whole = arrays(np.float64, 32, elements=st.integers(-9, 9), fill=st.nothing())
angles = arrays(np.float64, 10, elements=st.floats(-2, 2), fill=st.nothing())


def test_the_checked_in_code_is_what_the_generator_writes():
    for name, text in generate.sources().items():
        assert Path(generate.__file__).with_name(name).read_text("utf-8") == text


def test_products_match_the_reference(shared_data):
    rows = [json.loads(line) for line in (shared_data / "geometry" / "products.jsonl").read_text().splitlines()]
    assert len(rows) == 20
    for row in rows:
        assert geometric_product(row["left"], row["right"]).tolist() == row["product"]
    left, right, expected = ([row[key] for row in rows] for key in ("left", "right", "product"))
    assert geometric_product(left, right).tolist() == expected


def test_blades_are_ordered_by_grade_and_then_lexically():
    assert BLADES[:8] == ("1", "e1", "e2", "e3", "e4", "e5", "e12", "e13")
    assert (BLADES[15], BLADES[16], BLADES[31]) == ("e45", "e123", "e12345")
    for name, vectors in zip(BLADES, BASIS, strict=True):
        assert (reduce(geometric_product, [BLADE[f"e{i}"] for i in vectors], ONE) == BLADE[name]).all()


def test_vectors_anticommute_and_only_e5_squares_to_minus_one():
    metric = np.diag([1, 1, 1, 1, -1])
    for i in range(5):
        for j in range(5):
            a, b = BLADE[f"e{i + 1}"], BLADE[f"e{j + 1}"]
            assert (geometric_product(a, b) + geometric_product(b, a) == 2 * metric[i, j] * ONE).all()


@given(whole, whole, whole)
def test_the_product_is_associative_and_distributes(a, b, c):
    times = geometric_product
    assert (times(times(a, b), c) == times(a, times(b, c))).all()
    assert (times(a, b + c) == times(a, b) + times(a, c)).all()
    assert (times(a + b, c) == times(a, c) + times(b, c)).all()


@given(whole, whole)
def test_reversal_undoes_itself_and_turns_products_round(a, b):
    assert (reverse(reverse(a)) == a).all()
    assert (reverse(geometric_product(a, b)) == geometric_product(reverse(b), reverse(a))).all()


@given(angles)
def test_the_exponential_is_its_series(planes):
    bivector = np.zeros(32)
    bivector[6:16] = planes
    term, series = ONE, ONE
    for n in range(1, 70):
        term = geometric_product(term, bivector) / n
        series = series + term
    np.testing.assert_allclose(exp_bivector(bivector), series, rtol=0, atol=1e-12 * np.abs(series).max())


@given(angles, arrays(np.float64, 5, elements=st.floats(-1, 1)))
def test_a_rotor_is_a_unit_and_its_sandwich_keeps_vectors_and_their_squares(planes, parts):
    versor, vector = rotor(planes), np.zeros(32)
    vector[1:6] = parts
    image = sandwich(versor, vector)
    np.testing.assert_allclose(geometric_product(versor, reverse(versor)), ONE, atol=1e-12)
    np.testing.assert_allclose(image[np.array(GRADES) != 1], 0, atol=1e-12)
    np.testing.assert_allclose(geometric_product(image, image), geometric_product(vector, vector), atol=1e-10)


@pytest.mark.parametrize("angle", [0, 1e-200, 1e-9, 0.3, math.pi, 10, 500])
@pytest.mark.parametrize("plane", ["e12", "e34", "e15", "e45"])
def test_a_rotor_in_one_plane_has_its_closed_form(plane, angle):
    cos, sin = (math.cosh, math.sinh) if "5" in plane else (math.cos, math.sin)
    expected = cos(angle / 2) * ONE - sin(angle / 2) * BLADE[plane]
    found = rotor([angle * (name == plane) for name in PLANES])
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15 * min(angle, 1))


@pytest.mark.parametrize("angle", [math.inf, math.nan, 1e300])
def test_a_rotor_of_an_absurd_angle_returns_and_is_not_finite(angle):
    assert not np.isfinite(rotor([angle] * 10)).all()


def test_batches_give_the_bits_of_single_calls_and_broadcast():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 7, 32))
    assert (geometric_product(a, b) == [geometric_product(x, y) for x, y in zip(a, b, strict=True)]).all()
    assert (geometric_product(a[0], b) == [geometric_product(a[0], y) for y in b]).all()
    assert (geometric_product(a, b[:1]) == [geometric_product(x, b[0]) for x in a]).all()
    assert (rotor(a[:, :10]) == [rotor(x[:10]) for x in a]).all()
    assert geometric_product(a[:0], b[0]).shape == (0, 32)
    assert geometric_product(a[:1], b[0]).shape == (1, 32)


def test_any_real_array_is_taken_and_left_alone():
    a = np.arange(64.0).reshape(2, 32)
    expected = geometric_product(a, a)
    frozen = a.copy()
    frozen.flags.writeable = False
    strided = np.repeat(a, 2, axis=1)[:, ::2]
    for form in (a.tolist(), a.astype(np.int8), a.astype("f4"), a.astype(">f8"), np.asfortranarray(a), frozen, strided):
        found = geometric_product(form, form)
        assert found.dtype == np.float64
        assert (found == expected).all()
    assert (a.ravel() == np.arange(64)).all()


@pytest.mark.parametrize("shape", [(), (31,), (33,), (32, 1), (2, 16), (1, 1, 32), (0,)])
def test_a_wrong_shape_is_named(shape):
    for pair in ((np.ones(shape), ONE), (ONE, np.ones(shape))):
        with pytest.raises(ValueError, match=r"expected shape \(32,\) or \(n, 32\)"):
            geometric_product(*pair)


def test_batches_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="batch of 2 by a batch of 3"):
        geometric_product(np.ones((2, 32)), np.ones((3, 32)))


@pytest.mark.parametrize("value", [ONE.astype(complex), ["1"] * 32, [None] * 32, [True] * 32])
def test_anything_but_real_numbers_is_refused(value):
    with pytest.raises(TypeError, match="real numbers"):
        geometric_product(value, ONE)


def test_only_a_bivector_has_an_exponential():
    with pytest.raises(ValueError, match="bivector"):
        exp_bivector(BLADE["e12"] + BLADE["e1"])


def test_nan_is_carried_through():
    assert np.isnan(geometric_product(np.full(32, math.nan), np.zeros(32))).all()
