"""Where a station stands."""

import math

import msgspec

Position = tuple[float, float]
"""Latitude and longitude, in degrees north and east."""

EARTH_RADIUS_KM = 6371.0


class Place(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """As the owner set it, or as a device reports it. A stored format."""

    position: Position | None = None
    indoor: bool | None = None
    """None where nothing is said, which counts as outdoors."""
    public: bool | None = None

    @property
    def hidden(self) -> bool:
        """Whether it is marked as indoors or private."""
        return bool(self.indoor) or self.public is False

    @property
    def mapped(self) -> bool:
        """Whether a map may show it."""
        return self.position is not None and not self.hidden

    def completed(self, reported: "Place | None") -> "Place":
        """This word, with the other's where this gives none."""
        if reported is None:
            return self
        indoor = reported.indoor if self.indoor is None else self.indoor
        public = reported.public if self.public is None else self.public
        return Place(self.position or reported.position, indoor, public)


def combined(newer: Place | None, older: Place | None) -> Place | None:
    """Two reports of one place. A mark of privacy stays, though a later report leaves it out."""
    return newer.completed(older) if newer else older


def why_impossible(latitude: float, longitude: float) -> str | None:
    """What is wrong with a position, and how to mend it."""
    if abs(latitude) <= 90 and abs(longitude) <= 180:
        return None
    given = f"latitude {latitude:.10g} and longitude {longitude:.10g}"
    if abs(latitude) <= 180 and abs(longitude) <= 90:
        return f"{given} look swapped, since a latitude is from -90 to 90: exchange them"
    return f"{given} are impossible: give degrees, a latitude from -90 to 90 and a longitude from -180 to 180"


def kilometres(one: Position, other: Position) -> float:
    """The straight distance, which between neighbours is that over the ground."""
    return math.dist(point(one), point(other))


def point(position: Position) -> tuple[float, float, float]:
    """In kilometres from the Earth's centre, where the poles and the date line are nothing special."""
    north, east = map(math.radians, position)
    ring = EARTH_RADIUS_KM * math.cos(north)
    return ring * math.cos(east), ring * math.sin(east), EARTH_RADIUS_KM * math.sin(north)
