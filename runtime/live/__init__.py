"""The trio shell that drives the turn loop for live traffic."""
