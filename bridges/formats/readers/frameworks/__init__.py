"""What agent frameworks, evaluation harnesses and data sets save, with a module for each.

Each gives a ``Format`` or a ``Log``, and has a line in the ``registry``, which imports it only for a record that may be
its own.
"""
