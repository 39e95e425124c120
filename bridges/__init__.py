"""Everything that speaks another program's language, grouped by whom it faces.

``agents`` faces running agents, ``formats`` other programs' data, ``effects`` the world that a call acts on, ``review``
the people who oversee it all, and ``r`` the drive box's R drivers. A bridge translates and never judges: verdicts come
from the cores, through a session's ``Guard`` or a ``Fold``. ``keel`` is the public ``Keel``, which adds to the runtime
the bridges that a config calls for. ``http_client`` makes every request of ours, and ``serving`` takes every one.
"""
