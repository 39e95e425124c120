"""The turn loop, live: many sessions at once, called from any thread, with a store that may be slow or away.

A caller makes a ``Job`` of a message (``jobs``) and gives it to the ``host``, which queues it on its session in the
``inbox``. A session's jobs are done in order, by whoever has claimed the session:

- Under enforce, a caller that finds its session idle claims it, and does the jobs that are pure computation. For a
  reversible call that means stepping the checks with a veto, so its verdict comes with no trip to another thread.
- If its job needs the store, the caller hands the session straight to a worker thread, and waits no longer than its
  timeout. The worker runs the same code as a task would, with no trip through the trio loop (``blocking``).
- Any other job is done by a task of the ``engine``, on the host's own trio loop or on a background thread.

``serving`` says what doing a job is. The checks with no veto hear later, in batches, by mail: each is a trio task with
a mailbox (``actors``). A step that every check has heard becomes a record, and the ``writer`` takes records to the
store in groups. Only a call that is irreversible, limited or held waits for that. Its record must be the session's next
in the store; if another process got there first, the session catches up and the call is judged again.

Whoever steps a core does so through ``Fold.deliver``, as audit and replay do. ``flows`` lets the code above this
package wait for a job in one way, whether its caller is sync, asyncio or trio.
"""
