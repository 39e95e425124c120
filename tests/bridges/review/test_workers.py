"""How many processes an audit uses, and how they end."""

import gzip
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.bridges.review.report.chats import TURNKEEL, samples, write
from turnkeel.bridges.review import workers
from turnkeel.bridges.review.workers import CHUNKS_ALONE, map_in_order, usable_cores


def with_process(item):
    return item, os.getpid()


def processes(chunks, jobs):
    results = list(map_in_order(with_process, ([n] for n in range(chunks)), jobs))
    assert [item for item, _ in results] == list(range(chunks))
    return {process for _, process in results}


@pytest.mark.parametrize(
    ("cores", "chunks", "jobs", "alone"),
    [(8, CHUNKS_ALONE, None, True), (8, CHUNKS_ALONE + 1, None, False), (1, 99, None, True), (1, 3, 2, False)],
)
def test_the_size_and_the_cores_decide_unless_jobs_does(monkeypatch, cores, chunks, jobs, alone):
    monkeypatch.setattr(workers, "usable_cores", lambda: cores)
    used = processes(chunks, jobs)
    assert used == {os.getpid()} if alone else os.getpid() not in used and len(used) <= 4


def test_only_a_little_of_an_endless_input_is_read_ahead(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    read = iter(range(10**9))
    for item, _ in map_in_order(with_process, ([n] for n in read), None):
        if item == 200:
            break
    assert next(read) <= 205


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 6), ("150000 100000", 2), ("900000 100000", 6)])
def test_the_cores_are_those_of_the_affinity_within_the_containers_quota(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(f"{quota}\n")
    monkeypatch.setattr(workers, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    assert usable_cores() == cores


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Small on disk, so that only its content shows its size."""
    if usable_cores() < 2 or not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        pytest.skip("this needs two cores, and Linux to list a process's children")
    plain = write(tmp_path_factory.mktemp("large") / "c.jsonl", samples(6000))
    plain.with_suffix(".gz").write_bytes(gzip.compress(plain.read_bytes()))
    return plain.with_suffix(".gz")


@contextmanager
def auditing(path, output=subprocess.DEVNULL):
    """An audit that was told nothing of jobs, and its workers, as soon as it has two."""
    command = [*TURNKEEL, "audit", path, "--json"]
    # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
    alone = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True, **alone) as audit:
        try:
            found = []
            while len(found) < 2:
                assert audit.poll() is None, "it ended with no workers"
                time.sleep(0.01)
                with suppress(OSError):
                    lists = Path(f"/proc/{audit.pid}/task").glob("*/children")
                    found = [int(child) for each in lists for child in each.read_text().split()]
            yield audit, found
            assert not any(Path(f"/proc/{worker}").exists() for worker in found)
        finally:
            audit.kill()


@pytest.mark.slow
def test_a_large_compressed_file_is_spread_unasked_and_gives_the_same_lines(large, tmp_path):
    with (tmp_path / "out").open("wb") as output, auditing(large, output) as (audit, _):
        assert (audit.communicate(timeout=600)[1], audit.returncode) == ("", 0)
    alone = subprocess.run([*TURNKEEL, "audit", large, "--json", "--jobs", "1"], capture_output=True, check=True)
    assert (tmp_path / "out").read_bytes() == alone.stdout


@pytest.mark.slow
def test_ctrl_c_ends_the_workers_quietly_even_as_they_start(large):
    with auditing(large) as (audit, _):
        os.killpg(audit.pid, signal.SIGINT)
        assert (audit.communicate(timeout=120)[1].strip(), audit.returncode) == ("Aborted!", 1)


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_audit_with_what_to_do(large):
    with auditing(large) as (audit, found):
        os.kill(found[0], signal.SIGKILL)
        (line,) = audit.communicate(timeout=120)[1].splitlines()
        assert audit.returncode == 2 and "a worker process died" in line
