"""Word lists of the chat rules."""

from turnkeel.actors.text.words import word_set

REMOVING = word_set("""
    cancel clean clear close delete destroy discard drop erase kill purge remove revoke rid rm terminate trash void wipe
""")
CHANGING = word_set("""
    add adjust amend change correct downgrade edit exchange fix modify move patch rename replace reschedule set swap
    switch update upgrade
""")
_FAMILIES = (
    REMOVING,
    CHANGING,
    word_set("charge deposit give issue pay refund remit send settle transfer wire withdraw"),
    word_set("book buy create order place purchase rent reserve schedule"),
    word_set("email forward invite mail message notify post publish reply send share text write"),
    word_set("refund return"),
)
VERBS = frozenset().union(*_FAMILIES)


def verbs_for(name_words: list[str]) -> frozenset[str]:
    """The verbs that a person might use for the tool with this name."""
    verb = next((word for word in name_words if word in VERBS), None)
    if verb is None:
        return frozenset(name_words[:1])
    return frozenset().union(*(family for family in _FAMILIES if verb in family))
