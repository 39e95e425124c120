"""Words, values and requests, for all who read prose."""
