"""From a request to its session, and to the part of the conversation that the session has not heard."""

from cachetools import LRUCache

from turnkeel.actors.digest import digest
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.judging.callers import ProxyClient
from turnkeel.bridges.agents.proxy.judging.notes import Notes
from turnkeel.bridges.agents.proxy.judging.turns import Turn
from turnkeel.bridges.formats.providers.fields import Object, name_in
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.keel import Runtime, guard_for, without_secrets
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.conversation import Role, delegated, opening_of, read_call

_REMEMBERED = 50_000


class Sessions:
    """For use from one thread."""

    def __init__(self, keel: Runtime, config: Config) -> None:
        """Raises: ConfigError: if the operator's check cannot be imported."""
        self.settings = config.proxy
        self.check = config.proxy.check(config.path)
        self.notes = Notes(keel._store)
        self._keel = keel
        self._inferred: LRUCache[str, str] = LRUCache(_REMEMBERED)
        self._with_tools: LRUCache[str, bool] = LRUCache(_REMEMBERED)

    def guard(self, caller: ProxyClient, turn: Turn | None) -> Guard:
        """``turn`` is None for a request that could not be read."""
        if caller.session:
            aside = turn is not None and self._is_aside(turn)
            return guard_for(self._keel, caller.session_for("aside") if aside else caller.session, caller.user)
        if turn is None:
            session = caller.inferred()
        elif turn.place.conversation:
            session = caller.inferred("conversation", turn.place.conversation)
        elif turn.place.previous:
            response = caller.inferred("response", turn.place.previous)
            session = self._inferred.get(response) or response
        else:
            system = [item.text for item in turn.items[:1] if item.role is Role.SYSTEM]
            session = caller.inferred(*without_secrets(self._keel, [system, opening_of(turn.items)]))
        return guard_for(self._keel, session, caller.user, inferred=True)

    def _is_aside(self, turn: Turn) -> bool:
        """A host asks for a title, or for the gist of a web page, under its session's name and with no tools."""
        if turn.offered and turn.caller.by_host:
            self._with_tools[turn.caller.session] = True
        return not turn.offered and bool(self._with_tools.get(turn.caller.session))

    def answered(self, guard: Guard, turn: Turn, reply: Object) -> None:
        """A request that goes on from ``reply`` holds no opening by which to infer its session."""
        if guard.key.inferred:
            self._inferred[turn.caller.inferred("response", name_in(reply, "id"))] = guard.key.id

    def context(self, caller: ProxyClient) -> Object | None:
        """The rules' context, if the caller gives one.

        Raises:
            ProxyError: if it may not, or it is no JSON object.
        """
        if not caller.context:
            return None
        if not self.settings.trust_context:
            raise ProxyError(403, "x-turnkeel-context is refused unless the config has [proxy] trust_context = true")
        given = read_call("", "", caller.context)
        if given.malformed:
            raise ProxyError(400, 'x-turnkeel-context must be one JSON object, as in {"tier": "gold"}')
        context: Object = caller.hidden(given.arguments)
        return context

    def hear(self, guard: Guard, turn: Turn, context: Object | None) -> Flow[None]:
        """Tell the session what is new in the request.

        A retry must add nothing, or it would say the user's last message again, and revive a statement that was
        spent. Resent history shows that by itself. Where the provider keeps the history, a retry is the same input
        after the same response, or twice running in one conversation.
        """
        guard.declare(turn.tools)
        if context is not None:
            guard.situate(context)
        items = turn.items
        if turn.caller.subagent or guard.key.id == turn.caller.session_for("aside"):
            items = delegated(items)
        if not any(turn.place):
            yield from guard.catch_up(items, turn.hints)
            return
        yield from guard.catch_up([item for item in items if item.role is Role.SYSTEM])
        given, notes = turn.request.get(turn.protocol.history_key), (yield from self.notes.read(guard))
        forms = [digest(given), guard.secrets.keyed(digest(given))]
        keys = [f"heard:{turn.place.conversation or digest(turn.place.previous, said)}" for said in forms]
        if all(notes.get(key) != said for key, said in zip(keys, forms, strict=True)):
            # Only under enforce is the note journaled, where a plain digest would give away a short secret.
            is_secret = (guard.enforcing or guard.injecting) and guard.secrets.hide(given) is not given
            self.notes.put(guard, keys[is_secret], forms[is_secret])
            yield from guard.catch_up([item for item in items if item.role is not Role.SYSTEM], turn.hints, new=True)
