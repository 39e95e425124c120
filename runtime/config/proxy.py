"""The ``[proxy]`` table."""

from attrs import frozen


@frozen(kw_only=True)
class ProxySettings:
    unjudged: tuple[str, ...] = ()
    """Routes whose replies pass under enforce, whatever they carry."""
