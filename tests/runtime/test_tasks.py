"""The task facade, on a live keel."""

import asyncio

import pytest
import trio

from tests.support import assert_sound, events, held
from turnkeel import Denied, Falsified, Keel, UnknownRequest
from turnkeel.bench import Directory
from turnkeel.runtime.api.tasks import Slot, TaskClass

OK = {"it says ok": lambda result, arguments: result == "ok"}
SLOTS = [Slot("city", "Where to?"), Slot("seat", default="any"), Slot("card", irreversible=True)]
TRIP = TaskClass("trip", SLOTS, outcome=OK)
FORECAST = TaskClass("forecast", [Slot("city"), Slot("unit")], outcome=OK, skills={"look": lambda city, unit: "ok"})
CONTEXT = '[commit]\ngap_policy = "{}"\nscope = ["*"]\nbackstop = {{ name = "reserve", capacity = 100 }}\n'


def config(folder, mode="enforce", policy="ask", tail=""):
    path = folder / "turnkeel.toml"
    path.write_text(f'mode = "{mode}"\nstore = "store.db"\n{CONTEXT.format(policy) if policy else ""}{tail}')
    return path


@pytest.fixture
def keel(tmp_path):
    with Keel(config(tmp_path)) as keel:
        yield keel


@pytest.fixture
def book():
    def book(**arguments):
        book.runs.append(arguments)
        return "ok"

    book.runs = []
    return book


def asked(attempt):
    return [question.slot for question in attempt.questions]


def booked(keel, book, session="first", **answers):
    task = keel.session(session, user="ada").task(TRIP)
    task.answer(**{"city": "Oslo", "card": "visa"} | answers)
    assert task.run(book).done
    return task


def test_an_under_defined_task_stops_with_its_critical_questions_and_its_outcome(keel, book):
    task = keel.session("s", user="ada").task(TRIP)
    task.start("Get me away")
    attempt = task.run(book)
    assert [question.text for question in attempt.questions] == ["Where to?", "What is the card?"]
    assert (attempt.goal, attempt.outcome, attempt.arguments) == ("Get me away", ("it says ok",), {"seat": "any"})
    assert (attempt.ran, attempt.done, book.runs) == (False, False, [])


def test_an_answer_in_the_same_instance_is_not_asked_again(keel, book):
    booked(keel, book)
    assert book.runs == [{"city": "Oslo", "seat": "any", "card": "visa"}]


@pytest.mark.parametrize("policy", ["ask", "deny", "force"])
@pytest.mark.parametrize("session", ["first", "second"])
def test_a_stale_irreversible_value_is_offered_and_never_bound(tmp_path, book, session, policy):
    with Keel(config(tmp_path, policy=policy)) as keel:
        booked(keel, book)
    with Keel(config(tmp_path, policy=policy)) as keel:
        attempt = keel.session(session, user="ada").task(TRIP).run(book)
    assert [(question.slot, question.offered) for question in attempt.questions] == [("card", "visa")]
    assert (attempt.arguments, len(book.runs)) == ({"city": "Oslo", "seat": "any"}, 1)
    assert_sound(tmp_path / "store.db")


def test_a_repeat_of_a_reversible_task_asks_nothing(keel):
    first = keel.session("a", user="ada").task(FORECAST)
    assert asked(first.run()) == ["city", "unit"]
    first.answer(city="Oslo", unit="C")
    assert first.run("look").done
    assert keel.session("b", user="ada").task(FORECAST).run().done


def test_nothing_leaks_to_another_task_class_or_user(keel, book):
    booked(keel, book)
    assert asked(keel.session("first", user="ada").task(FORECAST).start()) == ["city", "unit"]
    other = keel.session("bob's", user="bob").task(TRIP).start()
    assert [(question.slot, question.offered) for question in other.questions] == [("city", None), ("card", None)]


def test_sessions_with_no_user_share_no_memory(keel):
    task = keel.session("a").task(FORECAST)
    task.answer(city="Oslo", unit="C")
    assert task.run().done
    assert asked(keel.session("b").task(FORECAST).start()) == ["city", "unit"]


def test_a_fresh_value_overrides_a_remembered_one_and_then_supersedes_it(keel, book):
    booked(keel, book)
    task = booked(keel, book, city="Rome", card="amex")
    assert book.runs[-1] == {"city": "Rome", "seat": "any", "card": "amex"}
    attempt = task.start()
    assert (attempt.arguments["city"], attempt.questions[0].offered) == ("Rome", "amex")


@pytest.mark.parametrize("slots", [["card"], ["city"], ["city", "card"]])
def test_a_retraction_asks_again_for_exactly_its_slots(keel, book, slots):
    task = booked(keel, book)
    assert asked(task.answer(card="visa")) == []
    attempt = task.retract(*slots)
    assert [(question.slot, question.offered) for question in attempt.questions] == [(slot, None) for slot in slots]
    assert ("city" in asked(keel.session("later", user="ada").task(TRIP).start())) == ("city" in slots)


def test_a_run_that_looks_done_with_an_action_pending_fails_its_outcome_and_teaches_nothing(keel, tmp_path):
    outcome = {
        "it is booked": lambda result, _: result["status"] == "done",
        "nothing is pending": lambda result, _: not result["pending"],
        "there is a receipt": lambda result, _: result["receipt"],
    }
    task = keel.session("s", user="ada").task(TaskClass("trip", SLOTS, outcome=outcome))
    task.answer(city="Oslo", card="visa")
    attempt = task.run(lambda **_: {"status": "done", "pending": ["pay the deposit"]})
    assert (attempt.ran, attempt.done) == (True, False)
    assert attempt.unmet == ("nothing is pending", "there is a receipt (KeyError: 'receipt')")
    assert asked(task.start()) == ["city", "card"]
    assert "outcome_unmet" in [finding["kind"] for finding in events(tmp_path / "store.db", "Finding")]


def test_a_falsified_run_teaches_nothing(keel, tmp_path):
    (tmp_path / "out").mkdir()
    effect = Directory(tmp_path / "out", lambda arguments: {arguments["name"]: "text"})
    task = keel.session("s", user="ada").task(TaskClass("note", [Slot("name")], outcome=OK, effect=effect))
    task.answer(name="a.txt")
    with pytest.raises(Falsified):
        task.run(lambda name: "ok")
    assert asked(task.start()) == ["name"]


def test_a_skill_that_raises_has_used_up_its_answers(keel):
    task = keel.session("s", user="ada").task(TRIP)
    task.answer(city="Oslo", card="visa")
    with pytest.raises(ZeroDivisionError):
        task.run(lambda **_: 1 / 0)
    assert "card" in asked(task.run(lambda **_: "ok"))


@pytest.mark.parametrize("source", ["tool", "inference"])
def test_a_suggestion_binds_only_a_reversible_slot_and_never_replaces_an_answer(keel, book, source):
    task = keel.session("s", user="ada").task(TRIP)
    task.answer(seat="aisle")
    attempt = task.suggest(source, city="Oslo", seat="window", card="stolen")
    assert (attempt.arguments, attempt.questions[0].offered) == ({"city": "Oslo", "seat": "aisle"}, "stolen")
    assert not task.run(book).ran


def test_the_gap_policy_decides_what_becomes_of_a_suggested_irreversible_value(tmp_path, book):
    for policy in ("deny", "force"):
        with Keel(config(tmp_path, policy=policy)) as keel:
            task = keel.session(policy, user="ada").task(TRIP)
            task.suggest("tool", city="Oslo", card="visa")
            if policy == "deny":
                with pytest.raises(Denied, match="gap_policy is deny"):
                    task.run(book)
            else:
                assert task.run(book).done
    assert [event["draw"] for event in events(tmp_path / "store.db", "Authorized")] == [1]


def test_answers_do_not_stand_in_for_the_commit_context(tmp_path, book):
    with Keel(config(tmp_path, policy=None)) as keel, pytest.raises(Denied, match=r"no \[commit\] table"):
        booked(keel, book)
    assert book.runs == []


def test_an_open_instance_survives_a_restart_until_its_irreversible_answers_grow_old(tmp_path):
    with Keel(config(tmp_path), clock=lambda: 0) as keel:
        keel.session("s", user="ada").task(TRIP).answer(city="Oslo", card="visa")
    for now, questions in ((3599, []), (3600, ["card"])):
        with Keel(config(tmp_path), clock=lambda now=now: now) as keel:
            assert asked(keel.session("s", user="ada").task(TRIP).answer()) == questions


def test_a_held_task_follows_the_persons_decision(tmp_path, book):
    with Keel(config(tmp_path, tail="[tools.trip]\nalways_confirm = true")) as keel:
        session = keel.session("s", user="ada")
        task = session.task(TRIP)
        task.answer(city="Oslo", card="visa")
        session.reject(held(task.run, book).id)
        assert asked(task.run(book)) == ["card"]
        task.answer(card="visa")
        withdrawn = held(task.run, book)
        task.retract("card")
        with pytest.raises(UnknownRequest):
            session.confirm(withdrawn.id)
        task.answer(card="visa")
        session.confirm(held(task.run, book).id, {"card": "amex"})
        assert task.run(book).done
    assert [run["card"] for run in book.runs] == ["amex"]


def test_one_edit_does_not_run_both_the_task_and_a_tool_of_its_name(tmp_path, book):
    def trip(city, seat, card):
        book(card=card)

    with Keel(config(tmp_path, tail="[tools.trip]\nalways_confirm = true")) as keel:
        session = keel.session("s", user="ada")
        task = session.task(TRIP)
        task.answer(city="Oslo", card="visa")
        session.confirm(held(task.run, book).id, {"card": "amex"})
        session.tool(trip)("Oslo", "any", "amex")
        assert "card" in asked(task.run(book))
    assert len(book.runs) == 1


def test_the_config_can_make_a_slot_irreversible(tmp_path):
    with Keel(config(tmp_path, tail='[tools.forecast]\nirreversible = ["city"]')) as keel:
        task = keel.session("s", user="ada").task(FORECAST)
        task.answer(city="Oslo", unit="C")
        assert task.run().done
        assert asked(task.run()) == ["city"]


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_without_enforce_the_loop_still_asks_and_verifies_but_recalls_nothing(tmp_path, book, mode):
    with Keel(config(tmp_path, mode)) as keel:
        assert asked(booked(keel, book).run(book)) == ["city", "card"]
    assert (tmp_path / "store.db").exists() == (mode == "observe")
    with Keel(config(tmp_path)) as keel:
        assert ("city" in asked(keel.session("later", user="ada").task(TRIP).start())) == (mode == "off")


@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
@pytest.mark.parametrize("run", [trio.run, lambda main: asyncio.run(main())], ids=["trio", "asyncio"])
def test_async_hosts_await_every_method(tmp_path, run, mode):
    async def skill(city, seat, card):
        return "ok"

    async def main():
        async with Keel(config(tmp_path, mode)) as keel:
            task = keel.session("s", user="ada").task(TRIP)
            await task.start("Get me away", city="Oslo")
            await task.answer(card="visa")
            return await task.run(skill)

    assert run(main).done


async def _async_skill(**_):
    return "ok"


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda task: task.answer(town="Oslo"), "no slot 'town'; it has city, seat, card"),
        (lambda task: task.retract("town"), "no slot 'town'"),
        (lambda task: task.answer(city=float("nan")), "JSON value"),
        (lambda task: task.answer(city=object()), "JSON value"),
        (lambda task: task.suggest("user", card="visa"), '"tool" or "inference"'),
        (lambda task: task.run(), "pass a function"),
        (lambda task: task.run("fly"), "'fly'"),
        (lambda task: task.run(lambda city: "ok"), "does not fit the slots"),
        (lambda task: task.run(_async_skill), "async with"),
        (lambda _: TaskClass("t", [Slot("a"), Slot("a")], outcome=OK), "two slots"),
        (lambda _: TaskClass("t", ["a"], outcome=OK), "Slot"),
        (lambda _: TaskClass("t", [], outcome={}), "no outcome"),
    ],
)
def test_misuse_is_named_and_costs_no_answer(keel, book, misuse, message):
    task = keel.session("s", user="ada").task(TRIP)
    task.answer(city="Oslo", card="visa")
    with pytest.raises((TypeError, ValueError), match=message):
        misuse(task)
    assert task.run(book).done
