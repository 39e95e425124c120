"""Stands in for Claude Code: tells the hook of a shell command, and prints the answer. The command is never run."""

import json
import os
import subprocess
import sys

event = {
    "hook_event_name": "PreToolUse",
    "session_id": "tutorial",
    "cwd": os.getcwd(),
    "tool_name": "Bash",
    "tool_input": {"command": sys.argv[1]},
}
hook = ["turnkeel", "hook", "claude-code"]
if answer := subprocess.run(hook, input=json.dumps(event), stdout=subprocess.PIPE, text=True, check=True).stdout:
    decision = json.loads(answer)["hookSpecificOutput"]
    print(f"{decision['permissionDecision']}: {decision['permissionDecisionReason']}")
else:
    print("no objection")
