"""What every format is built from, and what is done to every conversation whatever its format.

A format is a ``Format``, whose records stand alone, or a ``Log``, whose entries add up. ``written`` finds calls that a
model wrote as text, and ``unread`` reports whatever looks like a call and was not read as one.
"""
