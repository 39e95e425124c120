import ast
import graphlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["kernels", "actors", "runtime", "bridges", "scenarios"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_by(layer):
    return {(name, str(path.relative_to(ROOT))) for path in (ROOT / layer).rglob("*.py") for name in imports(path)}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_itself_and_those_below(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    ours = [(name.split("."), path) for name, path in imported_by(layer) if name.partition(".")[0] == "turnkeel"]
    assert ours
    assert [(name, path) for name, path in ours if len(name) < 2 or name[1] not in allowed] == []


def test_the_cores_have_no_io_clock_or_randomness():
    banned = {"asyncio", "logging", "os", "pathlib", "random", "secrets", "socket", "sqlite3", "subprocess"}
    banned |= {"threading", "time", "trio", "urllib", "uuid"}
    impure = [found for found in imported_by("actors") if found[0].partition(".")[0] in banned]
    assert [found for found in impure if not found[0].startswith("urllib.parse.")] == []


def test_help_loads_no_numba():
    program = "import sys; from turnkeel.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "Commands:" in output
    assert "numba" not in output.split()


def modules():
    """Each source file by the name that it installs under."""
    found = {}
    for top, prefix in [(ROOT / layer, ("turnkeel", layer)) for layer in LAYERS] + [
        (ROOT / "src/turnkeel", ("turnkeel",))
    ]:
        for folder, _, files in os.walk(top):
            for path in [Path(folder, name) for name in files if name.endswith(".py")]:
                parts = (*prefix, *path.relative_to(top).with_suffix("").parts)
                found[".".join(parts).removesuffix(".__init__")] = path
    return found


def test_no_import_goes_in_a_circle():
    known = modules()
    graph = {
        module: {name if name in known else name.rpartition(".")[0] for name in imports(path)} & known.keys() - {module}
        for module, path in known.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(known) > 100


def test_no_folder_is_a_long_flat_list():
    sizes = Counter(path.parent for path in modules().values() if not path.name.startswith("__"))
    # The command line has one module for each command.
    assert [folder for folder, size in sizes.items() if size > 16 and folder.name != "cli"] == []


def test_each_public_class_has_a_name_of_its_own():
    trees = [ast.parse(path.read_text("utf-8")) for path in modules().values()]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1 and not name.startswith("_")] == []


def test_a_package_of_several_modules_says_how_it_works():
    heads = [path for path in modules().values() if path.name == "__init__.py" and len([*path.parent.glob("*.py")]) > 3]
    silent = [path for path in heads if "\n\n" not in (ast.get_docstring(ast.parse(path.read_text("utf-8"))) or "")]
    assert [str(path.parent.relative_to(ROOT)) for path in silent] == []
