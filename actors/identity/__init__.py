"""The identity gate: did a turn stray from the user's task? It is a monitor, and enforces only with a certificate.

``encoder`` turns the evidence about a turn into a versor, a rotation that grows with the suspicion. ``admission``
measures how far that moves the frame which the config declares (``pack``), and compares it with the thresholds
(``policy``). ``gate`` is the core that does so for each call and reply, and tells the ledger. A ``certificate`` holds
thresholds that were calibrated on benign sessions (``conformal``), and a ``profile`` of what they usually did.

The journal has only each turn's digest. ``records`` gives the full records that it binds, on demand. ``residual`` is
the protocol by which the gate (``ports``), or a check with another geometry (``precision``), comes to an action.
"""
