"""Requests for a person's answer.

A held call opens a request, which is bound to its tool and its very arguments. ``lifecycle`` is the one table of the
stages that it can go through, and ``requests`` moves a session's requests by that table. An approval is spent by one
run. A rejection outlasts its request, in ``refusals``, so that nobody is asked the same thing twice.
``grants`` holds what people have allowed for the rest of the session.
"""
