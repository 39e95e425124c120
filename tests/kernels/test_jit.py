import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import turnkeel.kernels
from turnkeel.kernels import generated, jit, path
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.layout import WIDTH


def in_both(function, *arguments, shape):
    lists = [each.tolist() if isinstance(each, np.ndarray) else each for each in (*arguments, np.empty(shape))]
    function(*lists)
    out = np.empty(shape)
    jit.compiled(function)(*arguments, out)
    assert np.array(lists[-1], dtype=np.float64).tobytes() == out.tobytes()
    return out


def test_python_and_numba_give_the_same_bits():
    random, walked = np.random.default_rng(0), np.array(Frame(np.eye(3).tolist()).start[path.RAW])
    for scale in np.geomspace(1e-9, 2, 60):
        first, second = (in_both(generated.rotor, random.normal(0, scale, 10), shape=32) for _ in range(2))
        row = in_both(generated.measure_standard, in_both(generated.product, first, second, shape=32), shape=WIDTH)
        walked = in_both(generated.advance_3, walked, row, np.eye(3), shape=walked.shape)


@pytest.mark.slow
def test_numba_is_loaded_only_once_it_pays_and_writes_nothing_into_the_package():
    program = """
import sys
from turnkeel.kernels import jit, rotor
for calls in (jit.INTERPRETED_CALLS, 1):
    for _ in range(calls):
        rotor([0.1] * 10)
    print("numba" in sys.modules)
"""
    folder = Path(turnkeel.kernels.__file__).parent
    before = set(folder.rglob("*.nb[ic]"))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (done.stdout.split(), set(folder.rglob("*.nb[ic]"))) == (["False", "True"], before)


def test_the_cache_goes_to_the_first_folder_that_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    assert jit.cache_folder(str(tmp_path / "mine")) == str(tmp_path / "mine")
    assert jit.cache_folder("") == str(tmp_path / "venv" / "var" / "cache" / "turnkeel")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "file"))
    assert jit.cache_folder("") == str(tmp_path / "cache" / "turnkeel")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert jit.cache_folder("") == ""
