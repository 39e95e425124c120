"""Keeps a copy of the workspace round each call, so that what the call did is seen and can be taken back.

The store (``database``) knows the last seen ``state`` of every file, and ``copies`` has the contents. A checkpoint is
one pass of the scanner (``scanning``) over what ``coverage`` takes in, and over each repository's refs, index and stash
(``repositories``). Each difference that it finds is appended to one log of changes. So a checkpoint costs nothing to
keep, and is only a place in that log.

A call takes one before it runs and one after, and claims the changes in between (``history``). ``authorship`` then
says which contents are the session's own, and what it took of the user's unsaved work. ``workspace`` puts those steps
together under one lock, and answers the command reader's questions. ``keeper`` is what a ``Guard`` calls: it bounds the
wait, and turns the outcome into a message for the journal and the bench.

``undo`` walks the log backwards, and ``pruning`` keeps the store within its age and its size.
This module holds no code, so that a keel without checkpoints loads none.
"""
