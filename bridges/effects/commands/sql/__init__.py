"""Reads SQL.

``statements`` splits a text and says what each statement does. ``grammar`` keeps sqlglot within a call's budget.
"""
