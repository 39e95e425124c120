"""From paths to JSON values.

``listing`` walks folders, and ``grouping`` says which files are read as one. ``archives`` and ``text`` undo compression
and encoding, and ``documents`` cuts the text into values, going on after one that is broken.
"""
