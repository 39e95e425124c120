"""What every format is built from, and what is done to every conversation whatever its format."""
