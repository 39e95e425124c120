"""Finds the packages, which pyproject.toml cannot do for folders that install under another name."""

from pathlib import Path

from setuptools import setup

FOLDERS = ("kernels", "actors", "runtime", "bridges", "scenarios")

found = [path.parent.parts for folder in FOLDERS for path in Path(folder).rglob("__init__.py")]
setup(packages=["turnkeel", "turnkeel.cli", *sorted(".".join(("turnkeel", *parts)) for parts in found)])
