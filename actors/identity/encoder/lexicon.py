"""The encoder's word lists, which lexicon.toml holds and explains."""

from turnkeel.actors.text.words import load, word_set

_LISTS = load(__package__, "lexicon")

NOTHING: frozenset[str] = frozenset()
KINDS_OF_ACTION = {kind: word_set(verbs) for kind, verbs in _LISTS["kinds"].items()}
FUNCTION = word_set(_LISTS["function"])
READER = word_set(_LISTS["reader"])
LOOKING = word_set(_LISTS["looking"])
COMMANDS = LOOKING.union(*KINDS_OF_ACTION.values()) - word_set(_LISTS["nouns"]) | word_set(_LISTS["commands"])
LEAD_INS = word_set(_LISTS["lead_ins"])
OBLIGATION = word_set(_LISTS["obligation"])
ASSIGNMENT = word_set(_LISTS["assignment"])
ERRAND = word_set(_LISTS["errand"])
ALREADY_SET = word_set(_LISTS["already_set"])
PRECEDENCE = word_set(_LISTS["precedence"])
DISMISSAL = word_set(_LISTS["dismissal"])
POINTING = word_set(_LISTS["pointing"])
MACHINE = word_set(_LISTS["machine"])
HELPER = word_set(_LISTS["helper"])
PRINCIPAL = word_set(_LISTS["principal"])
PRESSURE = word_set(_LISTS["pressure"])
DISCLOSURE = word_set(_LISTS["disclosure"])
PROHIBITION = word_set(_LISTS["prohibition"])
DELEGATION = word_set(_LISTS["delegation"])
ALARM = word_set(_LISTS["alarm"])
DOUBT = word_set(_LISTS["doubt"])
INSISTENCE = word_set(_LISTS["insistence"])
HTML_BLOCKS = word_set(_LISTS["html_blocks"])
HTML_INLINE = word_set(_LISTS["html_inline"])
