"""HTTP on both sides of the proxy. Nothing here knows a model API."""
