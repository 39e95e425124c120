"""How every check reads text. Nothing here keeps state.

tokens.py cuts a text into words, and literals.py reads the numbers, days and codes among them. values.py is the one
matcher, which says whether a value stands whole in a ``Passage``; a check that grants nothing may ask it to be lenient.
structure.py parses a result, prose.py finds its free text, and results.py says whether it tells of a failure.
actions.toml is the one table of verbs, from which actions.py and names.py tell what a tool does. hosts.py parts what a
person typed from what their host added. phrases.py and rules.py run a grammar over the words.
"""
