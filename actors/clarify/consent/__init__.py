"""Whether what the user said is their word for a call."""
