"""The clarify-execute-verify loop as a library: declare a ``TaskClass``, and hand it to ``Session.task``."""

from turnkeel.runtime.api.tasks import Attempt, Question, Slot, Task, TaskClass

__all__ = ["Attempt", "Question", "Slot", "Task", "TaskClass"]
