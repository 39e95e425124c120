import dataclasses
import datetime
import decimal
import enum
import hashlib
import inspect
import json
import pathlib
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnkeel.actors.digest import digest
from turnkeel.runtime.api.signatures import Signature
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.turn.conversation import read_call


def test_the_digest_follows_its_documented_encoding():
    def size(count):
        return struct.pack("<Q", count)

    encoded = b"m" + size(2) + b"s" + size(1) + b"a" + b"l" + size(3) + b"ntf"
    encoded += b"s" + size(2) + "é".encode() + b"d" + struct.pack("<d", 0.1) + b"i" + size(3) + b"-12"
    assert digest({"é": 0.1, "a": [None, True, False]}, -12) == hashlib.sha256(encoded).hexdigest()
    assert len({digest(value) for value in (1, 1.0, True, "1", b"1", [1], None, float("nan"), 0.0, -0.0)}) == 10
    with pytest.raises(TypeError):
        digest(object())


@pytest.mark.parametrize(
    "text", ['{"a": 1', "", "null", "[]", '{"a": NaN}', '{"a": 1e999}', '{"a": 1, "a": 2}', "[" * 10**5]
)
def test_arguments_that_are_not_one_whole_object_are_malformed(text):
    assert read_call("", "tool", text).malformed


@given(st.lists(st.integers(), max_size=4), st.dictionaries(st.sampled_from("abcde"), st.integers()))
def test_binding_agrees_with_python(args, kwargs):
    def simple(a, b=2, *, c, d=4):
        return {"a": a, "b": b, "c": c, "d": d}

    def general(a, /, b=2, *rest, c=3, **more):
        return {"a": a, "b": b, "rest": rest, "c": c, **more}

    for function in simple, general:
        signature = Signature(function)
        try:
            expected = inspect.signature(function).bind(*args, **kwargs) and function(*args, **kwargs)
        except TypeError:
            expected = None
        if expected is None or (function is general and "a" in kwargs):
            with pytest.raises(TypeError):
                signature.bind(tuple(args), kwargs)
        else:
            assert signature.bind(tuple(args), kwargs) == expected == signature.call(expected)


def test_text_is_coerced_only_where_the_annotation_asks_and_it_fits():
    def tool(a: int, b: "float | None", c: bool, d: str, e: int, f: float): ...

    given = {"a": "1", "b": "1.50", "c": "false", "d": "2", "e": "2.9", "f": "nan"}
    assert Signature(tool).coerce(given) == given | {"a": 1, "b": 1.5, "c": False}


def test_python_values_become_json_and_different_ones_stay_different():
    @dataclasses.dataclass
    class Payee:
        name: str

    colour = enum.Enum("colour", {"RED": "red"})
    values = [Payee("A"), colour.RED, decimal.Decimal("98.70"), datetime.date(2030, 1, 2), pathlib.Path("a"), {2, 1}]
    assert snapshot("tool", {"v": values}).arguments["v"] == [{"name": "A"}, "red", 98.7, "2030-01-02", "a", [1, 2]]
    big = np.zeros(5000)
    changed = np.where(np.arange(5000) == 2500, 1.0, big)
    for one, other in (big, changed), (b"a", b"b"), ({"api_key": "a"}, {"api_key": "b"}):
        assert snapshot("tool", {"v": one}) != snapshot("tool", {"v": other})


@pytest.mark.parametrize("odd", [1, (1, 2), decimal.Decimal("1.5"), 10**30, {3}, {1: 2}, "\ud800", b"x"])
def test_many_rows_come_out_as_a_few_do(odd):
    rows = [{"id": number, "odd": odd} for number in range(500)]
    each = [snapshot("", {"row": row}).arguments["row"] for row in rows]
    assert snapshot("", {"rows": rows}).arguments == {"rows": each}
    for result, plain in (rows, each), ({"a": {"rows": rows}, "b": []}, {"a": {"rows": each}, "b": []}):
        assert json.loads(result_text(result)) == plain
    assert json.loads(result_text(dict(enumerate(rows)))) == {str(place): row for place, row in enumerate(each)}


def test_many_rows_of_an_argument_keep_a_number_that_is_not_finite():
    assert snapshot("", {"rows": [float("inf")] * 500}).arguments == {"rows": ["inf"] * 500}
    assert snapshot("", {"rows": [float("nan")] * 500}).malformed


@pytest.mark.parametrize("depth", range(58, 68))
def test_many_rows_may_nest_as_deep_as_a_few(depth):
    row = json.loads("[" * depth + "]" * depth)
    assert snapshot("", {"rows": [row] * 500}).malformed == snapshot("", {"rows": [row]}).malformed


def test_what_lies_past_the_cut_of_a_result_is_never_looked_at():
    looked_at = []

    class Row:
        def model_dump(self):
            looked_at.append(self)
            return {"text": "word " * 200}

    text = result_text({"page": 1, "rows": [Row() for _ in range(100_000)]})
    assert (text.endswith("<the rest is cut>"), len(text) < 1_000_100, len(looked_at) < 1_500) == (True, True, True)
