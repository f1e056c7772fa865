"""How far an estimate can be trusted."""

from enum import IntEnum


class Status(IntEnum):
    """Zero is no status, so that a missing chunk of a cube cannot pass for a result."""

    ok = 1
    at_lower_bound = 2
    at_upper_bound = 3
    precision_limited = 4
    data_limited = 5
    degenerate = 6
    not_requested = 7


def flag_attributes() -> dict[str, object]:
    """The CF attributes of a status variable."""
    return {"flag_values": [int(s) for s in Status], "flag_meanings": " ".join(s.name for s in Status)}
