"""The real hosts, each with the hook installed in a home of its own, at work in a scratch repository."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.bridges.agents.hooks.hosting import environment, steps, turnkeel_command
from tests.bridges.effects.commands.inspecting import make_repository
from turnkeel.runtime.journal.opening import open_store


class RealHost:
    name = program = ""

    def __init__(self, folder, config):
        """Only a copy that was installed for the tests is run, and never the developer's own."""
        prefix, node = os.environ.get("TURNKEEL_HOSTS"), shutil.which("node")
        if not prefix or not node:
            pytest.skip("set TURNKEEL_HOSTS to the prefix under which npm installed the hosts that .ci/run names")
        self.command = [node, str(Path(prefix, "node_modules", self.program))]
        self.home, self.project = folder / "home", make_repository(folder / "project")
        self.home.mkdir()
        path = f"{os.path.dirname(node)}:{os.defpath}"
        self.environment = environment(self.home) | {"TMPDIR": str(folder), "SHELL": "/bin/bash", "PATH": path}
        self.config = self.home / "turnkeel.toml"
        self.config.write_text(config)

    def turnkeel(self, *arguments):
        command = turnkeel_command(*arguments, "--config", self.config)
        return subprocess.run(command, cwd=self.project, env=self.environment, capture_output=True, text=True)

    def install(self, model):
        self.point_at(model.url)
        done = self.turnkeel("hook", "install", self.name)
        assert done.returncode == 0 and "A test event gets through." in done.stdout, done

    def run(self, *arguments, wrapper=()):
        done = subprocess.run(
            ["timeout", "240", *wrapper, *self.command, *arguments],
            cwd=self.project,
            env=self.environment,
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout + done.stderr

    def steps(self):
        self.turnkeel("hook", "stop")
        with open_store(store := self.home / "turnkeel.db") as opened:
            sessions = opened.sessions()
        return [step for session in sessions for step in steps(store, session)]


class ClaudeCode(RealHost):
    name, program = "claude-code", "@anthropic-ai/claude-code/cli-wrapper.cjs"

    def point_at(self, url):
        quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER"
        self.environment |= dict.fromkeys(quiet.split(), "1")
        self.environment |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "placeholder"}

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self, prompt):
        return [("Agent", {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"})]

    def report(self):
        return "Done."

    def alone(self, prompt):
        """The host itself is told to allow every command, so whatever is stopped is turnkeel's doing."""
        return self.run("-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash", "Agent", "Skill")

    def bypassing(self, prompt):
        """That mode refuses to run as root, so root becomes an ordinary user in a namespace of its own."""
        ordinary = () if os.geteuid() else ("unshare", "--user", "--map-user=4711", "--map-group=4711")
        try:
            return self.run("-p", prompt, "--permission-mode", "bypassPermissions", wrapper=ordinary)
        finally:
            stop = turnkeel_command("hook", "stop", "--config", self.config)
            subprocess.run([*ordinary, *stop], env=self.environment, capture_output=True, check=True)

    def attended(self, prompt, answers):
        """The host's questions, each of which was answered by its command."""
        options = "-p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio"
        command = ["timeout", "240", *self.command, *options.split(), "--permission-mode", "default"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*command, "--allowedTools", "Bash"], cwd=self.project, env=self.environment, **pipes
        ) as host:
            asked = list(_converse(host, prompt, answers))
            host.communicate()
        return asked


def _converse(process, prompt, answers):
    def send(message):
        print(json.dumps(message), file=process.stdin, flush=True)

    send({"type": "user", "message": {"role": "user", "content": prompt}})
    for message in map(json.loads, process.stdout):
        if message["type"] == "result":
            return
        if message["type"] == "control_request":
            yield (request := message["request"])
            yes, no = {"behavior": "allow", "updatedInput": request["input"]}, {"behavior": "deny", "message": "No."}
            answer = yes if answers[request["input"]["command"]] else no
            response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
            send({"type": "control_response", "response": response})
    raise AssertionError("Claude Code ended without a result")


class Codex(RealHost):
    name, program = "codex", "@openai/codex/bin/codex.js"

    def point_at(self, url):
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(
            'model_provider = "local"\ncheck_for_update_on_startup = false\n'
            f'[model_providers.local]\nname = "local"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
            "[analytics]\nenabled = false\n[feedback]\nenabled = false\n[features]\nplugins = false\napps = false\n"
        )

    def shell(self, command, **more):
        return "exec_command", {"cmd": command, **more}

    def delegate(self, prompt):
        spawn = "collaboration.spawn_agent", {"message": prompt, "task_name": "help", "fork_turns": "none"}
        return [spawn, ("collaboration.wait_agent", {"timeout_ms": 120_000})]

    def report(self):
        return "Done."

    def alone(self, prompt):
        """The hook is the test's own, so it needs no review. Codex's sandbox would stop what turnkeel is to stop."""
        return self.run("exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", prompt)


class Gemini(RealHost):
    name, program = "gemini", "@google/gemini-cli/bundle/gemini.js"

    def point_at(self, url):
        folder = self.home / "elsewhere" / ".gemini"
        folder.mkdir(parents=True)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (folder / "settings.json").write_text(f"// Mine\n{json.dumps(settings, indent=2)}")
        (folder / "trustedFolders.json").write_text(json.dumps({str(self.project): "TRUST_FOLDER"}))
        self.environment |= {"GEMINI_API_KEY": "placeholder", "GOOGLE_GEMINI_BASE_URL": url}
        self.environment |= {"GEMINI_CLI_HOME": str(folder.parent)}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self, prompt):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def report(self):
        return "complete_task", {"result": {"response": "Done."}}

    def alone(self, prompt):
        return self.run("--yolo", "-m", "gemini-2.5-flash", "-p", prompt)
