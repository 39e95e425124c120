"""The operator's rules and limits.

``matching`` finds the rules, and the session's grants, whose tools and condition fit a call. A condition is CEL
(``expressions``), rewritten to have one kind of number (``rewriting``, ``numbers``). A core sees no secret, so where
one would change a condition's outcome, ``real`` works that out beforehand. The store does a limit's counting and stamps
it on the call, and ``limits`` only compares.
"""
