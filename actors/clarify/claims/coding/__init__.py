"""Claims about code: that a check passes, and that a change was pushed or deployed.

work.py takes in each call as it returns, and keeps only what a later claim needs. It has changes.py say what the call
did to files, runners.py which checks it ran and on which tests, and outputs.py what came of them. failures.py follows
each test that failed until a run passes it, and weakening.py tells whether an edit took the test out of the way.
delivery.py notes whether anything left the machine. verdicts.py holds a claim against all that. The names and wordings
of tools are in words.toml, which patterns.py compiles.
"""
