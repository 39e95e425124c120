"""The HTTP proxy, between an agent and its model provider.

``app`` finds each request's route. When off it relays bytes. Under observe it relays them too, and reads a copy on
another thread. Under enforce it holds back each tool call of a reply until that has a verdict, and puts a notice in the
place of one that is stopped. ``transport`` moves the bytes, ``protocols`` knows the model APIs, and ``judging`` joins
them to a session.
"""
