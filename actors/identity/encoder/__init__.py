"""Turns the evidence of a turn into a versor."""

ENCODER_ID = "default-5"
"""Certificates are bound to this, so it changes whenever a word, a signal, a weight or an angle does."""
