"""The kernels against clifford and kingdon: ``python tests/benchmarks/bench_kernels.py``.

Every contender fills the same row of numbers for the default frame, and is checked against ours before it is timed.
A peer supplies the sandwiches, in each jitted form that it offers; ``finish`` does the rest in Numba.
"""

import statistics
import time
from math import sqrt

import numba
import numpy as np

from turnkeel.kernels import generated, geometric_product, lanes, layout, rotor
from turnkeel.kernels.blades import GRADES, REVERSAL
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.jit import always_compile, compiled

BATCH = 1024
ROUNDS = 41
SAMPLE_SECONDS = 0.004

EVEN = np.flatnonzero(np.array(GRADES) % 2 == 0)
ODD = np.flatnonzero(np.array(GRADES) % 2)
SQUARE = np.flatnonzero(np.array(GRADES) % 4 == 0)
SIGNS = np.array(REVERSAL, dtype=float)
AXES = np.eye(32)[1:6].copy()
ACTION, SPARE, STRAY = layout.ACTION, layout.ACTION - 6, layout.ACTION - 9
"""A peer leaves the 5×5 action at ACTION, and before it the six parts of F F̃. The grade-5 parts go at STRAY."""

jit = numba.njit(error_model="numpy")
inline = numba.njit(error_model="numpy", forceinline=True)


@inline
def finish(f, out):
    odd = norm = 0.0
    for i in range(16):
        odd += f[ODD[i]] ** 2
        norm += f[EVEN[i]] ** 2
    defect, stray = (out[SPARE] - 1.0) ** 2, out[STRAY] ** 2 + out[STRAY + 1] ** 2 + out[STRAY + 2] ** 2
    for i in range(1, 6):
        defect += out[SPARE + i] ** 2
    out[layout.DEFECT], out[layout.NORM] = sqrt(defect + odd), sqrt(norm + odd)
    moved = skew = tilt = boost = both = whole = rms = largest = 0.0
    least = 1.0
    for j in range(3):
        kept = 0.0
        for i in range(3):
            entry = out[layout.A_RAW + 3 * i + j] = out[ACTION + 5 * i + j]
            moved += (entry - (i == j)) ** 2
            kept += entry * entry
        skew += (kept - 1.0) ** 2
        for k in range(j):
            a, b = ACTION + j, ACTION + k
            skew += 2.0 * (out[a] * out[b] + out[a + 5] * out[b + 5] + out[a + 10] * out[b + 10]) ** 2
        x, t = out[ACTION + 15 + j], out[ACTION + 20 + j]
        tilt, boost, both, whole = tilt + x * x, boost + t * t, both + x * t, whole + kept + x * x + t * t
        scale = 1.0 / sqrt(kept + x * x + t * t)
        leak = out[layout.LEAKAGE + j] = sqrt(x * x + t * t) * scale
        align = out[layout.SELF_ALIGN + j] = out[ACTION + 6 * j] * scale
        rms, largest, least = rms + leak * leak, max(largest, leak), min(least, align)
    damp, share = 1.0 / (1.0 + 2.0 * boost), 1.0 / whole
    p, q = tilt - 2.0 * both * both * damp, boost * damp
    out[layout.WORST_LEAKAGE] = sqrt(0.5 * (p + q) + sqrt(0.25 * (p - q) ** 2 + (both * damp) ** 2))
    out[layout.D_STAB], out[layout.D_ORTH], out[layout.LEAKAGE_RMS] = sqrt(moved), sqrt(skew), sqrt(rms / 3)
    out[layout.MAX_LEAKAGE], out[layout.MIN_SELF_ALIGNMENT] = largest, least
    out[layout.SPATIAL_FOREIGN], out[layout.UNCLASSIFIED] = 0.0, stray * share
    out[layout.NULL_OR_CONFORMAL], out[layout.BOOST_LIKE] = tilt * share, boost * share


def looped(single):
    @jit
    def batch(versors, rows):
        for i in range(len(rows)):
            single(versors[i], rows[i])

    return batch


def clifford_form(first, second, square):
    @jit
    def single(f, out):
        back = f * SIGNS
        out[SPARE : SPARE + 6] = square(f, back)[SQUARE]
        for j in range(5):
            image = second(first(f, AXES[j]), back)
            for i in range(5):
                out[ACTION + 5 * i + j] = image[i + 1]
            if j < 3:
                out[STRAY + j] = image[31]
        finish(f, out)

    return single


def clifford_forms(algebra):
    by_grade, even, odd = algebra.gmt_func_generator, [0, 2, 4], [1, 3, 5]
    return {
        "gmt_func": clifford_form(*[algebra.gmt_func] * 3),
        "by grade": clifford_form(by_grade(even, [1]), by_grade(odd, even), by_grade(even, even)),
    }


def kingdon_compiled(algebra, expression, size):
    """``expression`` as kingdon compiles it: to return a list, and to fill an array in place."""
    versor = algebra.evenmv(name="R", symbolcls=algebra.codegen_symbolcls)
    target = algebra.multivector(name="O", keys=tuple(range(size)), symbolcls=algebra.codegen_symbolcls)

    def listed(f):
        return algebra.multivector(values=expression(f), keys=target.keys())

    def in_place(f, out):
        out.set(listed(f))

    return algebra.compile(listed, versor).func, algebra.compile(in_place, versor, target).func


def kingdon_forms():
    """Its single forms, and its form on arrays. All five sandwiches are one expression, so they share products."""
    import kingdon

    algebra = kingdon.Algebra(4, 1)

    def images(f):
        return [f * algebra.blades[f"e{j}"] * ~f for j in range(1, 6)]

    def action(f):
        columns = images(f)
        return [*(f * ~f).grade(0, 4).values(), *(getattr(image, f"e{i}") for i in range(1, 6) for image in columns)]

    action_of, set_action = kingdon_compiled(algebra, action, 31)
    stray_of, set_stray = kingdon_compiled(algebra, lambda f: [image.e12345 for image in images(f)[:3]], 3)
    list_action, set_action, set_stray = map(inline, (action_of, set_action, set_stray))

    @inline
    def even(f):
        return f[0], f[6], f[7], f[8], f[9], f[10], f[11], f[12], f[13], f[14], f[15], f[26], f[27], f[28], f[29], f[30]

    @jit
    def returning(f, out):
        versor = even(f)
        for i, value in enumerate(list_action(versor)):
            out[SPARE + i] = value
        set_stray(versor, out[STRAY : STRAY + 3])
        finish(f, out)

    @jit
    def setting(f, out):
        versor = even(f)
        set_action(versor, out[SPARE : SPARE + 31])
        set_stray(versor, out[STRAY : STRAY + 3])
        finish(f, out)

    finish_all = looped(finish)

    def on_arrays(versors, rows):
        columns = versors.T[EVEN]
        rows[:, STRAY:] = np.array([*stray_of(columns), *action_of(columns)]).T
        finish_all(versors, rows)

    return {"njit": returning, "njit, in place": setting}, on_arrays


def interleaved(calls):
    """Microseconds a call, by name, for each round. Every round times every contender, so they share the noise."""

    def sample(call, count):
        function, *arguments = call
        start = time.process_time()
        for _ in range(count):
            function(*arguments)
        return (time.process_time() - start) / count

    counts = {}
    for name, call in calls.items():
        sample(call, 1)
        counts[name] = max(1, round(SAMPLE_SECONDS / max(sample(call, 5), 1e-7)))
    rounds = [{name: 1e6 * sample(call, counts[name]) for name, call in calls.items()} for _ in range(ROUNDS)]
    return {name: [times[name] for times in rounds] for name in calls}


def compared(name, times, peer, target, items=1):
    """Our speed-up over the fastest form whose name starts with ``peer``."""
    best = min((form for form in times if form.startswith(peer)), key=lambda form: statistics.median(times[form]))
    low, ratio, high = statistics.quantiles([a / b for a, b in zip(times[best], times["turnkeel"], strict=True)], n=4)
    return {
        "name": name,
        "peer": best,
        "ours_us": round(statistics.median(times["turnkeel"]) / items, 3),
        "peer_us": round(statistics.median(times[best]) / items, 3),
        "speedup": round(ratio, 2),
        "quartiles": (round(low, 2), round(high, 2)),
        "target": target,
        "met": ratio >= target,
    }


def run():
    """One dict for each comparison. Needs ``pip install clifford kingdon``."""
    import clifford

    always_compile()
    algebra, _ = clifford.Cl(4, 1)
    random = np.random.default_rng(0)
    versors = rotor(random.normal(scale=0.2, size=(BATCH, 10)))
    frame = Frame(np.eye(3).tolist())
    expected, rows = frame.measure_batch(versors), np.empty((BATCH, layout.WIDTH))
    kingdon_singles, on_arrays = kingdon_forms()
    singles = {f"clifford, {name}": form for name, form in clifford_forms(algebra).items()}
    singles |= {f"kingdon, {name}": form for name, form in kingdon_singles.items()}
    batches = {name: looped(form) for name, form in singles.items()} | {"kingdon, on arrays": on_arrays}
    for name, form in batches.items():
        rows.fill(np.nan)
        form(versors, rows)
        np.testing.assert_allclose(rows, expected, rtol=0, atol=1e-12, err_msg=name)

    one, row = versors[0], rows[0]
    # Every contender is called past Numba's dispatcher, which would take longer than the arithmetic.
    singles["turnkeel"] = compiled(generated.measure_standard)
    single = interleaved({name: (form.compile((numba.float64[::1],) * 2), one, row) for name, form in singles.items()})
    batch = interleaved(
        {"turnkeel": (compiled(lanes.measure_standard), versors, rows)}
        | {name: (form, versors, rows) for name, form in batches.items()}
    )
    a, b = random.normal(size=(2, 32))
    np.testing.assert_allclose(algebra.gmt_func(a, b), geometric_product(a, b), rtol=0, atol=1e-12)
    product = interleaved({"turnkeel": (geometric_product, a, b), "clifford, gmt_func": (algebra.gmt_func, a, b)})
    return [
        compared("measurement, one call", single, "clifford", 5),
        compared("measurement, in a batch", batch, "clifford", 5, BATCH),
        compared("measurement, one call", single, "kingdon", 1.2),
        compared("measurement, in a batch", batch, "kingdon", 2, BATCH),
        compared("geometric_product", product, "clifford", 2),
    ]


if __name__ == "__main__":
    for result in run():
        print(
            "{name:26} {ours_us:7.3f} µs   {peer:24} {peer_us:7.3f} µs   {speedup:6.2f}x"
            " ({quartiles[0]:.2f} to {quartiles[1]:.2f})   target {target}x".format(**result),
            "met" if result["met"] else "MISSED",
        )
