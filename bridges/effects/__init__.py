"""What a call does to the world. ``commands`` works that out beforehand, and ``probes`` looks afterwards.

Both may read a disk or a server, which no core may. Their results reach the cores in messages, and so are journaled.
"""
