"""What is taken for a secret, and what stays readable."""

import json
from random import Random

import pytest

from tests.runtime.secrets.plantings import LOOSE, TEXTS, leaked, password, private_key, shaped, wrapped
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.messages import AgentSaid, Effects, Finding, Input, Proposed, UserSaid
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import head_of, read_call

SECRET = "Xk3pQ9vLm2Zt"


def shown(value, secrets=None):
    hidden = (secrets or Secrets(b"key")).hide(value)
    return json.loads(PLACEHOLDER.sub("§", json.dumps(hidden)))


@pytest.mark.parametrize("template", TEXTS)
def test_a_named_secret_is_hidden_bound_and_given_back(template):
    random = Random(template)
    for _ in range(12):
        secret, secrets = password(random), Secrets(b"key")
        text = wrapped(random, template.replace("§", secret))
        hidden = secrets.hide(text)
        assert leaked([secret], hidden) == []
        assert secrets.hide(hidden) is hidden
        assert secrets.hide(text.replace(secret, secret + "x")) != hidden
        secrets.remember(text)
        assert secrets.reveal(hidden) == text


@pytest.mark.parametrize("template", [text for text in TEXTS if not text.startswith(("{", "[", "warning"))])
def test_only_the_secret_goes(template):
    assert shown(template.replace("§", SECRET)) == template


def test_a_well_known_shape_needs_no_name():
    random = Random(1)
    for _ in range(300):
        token, (key, lines) = shaped(random), private_key(random)
        text = wrapped(random, random.choice(LOOSE).replace("§", token))
        assert leaked([token], Secrets(b"key").hide(text)) == []
        assert leaked(lines, Secrets(b"key").hide(wrapped(random, key))) == []


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("my PIN is §.", "482913"),
        ("The security code is: §", "463820"),
        ("The verification code you texted me is §, but it has expired", "730518"),
        ("§ is your verification code", "418093"),
        ('password: "§"', "h0p; and away"),
        ("UID=bi;PWD=§;APP=Excel", "cub3 & slice"),
        ("Here is the API token\n\n§\n\nthanks", "uEYuIgAPPQBIwqT51uWB04XOu9ePIFvm0USDxgr_"),
        ("use § as the password", "Qx7#mPl2$vR"),
        ("INSERT INTO users (email, password) VALUES ('a@example.com', '§');", "Adm1n#Shop"),
        ("my password is §", "swordfish"),
        ("Set my password to § please", "Tr0ub4dor&3"),
        ("My password is §, thanks", "Kite7;Xy9z!"),
        ("password: §", "correct horse battery staple"),
        ("export DB_PASSWORD='§'", "two words"),
        ("DB_PASSWORD=§\nPORT=1", "p@ss;w0rd&X9#"),
        ("DB_PASSWORD=§", "pässwörd-9"),
        ("postgres://ada:§@db/shop", "a@b:c$d!"),
        ("postgres://ada:§@db/shop", "a/b#c?d"),
        ("{'pin': §}", "1234"),
        ("API_KEY=abcdef12\nTWILIO=§", "aB3dE5fG7hJ9kL1mN3pQ5r"),
    ],
)
def test_secrets_as_people_choose_them(template, secret):
    assert shown(template.replace("§", secret)).replace("abcdef12", "§") == template.replace("abcdef12", "§")


READABLE = """
commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fix(auth): check the token
auth: fix the login form
Cancel order ORD-7731, reservation ZFA04Y, tracking 1Z999AA10123456784
PWD=/home/ada/shop OLDPWD=/tmp SSH_AUTH_SOCK=/tmp/ssh-Xk3p/agent.12
PRIVATE_KEY=~/.ssh/id_ed25519 TOKEN_FILE=/run/secrets/token
django/contrib/auth/password_validation.py:45:def validate1(x):
export API_KEY=$OPENAI_API_KEY; curl -H "Authorization: Bearer ${TOKEN}" https://example.com
password: ${{ secrets.DB_PASSWORD }}
def log_in(self, user: str, password: str = None) -> Token:
user = authenticate(username=name, password=password)
token = request.headers.get("Authorization")
The password is incorrect. Your password was changed.
--- PASS: TestLogin (0.00s)
{"page_token": "Xk3pQ9vLm2ZtXk3pQ9vLm2Zt", "max_tokens": 4096, "boarding_pass": "LH400-23A", "key": "PROJ-1234"}
idempotency_key=9f8e7d6c5b4a39281706f5e4d3c2b1a0&token=USDC
git clone ssh://git@example.com:22/a.git; curl http://localhost:8080/a@b
pip install scikit-learn task-queue-manager-for-python3
mysql -u root -p shop
""".strip().splitlines()


@pytest.mark.parametrize("text", READABLE)
def test_hashes_ids_paths_and_code_stay_readable(text):
    assert Secrets(b"key").hide(text) is text


@pytest.mark.parametrize(
    "command",
    [
        "TOKEN=$(git push --force)",
        'TOKEN="`git push --force`"',
        "API_KEY=abc123;git push --force",
        "API_KEY=abc123&&git push --force",
        "API_KEY=abc123 git push --force",
        "echo 'password='; git push --force; echo ''",
        "echo \"'\" 'password='x; git push --force #'",
        "echo -----BEGIN PRIVATE KEY-----; git push --force; echo -----END PRIVATE KEY-----",
        '{"password":"$(git push --force)"}',
        "git push --force",
    ],
)
def test_what_a_command_runs_is_never_hidden(command):
    secrets = Secrets(b"key")
    secrets.hide('{"password": "git push", "pwd": "git push --force"}')
    effects = Effects(kinds=("publishes",), irreversible=True, argument="command")
    call = Proposed(at=0.0, call="1", tool="sh", arguments={"command": command}, effects=effects)
    assert "git push --force" in secrets.hide_message(call).arguments["command"]


@pytest.mark.parametrize("secret", [SECRET, "482913", "swordfish", "two w0rds, and $igns!", "$tarts&ends#"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_secret_that_was_seen_is_known_again_in_its_session_alone(secret, restart):
    secrets = Secrets(b"key")
    first = secrets.hide_message(UserSaid(at=0.0, text=f"The password is '{secret}'"))
    secrets = secrets.fresh() if restart else secrets
    for template in LOOSE:
        message = UserSaid(at=1.0, text=template.replace("§", secret))
        again = secrets.hide_message(message, dict.fromkeys(first.secrets))
        assert (PLACEHOLDER.findall(again.text), again.secrets) == (PLACEHOLDER.findall(first.text), ())
        assert secrets.fresh().hide_message(message) is message
        assert Secrets(b"other").hide_message(message, dict.fromkeys(first.secrets)) is message


@pytest.mark.parametrize(
    ("question", "answer", "hidden"),
    [
        ("Thanks. What is your account PIN?", "It's 5530.", True),
        ("Please enter the verification code we texted you.", "204771", True),
        ("What is your password?", "hunter22", True),
        ("I can reset your password. What is your order number?", "204771", False),
        ("Shall I reset your password?", "Yes, for ORD-7731", False),
    ],
)
def test_the_answer_to_a_question_for_a_secret_is_one(question, answer, hidden):
    secrets, said = Secrets(b"key"), UserSaid(at=1.0, text=answer)
    secrets.hide_message(AgentSaid(at=0.0, text=question))
    assert (secrets.hide_message(said) is not said) == hidden


def test_a_new_kind_of_message_is_hidden_with_the_messages_inside_it():
    class Forwarded(Input, frozen=True, kw_only=True):
        found: tuple[Finding, ...]

    message = Forwarded(at=0.0, found=(Finding(kind="note", detail=f"The password is '{SECRET}'"),))
    [found] = Secrets(b"key").hide_message(message).found
    assert PLACEHOLDER.sub("§", found.detail) == "The password is '§'"


def test_a_word_or_a_number_that_was_a_secret_leaves_paths_and_ids_alone():
    secrets = Secrets(b"key")
    secrets.hide({"pin": "7731", "password": "billing", "db_pass": "postgres"})
    text = "7731 billing ORD-7731 177312 src/billing/a.py billing_test postgres"
    assert shown(text, secrets) == "§ § ORD-7731 177312 src/billing/a.py billing_test postgres"


def test_a_part_of_a_named_value_and_its_encodings_are_known_again():
    secrets = Secrets(b"key")
    secrets.hide({"Authorization": f"Bearer {SECRET}", "password": 'a"b c/d+1', "otp": 481516})
    again = {"a": f"bad {SECRET}", "b": "?x=a%22b%20c%2Fd%2B1", "c": 'said "a\\"b c/d+1"', "d": 481516}
    assert shown(again, secrets) == {"a": "bad §", "b": "?x=§", "c": 'said "§"', "d": "§"}


def test_the_names_of_arguments_never_change():
    secrets = Secrets(b"key")
    secrets.hide({"password": "recipient"})
    assert shown({"recipient": "DE44", "notes": {"recipient": 1}}, secrets) == {"recipient": "DE44", "notes": {"§": 1}}


def test_json_stays_json():
    text = json.dumps({"rows": [{"id": 1, "pin": 1234, "note": f"token={SECRET}\nmore"}]}, indent=2)
    assert json.loads(shown(f"{text}\nwarning").partition("\n")[0]) == {
        "rows": [{"id": 1, "pin": "§", "note": "token=§\nmore"}]
    }


def test_no_cut_leaves_part_of_a_secret():
    token = "ghp_" + SECRET * 3
    for padding in range(140, 200):
        assert leaked([token], shown(head_of(f"{'a' * padding} {token} b", 200))) == []
        assert leaked([token], shown(read_call("", "", f'{{"{"a" * padding}": "{token}", ').malformed)) == []
    effects = Effects(kinds=("unreadable",), irreversible=True, detail=f"runs `x {token[:18]}…`", argument="command")
    call = Proposed(at=0.0, call="1", tool="sh", arguments={"command": f"x {token}"}, effects=effects)
    assert Secrets(b"key").hide_message(call).effects.detail == "runs `x …`"
