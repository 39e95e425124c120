"""The hash chain, its stores, and reading it back."""
