"""What reaches beyond one session: requests, grants, beliefs, the backstop's draws and the limits' counts.

None of them has a table. Each is a key, and its value is the latest record under that key in the chain, which an
index on the journal finds in one look-up (``keyed``). To change a value is to append a record, in the same transaction
as the session's record that changed it. A key begins with its owner's digest, so that all of an owner's can be erased.
"""
