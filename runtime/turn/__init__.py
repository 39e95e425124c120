"""The turn loop, with no I/O: one message in, and a ``Step`` with all that came of it out.

The ``plan`` splits the checks in two. The leading ones decide whether a call runs, and hear it at once. The trailing
ones cannot stop it, and hear many steps together later. ``loop`` says who hears what, in which order, and fuses the
rulings. A ``fold`` holds one session's states and steps their cores. Since no check hears a later one, the records are
the same whatever the size of a batch, live or in replay.

``conversation`` is the form into which every provider's messages are read, and ``history`` turns one into inputs,
leaving out what the session has already seen.
"""
