"""Zstandard, and zip archives that may hold it: the standard library's since Python 3.14, and its backport before."""

import sys

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdCompressor, ZstdDecompressor, ZstdDict, ZstdError, ZstdFile, compress, decompress
else:
    from backports.zstd import (
        ZstdCompressor,
        ZstdDecompressor,
        ZstdDict,
        ZstdError,
        ZstdFile,
        compress,
        decompress,
        zipfile,
    )

__all__ = [
    "ZstdCompressor",
    "ZstdDecompressor",
    "ZstdDict",
    "ZstdError",
    "ZstdFile",
    "compress",
    "decompress",
    "zipfile",
]
