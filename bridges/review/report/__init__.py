"""Audit reports.

Each conversation's steps become an ``Outline``, which ``summary`` adds to its totals and ``console`` prints. For the
HTML ``page`` they also become plain data (``view``, ``timeline``, ``notes``, ``plots``, ``marks``), which the scripts
in ``static`` draw. ``holds`` tells both which call an answer is about.
"""
