"""The report's template, styles and scripts. The desk shares those that draw a conversation."""

import base64
import hashlib
from collections.abc import Iterable
from importlib import resources

from attrs import frozen

_SHARED = ("base.css", "dom.js", "text.js", "entries.js")


def read(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text("utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


@frozen
class Bundle:
    """The one style sheet and the one script that stand inline in a page."""

    style: str
    script: str

    @property
    def policy(self) -> str:
        """A content security policy that allows these two, and nothing from elsewhere."""
        inline = f"style-src {_allowed(self.style)}; script-src {_allowed(self.script)}"
        return f"default-src 'none'; {inline}; img-src data:; base-uri 'none'; form-action 'none'"


def bundle(package: str, names: Iterable[str]) -> Bundle:
    """The shared files, and then ``names`` from ``package``."""
    files = [(__name__, name) for name in _SHARED] + [(package, name) for name in names]
    style, script = ("\n".join(read(*file) for file in files if file[1].endswith(kind)) for kind in (".css", ".js"))
    return Bundle(style, f'"use strict";\n{script}')
