"""Logs of requests and responses.

``exchanges`` reads one request with its reply, and ``single_messages`` a table with a message in each row. A request
resends its history, so ``threads`` joins those that continue one another, and keeps each message once.
"""
