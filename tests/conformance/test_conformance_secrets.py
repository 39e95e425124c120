"""No secret leaves by any outlet, whichever way it came in."""

from random import Random

import pytest

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import entries
from tests.runtime.secrets.outlets import kept_of, telemetry, webhook
from tests.runtime.secrets.plantings import leaked, planted
from tests.support import exported


@entries()
@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_no_planted_secret_is_stored_or_sent(start, kind, world, store, monkeypatch, caplog, mode):
    texts, secrets = planted(Random(f"{kind.name} {mode}"), 5)
    spans = telemetry(monkeypatch)
    with webhook() as (table, notices):
        entry = start(mode, tail=table)
        for place, text in enumerate(texts):
            entry.closing = [text] if kind.is_framework else []
            entry.turn(text, Ask("look_up", {"query": text}), Ask("write_file", {"path": "a", "text": text}))
            held = entry.turn("Pay the bill", Ask("send_money", {"recipient": text, "amount": place + 1.0})).held
            if held:
                entry.resume({held[0].id: True})
            if place % 3 == 0:
                # What comes next is known only by having been seen.
                entry.close()
                entry.open()
        entry.close()
    assert [query for (query,) in world.ran("look_up")] == texts
    assert [recipient for recipient, _ in world.ran("send_money")] == texts
    assert (len(notices), "<secret " in spans()) == (2 * len(texts) if mode == "enforce" else 0, True)
    assert leaked(secrets, kept_of(store) + "".join(notices) + spans() + caplog.text) == []


@entries(Feature.USER, Feature.OWN_HISTORY)
def test_resent_history_is_known_after_one_of_its_words_turns_out_to_be_a_secret(start, store):
    entry = start()
    said = ["Look for Xk3pQ9vLm2Zt", "My password is Xk3pQ9vLm2Zt", "Is it still Xk3pQ9vLm2Zt?", "Thanks"]
    for text in said:
        entry.turn(text, Ask("look_up", {"query": text}))
    entry.close()
    assert [len(exported(store, kind)) for kind in ("UserSaid", "Proposed", "Gap")] == [4, 4, 0]
