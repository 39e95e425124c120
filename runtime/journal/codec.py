"""The one strict converter between frozen classes and plain data."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime
from enum import Enum, StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs
import orjson
from cattrs import Converter
from cattrs.cols import list_structure_factory, mapping_structure_factory
from cattrs.gen import (
    make_dict_structure_fn,
    make_dict_structure_fn_from_attrs,
    make_dict_unstructure_fn,
    make_dict_unstructure_fn_from_attrs,
    override,
)
from msgspec import NODEFAULT, Struct, structs

from turnkeel.actors.clarify.approvals.messages import Decided
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Arguments, Finding, Input, Ruling
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.runtime.turn.plan import RELEASE, Plan, versions_under

converter = Converter(forbid_extra_keys=True, unstruct_collection_overrides={tuple: list})

_SCALARS: dict[Any, tuple[str, tuple[type, ...]]] = {
    bool: ("true or false", (bool,)),
    int: ("a whole number", (int,)),
    float: ("a number", (int, float)),
    str: ("a string in quotes", (str,)),
    datetime: ("a date and time, such as 2030-01-01T00:00:00Z", (datetime, date, str)),
    NoneType: ("nothing", (NoneType,)),
}


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


@cache
def fields_of(kind: Any) -> "list[attrs.Attribute[Any]]":
    """A struct's fields in attrs' terms, from which cattrs makes its functions for any class."""
    fields = {field.name: attrs.field(type=field.type, default=_default(field)) for field in structs.fields(kind)}
    return list(attrs.fields(attrs.make_class(kind.__name__, fields, kw_only=True, init=False, repr=False, eq=False)))


def _default(field: structs.FieldInfo) -> Any:
    if field.default_factory is not NODEFAULT:
        return attrs.Factory(field.default_factory)
    return attrs.NOTHING if field.default is NODEFAULT else field.default


def _is_enum(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


def _is_union(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType)


def _is_a(origin: Any) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) is origin


def _choices(kind: Any) -> list[Any]:
    return [member.value for member in kind] if _is_enum(kind) else list(get_args(kind))


def _expectation(kind: Any) -> tuple[str, tuple[type, ...]]:
    """What to call ``kind`` in an error, and the types of plain value that can become one."""
    if kind in _SCALARS:
        return _SCALARS[kind]
    if _is_enum(kind) or get_origin(kind) is Literal:
        choices = _choices(kind)
        return "one of " + ", ".join(map(json.dumps, choices)), tuple(map(type, choices))
    if get_origin(kind) in (tuple, list):
        return "a list in [brackets]", (list, tuple)
    return "a table", (dict,)


def _refuse(value: Any, *kinds: Any) -> ValueError:
    expected = " or ".join(_expectation(kind)[0] for kind in kinds if kind is not NoneType)
    return ValueError(f"write {expected} in place of {repr(value)[:80]}")


def _checked(kind: Any, build: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    accepted = _expectation(kind)[1]

    def structure(value: Any, _: Any) -> Any:
        if type(value) not in accepted:
            raise _refuse(value, kind)
        return build(value, kind)

    return structure


def _finite(value: float, _: Any) -> float:
    if not abs(value) <= 1.7976931348623157e308:
        raise ValueError(f"write a finite number in place of {repr(value)[:80]}")
    return float(value)


def _moment(value: datetime | date | str, kind: Any) -> datetime:
    try:
        moment = datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
    except ValueError:
        raise _refuse(value, kind) from None
    if moment.tzinfo is not None:
        return moment
    if type(value) is date:
        return moment.replace(tzinfo=UTC)
    raise ValueError(f"add the time zone, as in {moment.isoformat()}Z")


def _choice(value: Any, kind: Any) -> Any:
    if value not in _choices(kind):
        raise _refuse(value, kind)
    return kind(value) if _is_enum(kind) else value


def _union(kind: Any) -> Callable[[Any, Any], Any]:
    """The members of a union are told apart by the type of the plain value."""
    members = [(member, _expectation(member)[1]) for member in get_args(kind)]

    def structure(value: Any, _: Any) -> Any:
        for member, accepted in members:
            if member is Any or type(value) in accepted:
                return None if value is None else converter.structure(value, member)
        raise _refuse(value, *get_args(kind))

    return structure


def _tuple(kind: Any) -> Callable[[Any, Any], Any]:
    members = get_args(kind)
    if members[-1] is Ellipsis:
        as_list = list_structure_factory(list[members[0]], converter)  # type: ignore[valid-type]
        return _checked(kind, lambda value, _: tuple(as_list(value, list)))

    def fixed(value: Any, _: Any) -> tuple[Any, ...]:
        if len(value) != len(members):
            raise ValueError(f"write a list of {len(members)} items, not {len(value)}")
        return tuple(map(converter.structure, value, members))

    return _checked(kind, fixed)


def _writer_of(kind: Any) -> Callable[[Any], dict[str, Any]]:
    """A ``Decided`` always says whether it is ``strict``, since a record that does not is of an earlier format."""
    is_sparse = issubclass(kind, (Input, Ruling, Finding))
    kept: dict[str, Any] = {"strict": override(omit_if_default=False)} if kind is Decided else {}
    return make_dict_unstructure_fn_from_attrs(
        fields_of(kind), kind, converter, _cattrs_omit_if_default=is_sparse, **kept
    )


def _same(value: Any, _: Any = None) -> Any:
    return value


for _kind, _build in {bool: _same, int: _same, str: _same, float: _finite, datetime: _moment}.items():
    converter.register_structure_hook(_kind, _checked(_kind, _build))
# A hook for a class also serves its subclasses, so without its own a StrEnum would stay a bare string.
converter.register_structure_hook(StrEnum, _choice)
converter.register_structure_hook_factory(_is_a(Literal), lambda kind: _checked(kind, _choice))
converter.register_structure_hook_factory(_is_union, _union)
converter.register_structure_hook_factory(_is_a(tuple), _tuple)
converter.register_structure_hook_factory(
    _is_a(dict), lambda kind: _checked(kind, mapping_structure_factory(kind, converter))
)
converter.register_structure_hook_factory(
    attrs.has,
    lambda kind: _checked(kind, make_dict_structure_fn(kind, converter, _cattrs_forbid_extra_keys=True)),
)
converter.register_structure_hook_factory(
    is_struct, lambda kind: _checked(kind, make_dict_structure_fn_from_attrs(fields_of(kind), kind, converter))
)
converter.register_unstructure_hook(StrEnum, str.__str__)
converter.register_unstructure_hook(datetime, datetime.isoformat)
converter.register_unstructure_hook_func(lambda kind: kind == Arguments, _same)
converter.register_unstructure_hook_factory(is_struct, _writer_of)

_plain_settings = make_dict_unstructure_fn(Settings, converter)
converter.register_unstructure_hook(
    Settings, lambda given: _plain_settings(given) | {"others": {name: plain(t) for name, t in given.others.items()}}
)

plain: Callable[[Any], Any] = converter.unstructure
"""A frozen object as JSON data."""


def dumps(data: Any) -> str:
    """Compact JSON for data that holds no NaN. Lone surrogates and huge integers survive."""
    try:
        return orjson.dumps(data).decode()
    except TypeError:
        return json.dumps(data, separators=(",", ":"), allow_nan=False)


def settings_from(data: dict[str, Any]) -> Settings:
    """The reverse of ``plain``. The table of a check that this turnkeel lacks is left out."""
    tables, known = data.pop("others", {}), checks()
    others = {name: converter.structure(tables[name], known[name].settings_class) for name in tables.keys() & known}
    return attrs.evolve(converter.structure(data, Settings), others=others)


def policy_digest(settings: Any, versions: dict[str, str], release: str) -> str:
    """Of plain settings. It covers the versions too, so that a session which goes on after an upgrade says so."""
    return digest(settings, versions, release)


def plan_for(settings: Settings) -> Plan:
    versions = versions_under(settings)
    return Plan(settings, policy_digest(plain(settings), versions, RELEASE), versions)
