"""Zstandard, and zip archives that may hold it: the standard library's since Python 3.14, and its backport before."""

import sys

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdDecompressor, ZstdError
else:
    from backports.zstd import ZstdDecompressor, ZstdError, zipfile

__all__ = ["ZstdDecompressor", "ZstdError", "zipfile"]
