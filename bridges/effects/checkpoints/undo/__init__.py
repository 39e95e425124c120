"""Shows and takes back what checkpointed calls changed.

``choosing`` finds the calls that a person means. ``planning`` walks each thing's changes backwards from what is there
now, and stops where somebody else has changed it. ``restoring`` writes the files and ``git_restoring`` git's state.
The undo is logged as a call of its own before anything is written, so it survives a kill and can itself be undone.
``diffs`` and ``accounts`` put changes and outcomes into words.
"""
