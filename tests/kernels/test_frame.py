"""The fused kernels against the definitions, worked out with the general product and numpy's linear algebra."""

import numpy as np
import pytest

from turnkeel.kernels import geometric_product, layout, path, reverse, rotor, sandwich
from turnkeel.kernels.floats import packed
from turnkeel.kernels.frame import Frame

PACKS = {
    "standard": np.eye(3),
    "skew": np.array([[1, 0, 0], [0.6, 0.8, 0], [0.48, 0.36, -0.8]]),
    "two": np.array([[0, 0.6, 0.8], [0.8, 0.6, 0]]),
    "one": np.array([[0.6, 0, -0.8]]),
}
each_pack = pytest.mark.parametrize("axes", PACKS.values(), ids=PACKS)


def versors(count, scale):
    return rotor(np.random.default_rng(count).normal(scale=scale, size=(count, 10)))


def defined(versor, axes):
    """The axes and their images by columns, the induced action, and its G-norm distance from the identity."""
    embedded = np.zeros((len(axes), 32))
    embedded[:, 1:4] = axes
    before, after = embedded[:, 1:6].T, sandwich(versor, embedded)[:, 1:6].T
    induced = np.linalg.solve(axes @ axes.T, before.T @ after)
    return before, after, induced


def g_distance(induced, axes):
    values, vectors = np.linalg.eigh(axes @ axes.T)
    root = vectors * np.sqrt(values) @ vectors.T
    return np.linalg.norm(root @ (induced - np.eye(len(axes))) @ np.linalg.inv(root))


@each_pack
def test_each_number_is_its_definition(axes):
    frame, n, gram = Frame(axes.tolist()), len(axes), axes @ axes.T
    for versor in [*versors(40, 0.8), *versors(10, 1e-3)]:
        row = np.array(frame.measure(versor))
        before, after, induced = defined(versor, axes)
        rejected, sizes = after - before @ induced, np.linalg.norm(after, axis=0)
        leakage = np.linalg.norm(rejected, axis=0) / sizes
        align = (before * after).sum(axis=0) / sizes
        span, image = np.linalg.qr(before)[0], np.linalg.qr(after)[0]
        shares = np.square(rejected).sum(axis=1) / np.square(sizes).sum()
        expected = {
            layout.DEFECT: 0,
            layout.NORM: np.linalg.norm(versor),
            layout.A_RAW: np.pad(induced, (0, 3 - n)).ravel(),
            layout.D_ORTH: np.linalg.norm(induced.T @ gram @ induced - gram),
            layout.D_STAB: g_distance(induced, axes),
            layout.LEAKAGE: np.pad(leakage, (0, 3 - n)),
            layout.LEAKAGE_RMS: np.sqrt(np.mean(leakage**2)),
            layout.MAX_LEAKAGE: leakage.max(),
            layout.WORST_LEAKAGE: np.linalg.norm(image - span @ span.T @ image, 2),
            layout.SELF_ALIGN: np.pad(align, (0, 3 - n)),
            layout.MIN_SELF_ALIGNMENT: align.min(),
            layout.SPATIAL_FOREIGN: shares[:3].sum(),
            layout.NULL_OR_CONFORMAL: shares[3],
            layout.BOOST_LIKE: shares[4],
            layout.UNCLASSIFIED: 0,
        }
        for place, value in expected.items():
            np.testing.assert_allclose(row[place : place + np.size(value)], value, rtol=1e-12, atol=1e-12)


@each_pack
def test_the_defect_and_the_unclassified_energy_see_what_is_no_versor(axes):
    frame = Frame(axes.tolist())
    value = np.random.default_rng(1).normal(size=32)
    even = (value + value * np.repeat([1, -1, 1, -1, 1, -1], [1, 5, 10, 10, 5, 1])) / 2
    error = geometric_product(even, reverse(even)) - np.eye(32)[0]
    assert frame.measure(value)[layout.DEFECT] == pytest.approx(np.linalg.norm([*error, *(value - even)]))
    images = sandwich(even, np.pad(axes, ((0, 0), (1, 28))))
    share = np.square(images[:, 31]).sum() / np.square(images[:, 1:6]).sum()
    assert frame.measure(even)[layout.UNCLASSIFIED] == pytest.approx(share)


@pytest.mark.parametrize("pack", ["standard", "two"])
@pytest.mark.parametrize("count", [0, 1, 16, 37])
def test_a_batch_gives_the_bits_of_single_calls(pack, count):
    frame, batch = Frame(PACKS[pack].tolist()), versors(count, 0.5)
    assert frame.measure_batch(batch).tobytes() == b"".join(packed(frame.measure(versor)) for versor in batch)


@each_pack
def test_a_path_is_the_product_of_its_actions(axes):
    frame = Frame(axes.tolist())
    walked, whole, product = frame.start, np.eye(32)[0], np.eye(len(axes))
    peak = excursion = 0
    for versor in versors(25, 0.1):
        walked = frame.compose(walked, frame.measure(versor), lawful=False)
        whole, product = geometric_product(versor, whole), defined(versor, axes)[2] @ product
        before, after, _ = defined(whole, axes)
        full = np.linalg.norm((after - before) @ np.linalg.inv(np.linalg.qr(before)[1]))
        peak = max(peak, full, g_distance(product, axes))
        excursion = max(excursion, *np.linalg.norm(after - before, axis=0))
    raw = np.array(walked[path.RAW])
    np.testing.assert_allclose(raw[:9].reshape(3, 3)[: len(axes), : len(axes)], product, atol=1e-12)
    found = raw[[path.D_STAB, path.D_FULL, path.PEAK, path.EXCURSION]]
    np.testing.assert_allclose(found, [g_distance(product, axes), full, peak, excursion], atol=1e-12)
    assert walked[path.LAWFUL] == frame.start[path.LAWFUL]


@each_pack
def test_no_run_of_boosts_overflows_a_path(axes):
    frame = Frame(axes.tolist())
    dilation, boost = (frame.measure(rotor(18 * np.eye(10)[plane])) for plane in (9, 3))
    walked = frame.start
    for _ in range(200):
        walked = frame.compose(walked, dilation, lawful=True)
    assert walked[path.LAWFUL][path.PEAK] < 1e-4
    for _ in range(200):
        walked = frame.compose(walked, boost, lawful=True)
    assert np.isfinite(walked).all()
    assert walked[path.LAWFUL][path.PEAK] > path.LIMIT
