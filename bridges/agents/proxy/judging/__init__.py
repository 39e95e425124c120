"""Hearing a request in its session, and judging the calls of its reply."""
