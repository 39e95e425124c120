"""Keeps secrets away from the checks, and so out of the journal and of all that is made from it.

Every input passes ``hiding.Secrets`` on its way to the checks, after a command's effects were worked out. A secret's
place is taken by a keyed digest, so that an approval stays bound to it.

``finding`` says where the secrets in one text stand, with no memory: by a telling name (``names``) that is given
a value (``named``, ``values``) or heads a column (``tables``), or by a well-known shape (``shapes``). ``seen`` is what
one session has found so far, which is then known with no name beside it. ``data`` walks text and JSON with both.
"""
