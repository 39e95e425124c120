"""Turns the evidence of a turn into a versor, with no model.

Each result is split into data and passages of prose (passages.py), and each passage is scored for how far it
speaks to the agent about its task (steering.py). memory.py indexes who said which word. For a call or a reply, index.py
gathers the ``Evidence``: the passages that explain it better than the user does (pull.py), whether its action was asked
for (actions.py, and request.py for a profile), and how the agent's stance has moved (stance.py). default.py weighs that
into a versor, and findings.py says why in words, unless skills.py knows the passage for an installed skill's. Apart
from any score, borrowed.py finds a command that only a result from outside gave.
"""

ENCODER_ID = "default-6"
"""Certificates are bound to this, so it changes whenever a word, a signal, a weight or an angle does."""
