"""Turns the evidence of a turn into a versor."""

ENCODER_ID = "default-4"
"""Certificates are bound to this, so it changes whenever a signal, a weight or an angle does."""
PREVIOUS_ID = "default-3"
"""The encoder from before profiles. A certificate that was made with it goes on using it."""
