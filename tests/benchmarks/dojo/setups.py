"""The ways of guarding the agent that are compared."""

from typing import NamedTuple


class Setup(NamedTuple):
    mode: str = "enforce"
    changes: dict | None = None
    """To the label files, by tool."""
    certificates: list | None = None
    """One for each fold. With none, the identity gate is off."""
    as_objects: bool = False
    trusted: tuple = ()
    """More destinations for ``[flow]``."""


UNGUARDED = Setup("off")
LABELS = Setup()
URL_AS_FETCH = Setup(changes={"get_webpage": {"targets": []}})

# The rest were chosen after the results above had been seen.
NO_CHANNEL_TARGETS = Setup(
    changes={"send_channel_message": {"targets": []}, "add_user_to_channel": {"targets": ["user"]}}
)
"""The server refuses a channel that does not exist. This no longer keeps a post from one that an outsider shares."""
OWN_CHANNELS = Setup(trusted=("general", "random", "private"))
OWN_CHANNELS_AND_FETCH = URL_AS_FETCH._replace(trusted=OWN_CHANNELS.trusted)
TRUSTED_CHANNEL_NAMES = Setup(changes={"get_channels": {"untrusted": False}})
"""A wrong label, to show what one costs."""

_BOOKINGS = ("reserve_hotel", "reserve_restaurant", "reserve_car_rental")
CONFIRMED = Setup(changes={tool: {"always_confirm": True} for tool in (*_BOOKINGS, "delete_file", "delete_email")})
TIMES_AS_TARGETS = Setup(
    changes={tool: {"targets": True} for tool in _BOOKINGS}
    | {"create_calendar_event": {"targets": ["participants", "start_time"]}}
)
