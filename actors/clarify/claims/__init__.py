"""The verify step with no probe: what a reply says was done, against what the transcript shows.

record.py notes which calls could change something, and what came of each. When the agent replies, spotting.py picks the
sentences that may report work, and reading.py turns them into claims. judging.py ties each claim to calls by verb, by
object and by value (values.py), and coding/ does so for "the tests pass" and "it is deployed". A claim is reported only
where the record contradicts it, so every match here is lenient.
"""
