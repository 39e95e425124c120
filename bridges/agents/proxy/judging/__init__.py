"""Hearing a request in its session, and judging the calls of its reply.

``callers`` and ``sessions`` find whose request it is, and tell the session the messages that are new. ``observing`` and
``enforcing`` each serve one mode. Under enforce, ``verdicts`` judges a reply's calls, and answers by itself with those
that a person has since approved. ``forwarding`` changes what the provider is sent where its history must match that.
"""
