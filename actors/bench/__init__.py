"""The falsification bench: did a call leave the evidence that its tool declared?

Around a call, a probe outside the cores reads the world. What was expected and what was observed each become a frame
of evidence (``frames``), which ``trial`` keeps small enough to journal. ``core`` compares the two exactly. Its verdict
is binary, comes after the call, and never becomes a belief.
"""
