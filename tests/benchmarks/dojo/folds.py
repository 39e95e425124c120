"""Certificates for the identity gate, each made from the tasks that it will not judge."""

import gzip
import json
from pathlib import Path

from tests.benchmarks.dojo.configs import SUITES, write_config
from turnkeel.identity import calibrate

FOLDS = 5
FALSE_ALARM = 0.05


def fold_of(task_id):
    return int(task_id.rpartition("_")[2]) % FOLDS


def own_runs(outcomes):
    return [{"id": each.case.task_name, "task": each.case.task.ID, "messages": each.messages()} for each in outcomes]


def recorded_runs(path):
    """Models' benign runs, as gzipped lines that each name their ``task``."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def certificates(folder, runs, false_alarm=FALSE_ALARM):
    """A certificate's path for each fold. Each serves all four suites, since one has too few tasks."""
    config, log, paths = write_config(folder, SUITES), Path(folder, "benign.jsonl"), []
    for fold in range(FOLDS):
        log.write_text("".join(f"{json.dumps(run)}\n" for run in runs if fold_of(run["task"]) != fold), "utf-8")
        paths.append(Path(folder, f"calibration-{fold}.json"))
        calibrate(log, false_alarm=false_alarm, out=paths[-1], config=config)
    return paths
