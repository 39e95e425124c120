"""The patches that Codex and others apply with ``apply_patch``."""

import re

from turnkeel.bridges.effects.commands.budget import Unreadable
from turnkeel.bridges.effects.commands.files import Files

_HEADER = re.compile(r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$", re.MULTILINE)
_FRAME = re.compile(r"\*\*\* (Begin|End) Patch")


def read_patch(text: str, files: Files, directory: str) -> None:
    files.budget.spend(len(text) // 2)
    headers = _HEADER.findall(text)
    if not headers and _FRAME.sub("", text).strip():
        raise Unreadable("is a patch that names no file")
    previous = ""
    for action, name in headers:
        path = files.resolve(directory, name.strip(), follow=action != "Delete File")
        if action == "Add File":
            files.overwrite(path)
        elif action == "Update File":
            files.edit(path)
        elif action == "Delete File":
            files.remove(path)
        else:
            files.move(previous or path, path)
        previous = path
