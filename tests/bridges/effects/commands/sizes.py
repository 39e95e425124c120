"""Calls that would take long to read, and ordinary ones that are only large. None is ever run."""

from tests.bridges.effects.commands.inspecting import Agent

ARGUMENTS = {"Bash": "command", "query": "statement", "apply_patch": "input", "run_ipython": "code"}
BIG = "a=xxxxxxxxxxxxxxx;" + "a=$a$a;" * 12


def numbered(part, count):
    return "".join(part.replace("#", str(number)) for number in range(count))


def joins(count):
    return "SELECT 1 FROM t" + numbered(" JOIN t#", count)


def looped(command):
    return "for i in 1 2 3 4 5 6 7 8 9; do " * 3 + command + "\ndone" * 3


def effects_of(tool, text, agent=None):
    return (agent or Agent()).call(tool, **{ARGUMENTS[tool]: text})


COSTLY = {
    "joins": ("query", joins(40)),
    "DATE": ("query", "SELECT " + "DATE(" * 40 + "1" + ")" * 40),
    "ARRAY": ("query", "SELECT " + "ARRAY[" * 40 + "1" + "]" * 40),
    "STRUCT, left open": ("query", "SELECT " + "STRUCT(" * 30),
    "a product of pivots": ("query", "SELECT * FROM t PIVOT(SUM(a) FOR " + "x IN (1, 2) " * 40 + ")"),
    "copied trees": ("query", "SELECT " + "ZEROIFNULL(" * 30 + "1" + ")" * 30 + " FROM"),
    "a deep stack": ("query", "SELECT " + "NOT " * 30_000 + "1"),
    "joins after padding": ("query", joins(40).replace("1", "a, " * 3000 + "1", 1)),
    "many small joins": ("Bash", f"psql -c '{joins(8)}';" * 500),
    "joins in shells": ("Bash", f'bash -c "sh -c \'psql -c \\"{joins(8)}\\"\'";' * 500),
    "a growing variable": ("Bash", "P=$P:/opt/x\n" * 6000),
    "a large variable in a document": ("Bash", BIG + "cat <<E\n" + "$a" * 50_000 + "\nE"),
    "a large variable, evaluated": ("Bash", BIG + "eval : $a;" * 5000),
    "many variables": ("Bash", numbered("v#=1 && ", 5000) + ":"),
    "many branches": ("Bash", "case a in " + numbered("a#) b#=1;; ", 5000) + "esac"),
    "wide braces": ("Bash", "echo {" + "a," * 30_000 + "}" + "x" * 60_000),
    "recovery from errors": ("Bash", "[[ a == " + "é[[ " * 3000 + " ]]"),
    "a deeper and deeper folder": ("Bash", "cd a/a/a/a/a/a/a/a; touch x;" * 4000),
    "links to links": ("Bash", numbered("ln -s a# b#;", 7000)),
    "brackets in a glob": ("Bash", "rm " + numbered(f"/tmp/#{'[' * 4000} ", 30)),
    "ranges in globs": ("Bash", "rm " + numbered("/tmp/[a-\uffff]# ", 7000)),
    "roots times names": ("Bash", "find " + "a " * 8000 + "-name a" + " -o -name b" * 8000),
    "marks times items": ("Bash", f"echo {'a' * 40_000} | xargs -I{{}} echo {'{}' * 40_000}"),
    "methods times addresses": ("Bash", "curl " + "-X POST " * 8000 + "u " * 8000),
    "options times paths": ("Bash", "cp " + "-a " * 8000 + "a " * 8000 + "b/"),
    "a script in a loop": ("Bash", looped("node -e '" + "exec(1);" * 10_000 + "'")),
    "a long f-string": ("run_ipython", "f'" + "{a}" * 40_000 + "'"),
    "a long string, joined": ("run_ipython", f"a = '{'x' * 60_000}'\nopen(os.path.join({'a,' * 20_000}))"),
    "a patch of moves": ("apply_patch", numbered("*** Update File: a#\n*** Move to: b#\n", 50_000)),
}

LARGE = {
    "2,000 rows": ("query", "INSERT INTO t VALUES " + numbered("(#, 'Name #', 'u#@example.com', 1.5), ", 2000) + "(1)"),
    "20 joins": ("query", "SELECT 1 FROM t" + numbered(" JOIN t# ON t#.a = t.a", 20)),
    "8 bare joins": ("query", joins(8)),
    "10,000 ids": ("query", "SELECT * FROM t WHERE a IN (" + numbered("#, ", 10_000) + "1)"),
    "2,000 rows of values": ("query", "SELECT * FROM (VALUES " + numbered("(#, 'a'), ", 2000) + "(1, 'a')) t"),
    "300 sums": ("query", "SELECT " + numbered("SUM(CASE WHEN a = # THEN b END) AS c#, ", 300) + "1 FROM t"),
    "a long literal": ("query", "SELECT INTERVAL '" + " " * 100_000 + "'"),
    "patterns": ("query", "SELECT " + numbered("REGEXP_EXTRACT(a, '(?i)#[!-\uffff]'), ", 100) + "b FROM `a-b.c`"),
    "200 queries": ("Bash", numbered("psql -c 'SELECT COUNT(*) FROM t#';", 200)),
    "a long document": ("Bash", "cat > a.txt <<E\n" + numbered("line # of $HOME, with text\n", 4000) + "E"),
    "a long script": ("Bash", "python - <<'E'\n" + numbered("print(f'{a#}', b + #)\n", 1500) + "E"),
    "3,000 files": ("Bash", "touch " + numbered("src/f#.py ", 3000)),
    "a long name": ("Bash", "1" * 100_000 + "x"),
    "a patch of 2,000 files": ("apply_patch", numbered("*** Add File: src/f#.py\n" + "+a line\n" * 40, 2000)),
}
