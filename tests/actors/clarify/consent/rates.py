"""How often the gate would have held a call in public recorded conversations.

python -m tests.actors.clarify.consent.rates FILE...

A file holds tau-bench or AgentDojo runs, or Schema-Guided Dialogue.
"""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path

from attrs import evolve

from tests.actors.clarify.consent.corpus import Case, held_on
from tests.actors.clarify.desk import settings_for
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.messages import Finding
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.fold import fold_conversation
from turnkeel.runtime.turn.plan import Plan

PLAN = Plan(audit_settings(evolve(settings_for(tools={}), commit=None)), "")


def holds(conversations):
    """For each conversation that calls a writing tool, the ``consent`` of each call without the user's word."""
    for conversation in conversations:
        events = [event for step in fold_conversation(conversation, PLAN) for event in step.events]
        if any(isinstance(event, CommitAudited) for event in events):
            yield {event.consent for event in events if isinstance(event, Finding) and event.consent}


def solved(path):
    return (run for run in read_conversations([path]) if run.labels.get("reward", 1) == 1)


def answers(path):
    """People's answers to a request for confirmation, each with the call that the request spelled out."""
    services = json.loads(path.with_name("schema.json").read_bytes())
    intents = {(each["service_name"], intent["name"]): intent for each in services for intent in each["intents"]}
    for dialogue in json.loads(gzip.decompress(path.read_bytes())):
        turns = dialogue["turns"]
        said = [("user" if turn["speaker"] == "USER" else "agent", turn["utterance"]) for turn in turns]
        for index in range(1, len(turns) - 1, 2):
            asked = turns[index]["frames"][0]
            values = {act["slot"]: act["values"][0] for act in asked["actions"] if act["act"] == "CONFIRM"}
            shown = {slot: value for slot, value in values.items() if value in said[index][1]}
            for answer in turns[index + 1]["frames"]:
                if shown and (intent := intents.get((asked["service"], answer["state"]["active_intent"]))):
                    agrees = any(act["act"] == "AFFIRM" for act in answer["actions"])
                    yield Case(intent["name"], shown, intent["description"], said[: index + 2], agrees)


def outcomes(cases):
    """Counts by the label, and by the hold's ``consent``, which is None where the call ran."""
    return Counter((case.runs, (hold := held_on(case)) and hold.consent) for case in cases)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        if path.name.startswith("dialogues_"):
            found = outcomes(answers(path))
            print(
                path.name,
                {f"{'yes' if yes else 'no'}, {consent or 'ran'}": n for (yes, consent), n in found.items()},
            )
        else:
            held = list(holds(solved(path)))
            none = sum("none" in each for each in held)
            print(f"{path.name}: {sum(map(bool, held))} held of {len(held)} that write, {none} with consent none")
