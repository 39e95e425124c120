"""Runs the cores: live, over recorded conversations, and again from the journal.

A host's call comes in through ``api``. ``live`` gets it to its session on the right thread, ``secrets`` hides what must
not be stored, ``turn`` takes it round the checks, and ``journal`` appends it with all that came of it. ``config`` reads
the settings that they share. Only ``live`` has an event loop, so audit and replay use the rest without it.
"""
