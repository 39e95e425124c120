"""``Keel``, ``Session``, and the one port that every bridge uses."""
