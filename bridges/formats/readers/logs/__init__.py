"""Logs of requests and responses, and the joining of requests that resend their history."""
