"""``turnkeel eval``."""

import click

from turnkeel.cli import LazyGroup

_EVALUATIONS = {
    "geometric": "The identity gate on constructed turns.",
    "path": "The path ledger on constructed sessions.",
    "discrimination": "How well the scores separate a labelled corpus, with ablations.",
    "grounding": "Whether benign turns share a structure that holds across cohorts.",
    "clarify": "Questions asked on first and repeat tasks, over Schema-Guided Dialogue.",
    "claims": "False alarms and catches of the claims check, on solved runs.",
    "environment-falsification": "The bench on fixed frames, against a pinned hash.",
}


@click.group("eval", cls=LazyGroup, package="turnkeel.scenarios.evals", summaries=_EVALUATIONS)
def command() -> None:
    """Run an evaluation."""
