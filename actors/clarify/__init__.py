"""The clarify-execute-verify loop and its commit gate: may this call run, and on whose authority?

``core`` hears the session and keeps its ``state``. For each call, ``tools`` says whether it is irreversible, ``policy``
applies the operator's ``rules``, ``consent`` reads the conversation, and ``approvals`` has people's answers. From those
``gate`` derives one verdict, afresh each time, within the ``context`` that must hold whoever has agreed. ``calls`` then
holds the call or spends what it uses, and ``events`` words the verdict for the journal and for people.

``loop`` asks for a task's missing values, and remembers those of a verified run. ``claims`` is a check of its own,
which compares what the agent says with what its calls did.
"""
