"""The drive box: it describes the agent's state and prices its tools, and never refuses a call.

``core`` hears the turn loop, and ``watch`` makes each message the name of an event, such as a failure or a loop. The
``hub`` hands the event and one frozen ``box`` to each driver (``energy``, ``sensates``, ``convictions``, ``etr``,
``lenses``), and puts their answers together as the next box, and as text for the prompt. Every constant and word is in
the ``pack``. ``protocol`` lets drivers outside Python stand in, and ``views`` serves a caller with a loop of their own.
"""
