"""The evaluations behind ``turnkeel eval``, one module for each.

``geometric``, ``path`` and ``environment_falsification`` check constructed cases against known values (``suite``).
``discrimination`` and ``grounding`` run a labelled ``corpus`` through the identity gate, or else the invented
``stories``. ``claims`` and ``clarify`` measure those checks on recorded conversations.
"""
