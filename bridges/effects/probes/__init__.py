"""Probes that read the world independently of a tool's reply.

Before the tool runs, a probe's ``expect`` turns the call's arguments into the named values that must hold afterwards.
Its ``observe`` then reads those from a folder, a database or a server, and the bench compares the two. A probe that
cannot look raises ``ProbeError``, which counts as missing evidence and never as success.
"""
