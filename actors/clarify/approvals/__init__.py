"""The life of a request for a person's answer."""
