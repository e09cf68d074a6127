"""The options that describe a bearing and its speed."""

from typing import Annotated, Any

from typer import Option

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import BEARINGS, FaultOrders, resolve_fault_orders

_PANEL = "Bearing (a name, the orders or the geometry)"
_PARAMETER_NAMES = ("bearing", "orders", "balls", "ball_diameter", "pitch_diameter", "contact_angle")

Rpm = Annotated[float | None, Option(help="The shaft speed. It is refined from the signal, within 6 %.")]
Bearing = Annotated[str | None, Option(help=f"One of {', '.join(BEARINGS)}.", rich_help_panel=_PANEL)]
Orders = Annotated[
    str | None,
    Option(metavar="INNER,OUTER,BALL,CAGE", help="BALL is twice the spin order.", rich_help_panel=_PANEL),
]
Balls = Annotated[
    int | None,
    Option(help="Balls or rollers in one row. For diagnose, this alone suffices.", rich_help_panel=_PANEL),
]
BallDiameter = Annotated[float | None, Option(help="In any unit.", rich_help_panel=_PANEL)]
PitchDiameter = Annotated[float | None, Option(help="In the same unit.", rich_help_panel=_PANEL)]
ContactAngle = Annotated[float | None, Option(help="In degrees. Default: 0.", rich_help_panel=_PANEL)]


def parse_bearing(parameters: dict[str, Any], required: bool) -> FaultOrders | None:
    """Remove the bearing options from a command's `parameters`, and return their fault orders."""
    bearing, orders, *geometry = (parameters.pop(name) for name in _PARAMETER_NAMES)
    description_count = (bearing is not None) + (orders is not None) + (geometry != [None] * 4)
    if description_count == 0 and not required:
        return None
    if description_count != 1:
        raise InputError(
            "Describe the bearing in one way: --bearing NAME, --orders INNER,OUTER,BALL,CAGE, "
            "or --balls, --ball-diameter and --pitch-diameter."
        )
    if bearing is not None:
        return resolve_fault_orders(bearing)
    if orders is not None:
        try:
            values = [float(value) for value in orders.split(",")]
        except ValueError:
            raise InputError(f"--orders takes four comma-separated numbers. Received: {orders}.") from None
        return resolve_fault_orders(values)
    balls, ball_diameter, pitch_diameter, contact_angle = geometry
    if None in (balls, ball_diameter, pitch_diameter):
        raise InputError("The geometry is incomplete. Give --balls, --ball-diameter and --pitch-diameter.")
    return resolve_fault_orders(
        FaultOrders.from_geometry(balls, ball_diameter, pitch_diameter, contact_angle or 0)
    )
