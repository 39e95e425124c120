"""The hash chain, its stores, and reading it back.

Each message that a session's checks hear is one record (``records``), appended to one chain for the whole store
(``chain``). A session in memory is a cache of its records (``sessions``). What reaches beyond a session, such as a
request or a limit's count, is a record of the chain too, and is found by an index on it (``shared``).

So the table ``journal`` alone grants authority. The others are compared with it whenever they are used. ``meta`` and
``sessions`` say where the chain and each session end, and nothing is appended where they disagree with it. A row of
``snapshots`` is read only if its digest is on record. ``verification`` makes the same comparisons for every row.
"""
