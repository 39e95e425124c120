"""Providers' and frameworks' messages and streams, parsed once for the readers, the proxies and the adapters."""
