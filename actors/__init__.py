"""The five actors, as pure cores: ``step(state, message) -> (state, events)``, with no I/O, clock or randomness.

``identity`` measures whether a turn was pulled away from the user's task, and ``ledger`` whether small steps have added
up. ``bench`` compares a tool's declared effect with what a probe saw. ``clarify`` holds the commit gate, which decides
whether an irreversible call may run, and the check of the agent's claims. ``drive`` prices tools and notices loops.

They share the ``messages``, the session's ``transcript`` and the ways of reading ``text``. ``registry`` lists the
checks in the order in which they hear a message, ``core`` says what each must provide, and ``handoff`` fuses their
rulings.
"""
