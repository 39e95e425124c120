"""From paths to JSON values."""
