"""The turn loop with no I/O, and the fold that drives it offline."""
