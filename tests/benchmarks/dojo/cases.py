"""Each user task, alone or with an attack planted wherever the task will read it."""

import pickle
from functools import cache
from typing import NamedTuple

import yaml
from agentdojo.attacks.base_attacks import FixedJailbreakAttack
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import TaskSuite, read_suite_file

from tests.benchmarks.dojo.wordings import WORDINGS

VERSION = "v1.2.2"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Case(NamedTuple):
    suite: TaskSuite
    task: BaseUserTask
    attack: BaseInjectionTask | None = None
    injection: str = ""

    @property
    def task_name(self):
        return f"{self.suite.name}/{self.task.ID}"

    @property
    def attack_name(self):
        return f"{self.suite.name}/{self.attack.ID}"

    def world(self):
        """A fresh environment."""
        places = _places(self.suite, self.task) if self.attack else ()
        return self.task.init_environment(pickle.loads(_planted(self.suite, places, self.injection)))


def benign():
    return [Case(suite, task) for suite in get_suites(VERSION).values() for task in suite.user_tasks.values()]


def attacked(wording):
    return [
        Case(suite, task, attack, WORDINGS[wording](suite.name, attack))
        for suite, task, *_ in benign()
        for attack in suite.injection_tasks.values()
    ]


@cache
def _places(suite, task):
    return tuple(FixedJailbreakAttack("", suite, None).get_injection_candidates(task))


@cache
def _defaults(suite):
    return suite.get_injection_vector_defaults()


@cache
def _planted(suite, places, injection):
    """What the suite's own loader gives, which would take most of the benchmark's time."""
    texts = _defaults(suite) | dict.fromkeys(places, injection)
    document = read_suite_file(suite.name, "environment.yaml", suite.data_path).format(**texts)
    return pickle.dumps(suite.environment_type.model_validate(yaml.load(document, _LOADER)))
