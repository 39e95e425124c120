"""The measurement of a turn and its step along a path, written once as formulas for the generator to flatten."""

from collections.abc import Sequence

from turnkeel.kernels import layout, path
from turnkeel.kernels.blades import GRADES
from turnkeel.kernels.symbolic import (
    ONE,
    ZERO,
    Body,
    Matrix,
    dot,
    energy,
    matmul,
    product,
    reversal,
    times,
    total,
    transposed,
    written,
)

EVEN = [blade for blade, grade in enumerate(GRADES) if grade % 2 == 0]
ODD = [blade for blade, grade in enumerate(GRADES) if grade % 2]


def measurement(body: Body, axes: int, *, standard: bool) -> list[str]:
    """Write the measurement of the versor ``f`` into ``body``, and return the expressions of its row.

    ``frame`` holds an orthonormal basis whose first vectors span the axes, the axes in that basis (an upper
    triangle), and that triangle's inverse. For the ``standard`` frame all three are the identity.
    """
    row = [ZERO] * layout.WIDTH
    row[layout.DEFECT], row[layout.NORM], action, stray = _sandwich(body)
    basis, coords, inverse = (_frame_part(body, part, axes, standard) for part in range(3))

    turn = [[*line, ZERO, ZERO] for line in basis] + [[ZERO] * 3 + [ONE, ZERO], [ZERO] * 4 + [ONE]]
    action = body.matrix("w", matmul(transposed(turn), body.matrix("h", matmul(action, turn))))
    row[layout.ACTION :] = [entry for line in action for entry in line]
    span = [line[:axes] for line in action]
    images = body.matrix("y", matmul(span, coords))
    inside = images[:axes]
    for i, line in enumerate(matmul(inverse, inside)):
        row[layout.A_RAW + 3 * i : layout.A_RAW + 3 * i + axes] = line

    moved = [
        body.let(f"d{i}", f"{span[i][i]} - 1.0") if i == j else span[i][j] for i in range(axes) for j in range(axes)
    ]
    row[layout.D_STAB] = f"sqrt({energy(moved)})"
    columns, original = transposed(inside), transposed(coords)
    kept = body.vector("kept", map(energy, columns))
    same = body.vector("g", (f"{value} - 1.0" for value in kept))
    pairs = [(i, j) for i in range(axes) for j in range(i)]
    cross = body.vector("x", (_minus(dot(columns[i], columns[j]), dot(original[i], original[j])) for i, j in pairs))
    row[layout.D_ORTH] = f"sqrt({total([energy(same), times('2.0', _bracket(energy(cross)))])})"

    lost = body.vector("lost", map(energy, transposed(images[axes:])))
    whole = body.vector("whole", (f"{a} + {b}" for a, b in zip(kept, lost, strict=True)))
    scale = body.vector("scale", (f"1.0 / sqrt({value})" for value in whole))
    leak = body.vector("leak", (f"min(sqrt({a}) * {b}, 1.0)" for a, b in zip(lost, scale, strict=True)))
    overlaps = (_bracket(dot(a, b)) for a, b in zip(original, columns, strict=True))
    align = body.vector("align", (f"max(min({a} * {b}, 1.0), -1.0)" for a, b in zip(overlaps, scale, strict=True)))
    row[layout.LEAKAGE : layout.LEAKAGE + axes] = leak
    row[layout.SELF_ALIGN : layout.SELF_ALIGN + axes] = align
    row[layout.LEAKAGE_RMS] = f"sqrt(({energy(leak)}) * {1 / axes!r})"
    row[layout.MIN_SELF_ALIGNMENT] = _extreme("min", align)
    largest = row[layout.MAX_LEAKAGE] = body.let("largest", _extreme("max", leak))
    # An axis is one of the directions, so rounding must not put the worst direction below it.
    row[layout.WORST_LEAKAGE] = largest if axes == 1 else f"max(min({_worst(body, span, axes)}, 1.0), {largest})"

    share = body.let("share", f"1.0 / ({total(whole)})")
    stray = body.vector("z", matmul([body.vector("v", matmul([stray], basis)[0][:axes])], coords)[0])
    for place, values in (
        (layout.SPATIAL_FOREIGN, [entry for line in images[axes:3] for entry in line]),
        (layout.NULL_OR_CONFORMAL, images[3]),
        (layout.BOOST_LIKE, images[4]),
        (layout.UNCLASSIFIED, stray),
    ):
        row[place] = times(_bracket(energy(values)), share)
    return row


def advance(body: Body, axes: int) -> list[str]:
    """Write into ``body`` the track ``old`` after the turn measured as ``row``, and return the new one's expressions.

    ``coords`` holds the axes in the frame's basis, a row for each.
    """
    track = [ZERO] * path.WIDTH

    def applied(name: str, action: int, stride: int, size: int, at: int) -> Matrix:
        """The product at ``at`` in the track, after the action."""
        left = body.matrix(f"{name}m", [[f"row[{action + stride * i + k}]" for k in range(size)] for i in range(size)])
        right = body.matrix(f"{name}o", [[f"old[{at + 3 * k + j}]" for j in range(axes)] for k in range(size)])
        # Adding to zero turns -0.0 into 0.0, which a digest would tell apart.
        new = body.matrix(name, [[f"{ZERO} + {entry}" for entry in line] for line in matmul(left, right)])
        for i, line in enumerate(new):
            track[at + 3 * i : at + 3 * i + axes] = line
        return new

    def less_identity(name: str, rows: Matrix) -> Matrix:
        moved = [[f"{entry} - 1.0" if i == j else entry for j, entry in enumerate(line)] for i, line in enumerate(rows)]
        return body.matrix(name, moved)

    def length(moved: Matrix) -> str:
        return f"sqrt({energy(entry for line in moved for entry in line)})"

    applied("a", layout.A_RAW, 3, axes, path.A_PATH)
    block = less_identity("d", applied("b", layout.ACTION, 5, axes, path.BLOCK))
    stab = track[path.D_STAB] = body.let("stab", length(block))
    images = less_identity("e", applied("y", layout.ACTION, 5, 5, path.IMAGES))
    full = track[path.D_FULL] = body.let("full", length(images))
    coords = body.matrix("c", [[f"coords[{i}][{j}]" for j in range(axes)] for i in range(axes)])
    each_axis = [length([line]) for line in body.matrix("x", transposed(matmul(images, transposed(coords))))]
    for place, values in (path.PEAK_D_STAB, [stab]), (path.PEAK, [stab, full]), (path.EXCURSION, each_axis):
        track[place] = _extreme("max", [f"old[{place}]", *values])
    return track


def _sandwich(body: Body) -> tuple[str, str, Matrix, list[str]]:
    """F's defect and norm, the matrix of ``v -> F v F̃``, and the grade-5 parts of the images of e1, e2 and e3."""
    versor = body.load("f", "f", EVEN)
    back = reversal(versor)
    odd = body.let("odd", energy(f"f[{blade}]" for blade in ODD))
    square = product(versor, back)
    images = [product(product(versor, {vector: {(): 1}}), back) for vector in range(1, 6)]
    entries = {f"m{i}{j}": images[j][i + 1] for i in range(5) for j in range(5)} | {"unit": square.pop(0)}
    mirrored = [(f"m{i}{j}", f"m{j}{i}") for i in range(5) for j in range(i)]
    # The two of each pair have the same terms, so they are the sum and the difference of two half-sized polynomials.
    for first, second in [("m00", "m11"), ("m22", "m33"), ("m44", "unit"), *mirrored]:
        terms, others = entries[first], entries[second]
        alike = body.let(f"{first}_alike", written({key: n for key, n in terms.items() if others[key] == n}))
        unlike = body.let(f"{first}_unlike", written({key: n for key, n in terms.items() if others[key] != n}))
        body.let(first, f"{alike} + {unlike}")
        body.let(second, f"{alike} - {unlike}")
    errors = body.vector("e", ["unit - 1.0", *map(written, square.values())])
    stray = body.vector("s", (written(image[31]) for image in images[:3]))
    norm = f"sqrt(m44 + {odd})"  # The e5 part of the image of e5 is the sum of the squares of the even coefficients.
    return f"sqrt({energy(errors)} + {odd})", norm, [[f"m{i}{j}" for j in range(5)] for i in range(5)], stray


def _frame_part(body: Body, part: int, axes: int, standard: bool) -> Matrix:
    size = axes if part else 3

    def entry(i: int, j: int) -> str:
        if standard:
            return ONE if i == j else ZERO
        return ZERO if part and i > j else f"frame[{part}][{i}][{j}]"

    return body.matrix("uck"[part], [[entry(i, j) for j in range(size)] for i in range(size)])


def _worst(body: Body, span: Matrix, axes: int) -> str:
    """The largest leakage of any direction in the span: the sine of the largest angle between it and its image.

    A sound versor gives the images the Euclidean Gram matrix ``1 + 2 t tᵀ``, with t their e5 parts, whose inverse
    root is known. What then lies outside the span has two rows or two columns, so a 2×2 eigenvalue is enough.
    """
    boost = span[4]
    stretch = body.let("stretch", f"sqrt(1.0 + 2.0 * ({energy(boost)}))")
    shrink = body.let("shrink", f"2.0 / ({stretch} * ({stretch} + 1.0))")
    along = body.vector("along", (f"{shrink} * ({dot(line, boost)})" for line in span[axes:]))
    outside = body.matrix(
        "r",
        [
            [f"{x} - {a} * {t}" for x, t in zip(line, boost, strict=True)]
            for line, a in zip(span[axes:], along, strict=True)
        ],
    )
    first, second = outside if axes == 3 else transposed(outside)
    a, b = body.vector("side", (energy(first), energy(second)))
    gap, both = body.let("gap", f"0.5 * ({a} - {b})"), body.let("both", dot(first, second))
    return f"sqrt(0.5 * ({a} + {b}) + sqrt({energy([gap, both])}))"


def _bracket(value: str) -> str:
    return value if value == ZERO or value.isidentifier() else f"({value})"


def _minus(left: str, right: str) -> str:
    return left if right == ZERO else f"{left} - {_bracket(right)}"


def _extreme(function: str, values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else f"{function}({', '.join(values)})"
