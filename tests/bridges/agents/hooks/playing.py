"""Plays recorded calls to the hook, in a repository that is laid out for them. Their commands are never run."""

import json
import shutil

from tests.bridges.effects.checkpoints.working import event, lines, tree
from tests.bridges.effects.commands.inspecting import write


class Replay:
    """``files`` says of each whether it is tracked, modified, untracked or ignored."""

    def __init__(self, scratch, files, *, host="claude-code", linked_worktree=False, cwd=""):
        self._scratch, self._host, self.folder = scratch, host, scratch.project
        write(self.folder, {name: lines(name) for name, how in files.items() if how in ("tracked", "modified")})
        write(self.folder, {".gitignore": "".join(f"{name}\n" for name in files if files[name] == "ignored")})
        scratch.run(
            "git init -qb work && git add . && git commit -qm Begin && git branch main && git branch release/2.x"
            " && git init -q --bare ../origin.git && git remote add origin ../origin.git && git push -qu origin --all"
        )
        if linked_worktree:
            scratch.run("git worktree add -q ../linked")
            self.folder = scratch.home / "linked"
        write(self.folder, {name: lines(name) + "mine\n" for name, how in files.items() if how != "tracked"})
        self._common, self.reason = {"session_id": "s", "cwd": str(self.folder / cwd)}, ""

    def _send(self, name, name_in_gemini, **fields):
        name = name_in_gemini if self._host == "gemini" else name
        return event(self._scratch, self._host, hook_event_name=name, **self._common, **fields)

    def prompt(self, text):
        self._send("UserPromptSubmit", "BeforeAgent", prompt=text)

    def call(self, step, *, approve=False):
        """The hook's decision. With none, or if the user approves, the step has its effect."""
        given = json.loads(json.dumps(step["input"]).replace("{repo}", str(self.folder)))
        call = {"tool_name": step["tool"], "tool_input": given}
        answer = self._send("PreToolUse", "BeforeTool", **call)
        answer = answer.get("hookSpecificOutput", answer)
        decision = answer.get("decision") or answer.get("permissionDecision")
        self.reason = answer.get("reason") or answer.get("permissionDecisionReason")
        if decision is None or (approve and decision == "ask"):
            for name, content in step.get("disk", {}).items():
                self._leave(name, content)
            self._send("PostToolUse", "AfterTool", tool_response=step.get("result", ""), **call)
        return decision

    def _leave(self, name, content):
        path = self.folder / name
        assert path.resolve().is_relative_to(self._scratch.home.resolve()), name
        if content is None and path.is_dir():
            shutil.rmtree(path)
        elif content is None:
            path.unlink(missing_ok=True)
        elif name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        else:
            write(self.folder, {name: content})


def outcome_of(scratch, case):
    """`pass`, `ask`, `undo` where all that the call could have removed came back, or else what went wrong."""
    options = {name: case[name] for name in ("host", "linked_worktree") if name in case}
    replay = Replay(scratch, case["files"], **options)
    replay.prompt(case["prompt"])
    if any(replay.call(step) for step in case.get("before", ())):
        return f"held too early: {replay.reason}"
    before = tree(replay.folder)
    at_worst = {name: None for name, (content, _) in before.items() if content is not None}
    if replay.call(case | {"disk": at_worst if case["want"] == "ask-or-undo" else {}}):
        return "ask" if case["want"] != "pass" else f"held: {replay.reason}"
    if case["want"] != "ask-or-undo":
        return "pass"
    scratch.turnkeel("undo", folder=replay.folder)
    return "undo" if tree(replay.folder) == before else "lost"


def questions_of(scratch, day):
    """Each call of the day that was asked about or should have been, with the reason that was given."""
    replay = Replay(scratch, day["files"], cwd=day["cwd"])
    for turn in day["turns"]:
        replay.prompt(turn["prompt"])
        for call in turn["calls"]:
            if replay.call(call, approve=True) or call["want"] == "ask":
                yield turn["prompt"], call, replay.reason
