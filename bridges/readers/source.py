"""Moved to ``files.text``."""

from turnkeel.bridges.readers.files.text import UNDECODABLE, Text

__all__ = ["UNDECODABLE", "Text"]
