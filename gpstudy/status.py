"""How far an estimate can be trusted."""

from enum import IntEnum


class Status(IntEnum):
    """Zero is no status, so that a missing chunk of a cube cannot pass for a result.

    A member equals both its number and its name.
    """

    ok = 1
    at_lower_bound = 2
    at_upper_bound = 3
    precision_limited = 4
    data_limited = 5
    degenerate = 6
    not_requested = 7
    neighbour_limited = 8
    sampling_limited = 9

    def __eq__(self, other: object) -> bool:
        return self.name == other if isinstance(other, str) else int.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return self.name != other if isinstance(other, str) else int.__ne__(self, other)

    __hash__ = int.__hash__


def flag_attributes() -> dict[str, object]:
    """The CF attributes of a status variable."""
    return {"flag_values": [int(s) for s in Status], "flag_meanings": " ".join(s.name for s in Status)}
