"""Each host's events and answers.

The tests run the real Claude Code, Codex and Gemini CLI. Cursor's follow other projects' records of its behaviour.
"""

import json
import os
import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, ClassVar

from turnkeel.bridges.agents.hooks import rollout

_TIMEOUT_SECONDS = 60
_OWN_EVENTS = "Shell$|MCP:"
"""The tools for which Cursor has events of their own, and which must not be judged twice."""


class EventKind(Enum):
    PROMPT = auto()
    BEFORE = auto()
    AFTER = auto()
    FAILED = auto()
    SAID = auto()
    LISTENING = auto()
    """The host would pass on a notice now, and could not with the call's result."""
    STOP = auto()


@dataclass(frozen=True, kw_only=True)
class HookEvent:
    moment: EventKind
    session: str
    name: str
    """The host's own for it."""
    text: str = ""
    """The prompt, the result or the agent's reply."""
    typed: bool = True
    """A person wrote the prompt, as far as the host says."""
    tool: str = ""
    arguments: Any = field(default_factory=dict)
    ref: str = ""
    directory: str = ""
    started_in: str = ""
    """The session's own folder, where the host's transcript has it."""
    can_ask: bool = False
    """The host will put the call to its user, if it is told to."""
    unattended: bool = False
    """The host says that it asks nobody."""
    retried: bool = False
    """A hook has already sent the agent back in this turn."""


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"the event's {name} is not text")
    return value or ""


def _result(value: Any) -> str:
    """What the model is shown of a result, where the host gives it in parts."""
    if isinstance(value, dict):
        if "stdout" in value:
            return "\n".join(str(value[name]) for name in ("stdout", "stderr") if value.get(name))
        if "llmContent" in value:
            return _result(value["llmContent"])
        if isinstance(value.get("file"), dict) and "content" in value["file"]:
            return _result(value["file"]["content"])
        if value.get("type") == "text" and "text" in value:
            return _result(value["text"])
        value = {name: part for name, part in value.items() if name not in ("originalFile", "structuredPatch")}
    if isinstance(value, list) and value and all(isinstance(part, dict) and "text" in part for part in value):
        return "\n".join(str(part["text"]) for part in value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


class ClaudeCode:
    """The other hosts took this protocol as their model, and differ from it as their classes say."""

    moments: ClassVar[dict[str, EventKind]] = {
        "UserPromptSubmit": EventKind.PROMPT,
        "PreToolUse": EventKind.BEFORE,
        "PreSkillShellCommand": EventKind.BEFORE,
        "PostToolUse": EventKind.AFTER,
        "PostToolUseFailure": EventKind.FAILED,
        "Stop": EventKind.STOP,
    }
    folder, folder_variable, file, project_file = ".claude", "CLAUDE_CONFIG_DIR", "settings.json", "settings.local.json"
    preamble: ClassVar[dict[str, Any]] = {}
    """What else its settings must hold."""
    silence = ""
    """The answer that decides nothing."""
    asks = True
    programs: tuple[str, ...] = ("claude",)
    allows_comments = False
    """In its settings."""
    lets_agent_roam = False
    """A call's ``directory`` is the agent's choice, and a command can be typed into with no event."""

    def read(self, fields: dict[str, Any]) -> HookEvent | None:
        """None for an event that says nothing of prompts, calls or replies."""
        name = _text(fields, "hook_event_name")
        if not name:
            raise ValueError("the event has no hook_event_name")
        if name not in self.moments:
            if (
                name.lower().startswith(("pretool", "beforetool", "beforeshell", "beforemcp"))
                and "cursor_version" not in fields
            ):
                raise ValueError(f"{name} is another host's event; correct the host's name in the hook's command")
            return None
        event = self._event(self.moments[name], fields)
        if not event.session:
            raise ValueError("the event names no session")
        if event.moment in (EventKind.BEFORE, EventKind.AFTER, EventKind.FAILED) and not event.tool:
            raise ValueError("the event names no tool")
        return event

    def _event(self, moment: EventKind, fields: dict[str, Any]) -> HookEvent:
        if moment is EventKind.PROMPT:
            text = _text(fields, "prompt")
        elif moment is EventKind.STOP:
            text = _text(fields, "last_assistant_message") or _text(fields, "prompt_response")
        else:
            text = _result(fields.get("tool_response", fields.get("error")))
        return HookEvent(
            moment=moment,
            session=_text(fields, "session_id"),
            name=fields["hook_event_name"],
            text=text,
            typed=fields.get("source") in (None, "user", "sdk")
            and not (fields.get("agent_id") or text.lstrip().startswith("<task-notification>")),
            tool=_text(fields, "tool_name"),
            arguments=fields.get("tool_input"),
            ref=_text(fields, "tool_use_id"),
            directory=_text(fields, "cwd"),
            # For a skill's shell line, Claude Code takes "ask" for a refusal.
            can_ask=self.asks and fields["hook_event_name"] == "PreToolUse",
            unattended=fields.get("permission_mode") in ("bypassPermissions", "dontAsk"),
            retried=bool(fields.get("stop_hook_active")),
        )

    def may_block(self, event: bytes) -> bool:
        """Whether a fault should block. After a call it is too late, and at a stop it would keep the agent going."""
        try:
            return self.moments.get(json.loads(event)["hook_event_name"]) in (None, EventKind.PROMPT, EventKind.BEFORE)
        except (ValueError, LookupError, TypeError, RecursionError):
            return True

    def decision(self, event: HookEvent, verdict: str, reason: str) -> dict[str, Any]:
        """``verdict`` is allow, ask or deny."""
        answer = {"hookEventName": event.name, "permissionDecision": verdict, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": answer}

    def send_back(self, text: str) -> dict[str, Any]:
        return {"decision": "block", "reason": text}

    def notice(self, event: HookEvent, user: str, agent: str) -> dict[str, Any]:
        """What adds a text for each to an answer. The ``agent`` can be told only with a call's result."""
        context = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": agent}}
        return {"systemMessage": user} | (context if agent else {})

    def hears(self, event: HookEvent) -> bool:
        """Whether the host reads a ``notice`` in its answer to this event."""
        return True

    def entry(self, name: str, command: str) -> dict[str, Any]:
        """What its settings list under the event ``name``."""
        return {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}


class Codex(ClaudeCode):
    moments: ClassVar = {
        name: ClaudeCode.moments[name] for name in ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    }
    folder, folder_variable, file, project_file = ".codex", "CODEX_HOME", "hooks.json", "hooks.json"
    asks = False
    programs = ("codex",)
    lets_agent_roam = True

    def _event(self, moment: EventKind, fields: dict[str, Any]) -> HookEvent:
        transcript = _text(fields, "transcript_path")
        event = replace(super()._event(moment, fields), started_in=rollout.workspace_in(transcript))
        if moment is EventKind.BEFORE and event.tool == "Bash":
            folder = rollout.workdir_in(transcript, event.ref)
            # A newer version has put it in `cwd` already.
            if folder and (os.path.isabs(folder) or event.started_in in ("", event.directory)):
                return replace(event, directory=os.path.join(event.directory, folder))
        elif moment is EventKind.AFTER and (code := rollout.exit_code_in(transcript, event.ref)):
            return replace(event, moment=EventKind.FAILED, text=f"Exit code {code}\n{event.text}")
        return event

    def decision(self, event: HookEvent, verdict: str, reason: str) -> dict[str, Any]:
        # Codex takes an "allow" for a failed hook.
        return {} if verdict == "allow" else super().decision(event, verdict, reason)


class Gemini(ClaudeCode):
    moments: ClassVar = {
        "BeforeAgent": EventKind.PROMPT,
        "BeforeTool": EventKind.BEFORE,
        "AfterTool": EventKind.AFTER,
        "AfterAgent": EventKind.STOP,
    }
    folder, folder_variable, file, project_file = ".gemini", "GEMINI_CLI_HOME", "settings.json", "settings.json"
    programs = ("gemini",)
    allows_comments = True
    # Recent versions ask, but the reference does not promise it, and a version that does not would run the call.
    asks = False

    def _event(self, moment: EventKind, fields: dict[str, Any]) -> HookEvent:
        response = fields.get("tool_response")
        is_failed = isinstance(response, dict) and response.get("error")
        return super()._event(EventKind.FAILED if is_failed else moment, fields)

    def decision(self, event: HookEvent, verdict: str, reason: str) -> dict[str, Any]:
        return {"decision": verdict, "reason": reason} | ({} if verdict == "allow" else {"systemMessage": reason})

    def send_back(self, text: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": text}

    def entry(self, name: str, command: str) -> dict[str, Any]:
        return {
            "hooks": [{"name": "turnkeel", "type": "command", "command": command, "timeout": _TIMEOUT_SECONDS * 1000}]
        }


class Cursor(ClaudeCode):
    moments: ClassVar = {
        "beforeSubmitPrompt": EventKind.PROMPT,
        "beforeShellExecution": EventKind.BEFORE,
        "afterShellExecution": EventKind.AFTER,
        "beforeMCPExecution": EventKind.BEFORE,
        "afterMCPExecution": EventKind.AFTER,
        "preToolUse": EventKind.BEFORE,
        "postToolUse": EventKind.AFTER,
        "postToolUseFailure": EventKind.FAILED,
        "afterAgentResponse": EventKind.SAID,
        "stop": EventKind.STOP,
    }
    folder, folder_variable, file, project_file = ".cursor", "", "hooks.json", "hooks.json"
    preamble: ClassVar = {"version": 1}
    silence = "{}\n"
    programs = ("cursor", "cursor-agent")

    def _event(self, moment: EventKind, fields: dict[str, Any]) -> HookEvent:
        name, roots = fields["hook_event_name"], fields.get("workspace_roots") or []
        folder = _text(fields, "cwd")
        # The agent chooses `cwd`, so it is no workspace unless it is one of the roots.
        root = next((root for root in roots if f"{folder}/".startswith(f"{root}/")), roots[0] if roots else folder)
        tool, arguments = _text(fields, "tool_name"), fields.get("tool_input")
        if name.endswith("ShellExecution"):
            tool, arguments = (
                "Shell",
                {"command": fields.get("command")} | ({"cwd": folder} if folder not in ("", root) else {}),
            )
        elif name.endswith("MCPExecution") and tool:
            tool = f"mcp__{_text(fields, 'mcp_server_name') or 'server'}__{tool}"
        elif name.startswith("postToolUse") and re.match(_OWN_EVENTS, tool):
            moment = EventKind.LISTENING
        texts = ("prompt", "text", "output", "result_json", "tool_output", "error_message")
        return HookEvent(
            moment=moment,
            session=_text(fields, "conversation_id") or _text(fields, "session_id"),
            name=name,
            text=_result(next((fields[each] for each in texts if each in fields), "")),
            tool=tool,
            arguments=arguments,
            ref=_text(fields, "tool_use_id"),
            directory=root,
            # It is reported to run a command of its own allow list in spite of an "ask".
            can_ask=False,
            retried=bool(fields.get("loop_count")) or fields.get("status", "completed") != "completed",
        )

    def decision(self, event: HookEvent, verdict: str, reason: str) -> dict[str, Any]:
        return {"permission": verdict, "user_message": reason, "agent_message": reason}

    def send_back(self, text: str) -> dict[str, Any]:
        return {"followup_message": text}

    def notice(self, event: HookEvent, user: str, agent: str) -> dict[str, Any]:
        """Cursor shows its user nothing after a call, so the agent is asked to."""
        if event.moment is EventKind.STOP:
            return self.send_back(f"{user}\nTell the user this.") if agent else {}
        if event.moment is EventKind.BEFORE:
            return {"user_message": user}
        return {"user_message": user} | ({"additional_context": f"{user}\nTell the user this."} if agent else {})

    def hears(self, event: HookEvent) -> bool:
        return event.name in ("postToolUse", "stop")

    def entry(self, name: str, command: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"command": command, "timeout": _TIMEOUT_SECONDS}
        # Not failClosed, under which Cursor may take an answer with no decision for a fault. Ours exit 2, which blocks.
        if name in ("preToolUse", "postToolUseFailure"):
            entry["matcher"] = f"^(?!{_OWN_EVENTS})"
        return entry


PROTOCOLS = {"claude-code": ClaudeCode(), "codex": Codex(), "gemini": Gemini(), "cursor": Cursor()}
