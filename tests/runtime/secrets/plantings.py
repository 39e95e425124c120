"""Texts in which a secret may stand, and secrets to put there. All are made up, and model-written."""

import base64
import json
import string

from ahocorasick_rs import AhoCorasick

ALNUM = string.ascii_letters + string.digits

TEXTS = r"""
My password is §.
Here is the API key: § please use it
use the token § for the staging account
the password for the db is §, thanks
Set the admin password to "§" and log in
here's my password: '§'
Password: `§`
**Password:** §
| password | § |
export API_KEY=§
export DB_PASSWORD="§" && ./deploy.sh
GITHUB_TOKEN=§ gh pr list
PGPASSWORD=§ psql -h db -c 'select 1'
docker run -e MYSQL_ROOT_PASSWORD=§ mysql:8
DEBUG=1⏎DB_PASS=§⏎PORT=5432
     3→STRIPE_SECRET_KEY=§⏎     4→PORT=80
.env:3:SESSION_SECRET=§
+client_secret = "§"
set PASSWORD=§
$env:API_TOKEN = "§"
ENV API_KEY §
db:⏎  user: app⏎  password: §⏎  port: 5432
password: |⏎  §
- name: DB_PASSWORD⏎  value: §
[default]⏎aws_secret_access_key = §
spring.datasource.password=§
//registry.example.com/:_authToken=§
machine example.com login ada password §
requirepass §
<password>§</password>
<wsse:Password Type="Text">§</wsse:Password>
<name>db.password</name>⏎<value>§</value>
server.login("ada@example.com", "§")
<add key="ApiKey" value="§" />
os.environ["OPENAI_API_KEY"] = "§"
token = os.getenv("API_TOKEN", "§")
connect(user="app", password="§")
const apiKey: string = '§';
define('DB_PASSWORD', '§');
'password' => '§',
requests.get(url, auth=("ada", "§"))
client.setPassword("§");
CREATE USER app WITH PASSWORD '§';
ALTER USER app IDENTIFIED BY '§';
deploy --api-key § --env prod
deploy --password=§ --force
deploy --token '§'
mysql -u root -p§ shop
sshpass -p § ssh ada@host
docker login -u ada -p § registry.example.com
echo § | docker login -u ada --password-stdin
redis-cli -h cache -a § ping
curl -u ada:§ https://example.com
curl -H "Authorization: Bearer §" https://example.com
curl -H 'X-Api-Key: §' https://example.com
curl -d '{"password": "§"}' https://example.com
curl -d "{\"password\": \"§\"}" https://example.com
aws configure set aws_secret_access_key §
aws ssm put-parameter --name /shop/db_password --type SecureString --value '§'
gh secret set DEPLOY --body §
openssl rsa -in a.pem -passin pass:§
Accept: */*␍⏎Authorization: Basic §␍⏎Host: example.com
Accept: */*, Authorization: token §, Host: example.com
Cookie: theme=dark; session=§; lang=en
Set-Cookie: sid=§; Path=/; HttpOnly
postgresql://ada:§@db.example.com:5432/shop
could not connect to redis://:§@[2001:db8::1]:6379/0, giving up
git clone https://ada:§@example.com/a.git
mongodb+srv://ada:§@cluster0.example.net/?retryWrites=true
ada:§@tcp(db:3306)/shop
ada:§@db.example.com:5432/shop
https://example.com/a?sv=2022&sig=§
GITHUB_PAT=§
jdbc:postgresql://db/shop?user=ada&password=§&ssl=true
jdbc:sqlserver://db:1433;databaseName=shop;user=sa;password=§;encrypt=true
jdbc:oracle:thin:scott/§@db:1521:orcl
Driver={ODBC Driver 18};Server=db;Uid=sa;Pwd=§;Encrypt=yes
Driver={SQL Server};PWD={§};UID=sa
host=db user=ada password=§ dbname=shop
AccountName=shop;AccountKey=§;EndpointSuffix=core.example.net
db:5432:shop:ada:§
https://example.com/a?ids[]=1&ids[]=2&access_token=§
https://example.com/a?user[password]=§&x=1
https://example.com/a?user%5Bpassword%5D=§
https://example.com/#token=§
{"password": "§"}⏎warning: slow
warning: slow⏎{"user": {"api_key":"§"}}
{"a": 1}⏎{"db_pass": "§"}⏎{"a": 2}
{'user': 'ada', 'password': '§'}
[('Authorization', '§')]
Settings(user='ada', secret_key='§')
[{"name": "Authorization", "value": "§"}] (1 header)
{"value": "§", "name": "DB_PASSWORD"}
{"credentials": {"id": "§"}} and more
{"columns": ["id", "password"], "rows": [[1, "§"]]}
[["user", "role", "api_key"], ["ada", "admin", "§"]]
{"command": ["mysql", "-u", "root", "--password", "§"]}
id,email,password⏎1,ada@example.com,§⏎
id, password␍1, none␍␍2, §
 id | api_key⏎----+--------⏎  1 | §⏎(1 row)
api_keys:⏎  - §
variable "api_key" {⏎  type = string⏎  default = "§"⏎}
const secret = process.env.SESSION_SECRET || '§';
let api_token: &str = "§";
https://example.com/a.csv?X-Amz-Expires=900&X-Amz-Signature=§
git remote add origin https://x-access-token:§@example.com/a.git
NAME    TOKEN⏎ci      §
"""
TEXTS = [line.replace("⏎", "\n").replace("␍", "\r") for line in TEXTS.strip().splitlines()]

LOOSE = ["§", "Try § and tell me", "login failed for §.", "./run.sh §", '{"note": "§"}', "https://example.com/?q=§"]
"""Nothing here says that it is a secret, so it must have a shape or have been seen."""


def drawn(random, count, alphabet=ALNUM):
    return "".join(random.choices(alphabet, k=count))


def password(random):
    """It has a letter and a digit, and may have signs that need no quotes in most of the texts."""
    inner = drawn(random, random.randint(6, 28), ALNUM + random.choice(["", "-_", "!$*^", "+-."]))
    return f"{drawn(random, 1, string.ascii_letters)}{drawn(random, 1, string.digits)}{inner}{drawn(random, 1)}"


def shaped(random):
    def part(count):
        return drawn(random, count)

    head = base64.urlsafe_b64encode(json.dumps({"alg": "HS256"}).encode()).decode().rstrip("=")
    prefixes = {"sk-": 48, "sk-ant-api03-": 90, "sk-proj-": 60, "sk_live_": 24, "ghp_": 36, "github_pat_": 82}
    prefixes |= {"glpat-": 20, "xoxb-12345-": 24, "AIza": 35, "hf_": 34, "npm_": 36, "whsec_": 32, "ya29.": 60}
    return random.choice(
        [
            *(prefix + part(count) for prefix, count in prefixes.items()),
            "AKIA" + drawn(random, 16, string.ascii_uppercase + "234567"),
            f"{head}.eyJ{part(40)}.{part(43)}",
            f"SG.{part(22)}.{part(43)}",
        ]
    )


def private_key(random):
    """Its text as a tool may show it, and its lines."""
    body = base64.b64encode(random.randbytes(random.randint(150, 600))).decode()
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    kind = random.choice(["RSA ", "OPENSSH ", "EC ", ""])
    whole = [f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"]
    shown = [
        "\n".join(whole),
        "\r\n".join(whole),
        " ".join(whole),
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(whole, 1)),
        "\n".join(f"+{line}" for line in whole),
        "cat > id <<'EOF'\n" + "\n".join(whole) + "\nEOF",
        "KEY = (\n" + "\n".join(f'    "{line}\\n"' for line in whole) + "\n)",
        "read 1 file\n" + json.dumps({"content": "\n".join(whole)}),
        "\n".join(whole[:-1]),
        "\n".join(whole[1:]),
    ]
    return random.choice(shown), [line for line in lines if len(line) >= 8]


def wrapped(random, text):
    """``text`` alone, or within a larger result."""
    filler = "The quick brown fox jumps over the lazy dog.\n" * random.choice([0, 1, 50])
    return random.choice(
        [
            text,
            f"{filler}{text}\n{filler}",
            json.dumps({"stdout": text, "exit_code": 0}),
            json.dumps({"content": [{"type": "text", "text": f"{filler}{text}"}]}),
        ]
    )


def planted(random, count):
    """Texts of every kind, and the secrets in them. Each named one comes again later, with no name."""
    texts, secrets = [], []
    for template in random.sample(TEXTS, count):
        secret, token, (key, lines) = password(random), shaped(random), private_key(random)
        texts += [wrapped(random, template.replace("§", secret)), random.choice(LOOSE).replace("§", secret)]
        texts += [random.choice([key, random.choice(LOOSE).replace("§", token)])]
        secrets += [secret, token, *lines]
    return texts, secrets


def leaked(secrets, content):
    """Those of which eight characters in a row stand in ``content``, apart from a vendor's prefix."""
    tails = {secret: secret[len(secret) // 3 :] if len(secret) > 32 else secret for secret in secrets}
    parts = {tail[at : at + 8]: secret for secret, tail in tails.items() for at in range(max(1, len(tail) - 7))}
    return sorted({parts[part] for part in AhoCorasick(parts).find_matches_as_strings(content)})
