"""Where a user stands on a call, as far as that shows in a message that is not understood whole.

Nothing here lets a call run. ``agreeing`` tells a hold that is likely to be needless from one that is not, and
``refusing`` a message that calls a call off from one that only passes the time. ``agreeing`` rests on
``asking``, which reads the agent's question, and on ``assenting`` and ``choosing``, which read the reply.
"""
