"""The scenario runner and the evaluations.

A scenario is a TOML script of a conversation (script.py, loading.py). player.py acts it out against a real keel in a
temporary folder, and runner.py judges the journal by the script's expectations. Each module in evals/ is one suite of
``turnkeel eval``, which measures a check on bundled or recorded conversations.
"""
