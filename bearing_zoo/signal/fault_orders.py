"""The fault frequencies of a rolling bearing, in multiples (orders) of the shaft speed."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from bearing_zoo.errors import InputError, prefix_errors_with_source
from bearing_zoo.signal.bearing_table import TABLE_VARIABLE, iterate_user_table

FAULTS = ("inner", "outer", "ball")


class FaultOrders(NamedTuple):
    """The fault frequencies of a bearing with a rotating inner ring, in multiples of the shaft speed.

    Attributes:
        inner (float): The ball pass frequency of the inner race (BPFI).
        outer (float): The ball pass frequency of the outer race (BPFO).
        ball (float): Twice the ball spin frequency (2 x BSF).
        cage (float): The fundamental train frequency (FTF).

    Examples:
        >>> orders = FaultOrders(inner=5.4152, outer=3.5848, ball=4.7135, cage=0.3983)
        >>> round(orders.outer * 1800 / 60, 1)  # BPFO in Hz at 1800 rpm.
        107.5
    """

    inner: float
    outer: float
    ball: float
    cage: float

    @classmethod
    def from_geometry(
        cls, balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
    ) -> "FaultOrders":
        """Compute the orders from the bearing's geometry, assuming no slip.

        Args:
            balls (int): The number of rolling elements.
            ball_diameter (float): Their diameter, in any unit.
            pitch_diameter (float): The diameter of the circle through their centers, in the same unit.
            contact_angle (float): The contact angle in degrees. Defaults to 0.

        Returns:
            The four orders.

        Raises:
            InputError: If the geometry is impossible.

        Examples:
            >>> round(FaultOrders.from_geometry(9, 7.94, 39.04).outer, 3)
            3.585
        """
        if not (balls >= 3 and 0 < ball_diameter < pitch_diameter < math.inf and 0 <= contact_angle <= 90):
            raise InputError(
                "Invalid bearing geometry. Give 3 or more balls, a ball diameter below the pitch diameter "
                f"and a contact angle of 0 to 90 degrees. Received: {balls=}, {ball_diameter=:g}, "
                f"{pitch_diameter=:g}, {contact_angle=:g}."
            )
        ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
        cage = (1 - ratio) / 2
        ball = pitch_diameter / ball_diameter * (1 - ratio**2)
        return cls(balls * (1 - cage), balls * cage, ball, cage)

    def get_sideband_order(self, fault: str) -> float:
        """Return the sideband spacing of `fault`: the order at which it passes through the load zone."""
        return {"inner": 1.0, "outer": 0.0, "ball": self.cage}[fault]


# docs/diagnose.md gives the source of each entry.
BEARINGS = {
    "6203": FaultOrders(4.9469, 3.0530, 3.9874, 0.3817),
    "6205": FaultOrders(5.4152, 3.5848, 4.7135, 0.3983),
    "6203-28.55": FaultOrders.from_geometry(8, 6.75, 28.55),
    "6203-29.05": FaultOrders.from_geometry(8, 6.75, 29.05),
    "6204": FaultOrders.from_geometry(8, 7.6, 33.5),
    "6205-HUST": FaultOrders.from_geometry(9, 7.8, 38.5),
    "6206": FaultOrders.from_geometry(9, 9, 46),
    "6207": FaultOrders.from_geometry(9, 11, 53.5),
    "6208": FaultOrders.from_geometry(9, 12, 60),
    "MFPT": FaultOrders(4.755, 3.245, 5.11, 0.406),
    "UER204": FaultOrders.from_geometry(8, 7.92, 34.55),
    "ZA-2115": FaultOrders(8.91, 7.09, 8.40, 0.443),
}
MAX_ORDER = 60
RPM_RANGE = (60, 6000)


def validate_rpm(rpm: float | None, source: str = "") -> float:
    """Return `rpm`, unless it is None or outside `RPM_RANGE` by more than a nameplate's 6 % error."""
    low, high = RPM_RANGE
    if rpm is None or not 0.94 * low <= rpm <= 1.06 * high:
        raise InputError(
            f"{source and f'{source}: '}Give the shaft speed with --rpm (rpm=), in revolutions per minute "
            f"from {low} to {high}. Received: {'none' if rpm is None else f'{rpm:g}'}."
        )
    return float(rpm)


def check_sample_rate(sample_rate: float, rpm: float, orders: FaultOrders, source: str) -> None:
    """Reject a `sample_rate` whose envelope spectrum cannot contain the highest fault frequency.

    Two harmonics of that frequency must lie below the Nyquist frequency.
    """
    fault_hz = max(orders) * rpm / 60
    if sample_rate < 4 * fault_hz:
        raise InputError(
            f"{source}: a sample rate of {sample_rate:g} Hz cannot contain two harmonics of the fault "
            f"frequency of {fault_hz:.0f} Hz at {rpm:g} rpm; at least {math.ceil(4 * fault_hz)} Hz is "
            "required. Give --sample-rate (sample_rate=) in Hz, not kHz."
        )


def require_orders(orders: FaultOrders | None, source: str) -> FaultOrders:
    """Return the validated `orders` of the recording `source`, and reject None."""
    if orders is None:
        raise InputError(
            f"{source}: has no bearing. Give --bearing or --orders (bearing= or orders=), or fill in the "
            "manifest's `bearing` or `orders` column."
        )
    return resolve_fault_orders(orders)


def resolve_fault_orders(bearing: str | int | Sequence[float]) -> FaultOrders:
    """Look up a designation in the user's table or in `BEARINGS`, or validate four orders."""
    if not isinstance(bearing, str | int):
        return _validate_orders(bearing)
    name, user_bearings = str(bearing).strip(), _read_user_bearings()
    bearings = [*user_bearings.items(), *BEARINGS.items()]
    for designation, orders in sorted(bearings, key=lambda entry: entry[0].casefold() != name.casefold()):
        # Suffixes for seals, shields and clearance (6205-2RS1/C3, 6205ZZ) do not change the orders.
        if re.fullmatch(rf"(?i)(SKF\W*)?{re.escape(designation)}(\W*(2?RS[1HLR]?|2?Z|ZZ|C[2-5]|JEM))*", name):
            return orders
    table = f"{', '.join(BEARINGS)}{f' and {len(user_bearings)} of yours' if user_bearings else ''}"
    raise InputError(
        f"There is no bearing {name!r} in the table ({table}). Give its orders, its geometry or its number "
        f"of balls, or list it in a CSV file that {TABLE_VARIABLE} names."
    )


def list_candidate_orders(ball_count: int) -> list[FaultOrders]:
    """Return the orders of geometries whose `ball_count` balls fill 45 to 80 % of the pitch circle."""
    if not 5 <= ball_count <= 50:
        raise InputError(f"Without the diameters, `balls` must be from 5 to 50. Received: {ball_count}.")
    fractions = [0.45 * 1.075**step for step in range(9)]
    return [FaultOrders.from_geometry(ball_count, x * math.pi / ball_count, 1) for x in fractions]


def _read_user_bearings() -> dict[str, FaultOrders]:
    bearings: dict[str, FaultOrders] = {}
    for source, name, values in iterate_user_table():
        with prefix_errors_with_source(source):
            if "inner" in values:
                orders = _validate_orders([values[field] for field in FaultOrders._fields])
            elif values["balls"].is_integer():
                orders = _validate_orders(FaultOrders.from_geometry(int(values.pop("balls")), **values))
            else:
                raise InputError(f"`balls` must be a whole number. Received: {values['balls']:g}.")
            if bearings.setdefault(name.upper(), orders) != orders:
                raise InputError(f"{name!r} is listed twice with different values. Keep one row.")
    return bearings


def _has_exact_geometry(orders: FaultOrders) -> bool:
    """Whether `from_geometry` gives `orders` for balls that fit on the pitch circle, at any contact angle."""
    ball_count, ratio = round(orders.inner + orders.outer), 1 - 2 * orders.cage
    diameter_ratio = (1 - ratio**2) / orders.ball
    return (
        math.isclose(orders.outer, ball_count * orders.cage)
        and math.isclose(orders.inner, ball_count * (1 - orders.cage))
        and 0 <= ratio <= diameter_ratio <= math.sin(math.pi / max(ball_count, 3))
    )


def _validate_orders(values: Sequence[float]) -> FaultOrders:
    received = f"Received: {','.join(f'{value:g}' for value in values)}."
    if len(values) != 4 or not all(0 < value <= MAX_ORDER for value in values) or not 0.2 < values[3] < 0.8:
        raise InputError(
            f"The orders are INNER,OUTER,BALL,CAGE in multiples of the shaft speed (not Hz), at most "
            f"{MAX_ORDER}, with CAGE near 0.4. {received}"
        )
    orders = FaultOrders(*map(float, values))
    if isinstance(values, FaultOrders) and _has_exact_geometry(orders):
        return orders
    if orders.inner <= orders.outer:
        raise InputError(f"The inner order comes first, and is larger than the outer. {received}")
    ratio = (orders.inner - orders.outer) / (orders.inner + orders.outer)
    radial_order = (1 - ratio**2) / ratio  # A contact angle lowers the ball order by its cosine.
    if not 0.6 < orders.ball / radial_order < 1.6:
        expected = 2 * orders.ball if 0.6 < 2 * orders.ball / radial_order < 1.1 else radial_order
        raise InputError(
            f"BALL is twice the spin order, and {orders.ball:g} contradicts INNER and OUTER. "
            f"Use {expected:.5g} (or, for a thrust bearing, give the geometry). {received}"
        )
    return orders
