"""Moved to the wire layer."""

from turnkeel.bridges.wire.blocks import attachment

__all__ = ["attachment"]
