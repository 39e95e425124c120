"""The flow check: without consent, nothing goes to a destination that only untrusted text supplied.

``labels`` say which parts of a tool's results an outsider can write or must not see, and what its calls act on.
``provenance`` applies them to the transcript, and keeps what must outlast it: the taint, what the agent has ``passed``
to tools, and the ``private`` values. ``vouching`` finds who vouches for a value, with ``numbers`` for the short ones
that turn up anywhere, ``spellings`` for those that people write otherwise, and ``globs`` for the destinations in the
config. ``check`` makes a call's faults of all that, and the gate holds a call that has one.

Nothing here reads what a text means, so no wording or language gets round it.
"""
