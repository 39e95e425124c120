"""What a tool's result says of its call."""


def reads_as_failure(text: str) -> bool:
    """Whether ``text`` plainly says that the call failed, though nothing was raised."""
    return text[:5].lower() == "error"
