"""The operator's rules and limits."""
