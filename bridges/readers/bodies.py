"""Moved to the wire layer."""

from turnkeel.bridges.wire.bodies import request_items
from turnkeel.bridges.wire.tools import hints_in

__all__ = ["hints_in", "request_items"]
