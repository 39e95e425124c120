"""Guards a coding agent through its own hooks. This module stays empty, since every hook call imports it."""
