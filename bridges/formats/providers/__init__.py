"""Providers' and frameworks' messages and streams, parsed once for the readers, the proxies and the adapters.

``bodies`` finds the messages in a request or a response, ``messages`` and ``blocks`` turn each into ``Item``s, and
``tools`` reads the definitions. ``objects`` takes the SDKs' own objects, and ``events`` and ``streams`` put a streamed
reply together. All go through ``fields``, so an error names the path to the value that is at fault.
"""
