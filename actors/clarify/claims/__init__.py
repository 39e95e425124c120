"""The verify step with no probe: what a reply says was done, against what the record shows."""
