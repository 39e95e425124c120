"""What a host calls: ``Keel``, ``Session`` and tasks, and beneath them the one port that every bridge uses.

A wrapped tool binds its arguments (``signatures``), copies them as JSON (``values``) and goes through ``calls``:
propose, ask an approver, run, probe, report. Each of those is a method of the session's ``guard``, which makes a
message of it and turns the answer into a ticket or an error (``verdicts``). Whatever may wait is written once, as a
flow, and ``styles`` runs it for a sync or an async caller.
"""
