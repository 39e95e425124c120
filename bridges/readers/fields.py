"""Moved to the wire layer."""

from turnkeel.bridges.wire.fields import Repeated, as_text, name_in, parse_json

__all__ = ["Repeated", "as_text", "name_in", "parse_json"]
