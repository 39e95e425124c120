from tests.actors.drive.driving import settings_in, traffic
from turnkeel.actors.drive.vitals import vitals
from turnkeel.actors.messages import Input, Opened, Returned
from turnkeel.actors.modes import Actor
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Fault, Step


def test_the_series_follows_the_fold_through_refusals_and_faults(tmp_path):
    plan = plan_for(settings_in(tmp_path))
    fold, steps, boxes = Fold(plan), [], []
    inputs = (message for message in traffic(7) if isinstance(message, Input))
    opening = Opened(at=0.0, session="s", user="", policy=plan.policy)
    for number, message in enumerate([opening, *(next(inputs) for _ in range(200))]):
        crashed = isinstance(message, Returned) and number % 7 == 0
        faults = [Fault(actor=Actor.DRIVE, message="Returned", detail="")] if crashed else []
        steps.append(fold.repeat(Step(message, faults), keep_outcome=False))
        boxes.append(fold.states[Actor.DRIVE].box)
    assert any(step.stopped for step in steps)
    assert any(step.first(Fault) for step in steps)
    moved = [(n, box) for n, box in enumerate(boxes) if n == 0 or box is not boxes[n - 1]]
    assert [
        (point.step, point.energy, tuple(point.channels.values()), tuple(point.convictions.values()), point.etr)
        for point in vitals(steps, plan.settings)
    ] == [(n, box.energy, box.ps_plus, box.principles, box.etr) for n, box in moved]


def test_a_box_that_is_off_has_no_series(tmp_path):
    plan = plan_for(settings_in(tmp_path, 'mode = "off"'))
    assert vitals([Fold(plan).apply(Opened(at=0.0, session="s", user="", policy=plan.policy))], plan.settings) == []
