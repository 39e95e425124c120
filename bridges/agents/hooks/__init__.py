"""Guards a coding agent through its own hooks.

The host starts ``client`` for each event. That imports next to nothing: it passes the event over a Unix socket to the
``resident`` process, which it starts at need, and blocks the call under enforce if no answer comes. In the resident,
``service`` turns the event into its session's messages, and ``hosts`` knows each host's form of events and answers.
``installing`` and ``checking`` put the hook into a host's settings and see that it works there.
This module holds no code, since every event imports it.
"""
