"""Whether the user consented to a call. What is not understood is no consent, so the call is held.

dialogue.py is the way in. It describes the call as a ``Target``, and tries two readings of the user's last message. The
message may state the call (request.py): with the call's values cut out (mentions.py), the grammar must account for
every word that is left. Or it may agree to the call (agreement.py): the agent asked about this action (question.py),
the reply is a yes with nothing unknown beside it (reply.py), and each value was shown (shown/), in so many words
(writing.py) or through a tool's record (records.py), and in its place (pairing/). Before either, it looks for a bare
yes to our own question (confirmation.py). After both, stance/ says whether the user may have agreed all the same. The
grammar and its lists are in the two TOML files.
"""
