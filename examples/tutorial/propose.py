"""Stands in for Claude Code: tells the hook of a shell command, and prints the answer.

With --run, a command that the hook lets pass is really run, and the hook is told of its result.
"""

import json
import os
import subprocess
import sys

command = sys.argv[-1]


def tell(name: str) -> dict[str, str]:
    event = {"hook_event_name": name, "session_id": "tutorial", "cwd": os.getcwd(), "tool_name": "Bash"}
    text = json.dumps(event | {"tool_input": {"command": command}})
    done = subprocess.run(
        ["turnkeel", "hook", "claude-code"], input=text, stdout=subprocess.PIPE, text=True, check=True
    )
    answer = json.loads(done.stdout or "{}")
    if "systemMessage" in answer:
        print(answer["systemMessage"])
    return dict(answer.get("hookSpecificOutput", {}))


decision = tell("PreToolUse")
if "permissionDecision" in decision:
    print(f"{decision['permissionDecision']}: {decision['permissionDecisionReason']}")
elif "--run" in sys.argv[1:-1]:
    subprocess.run(command, shell=True)
    tell("PostToolUse")
else:
    print("no objection")
