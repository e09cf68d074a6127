import numpy as np
import pytest

from bearing_zoo.errors import InputError
from bearing_zoo.signal.fault_orders import (
    BEARINGS,
    FaultOrders,
    list_candidate_orders,
    resolve_fault_orders,
    validate_rpm,
)


def test_from_geometry_matches_cwru_orders():
    orders = FaultOrders.from_geometry(9, 0.3126, 1.537)
    assert orders == pytest.approx((5.4152, 3.5848, 4.7135, 0.3983), abs=2e-4)


def test_from_geometry_rejects_invalid_geometry():
    with pytest.raises(InputError, match="balls=9, ball_diameter=39, pitch_diameter=8"):
        FaultOrders.from_geometry(9, 39, 8)


@pytest.mark.parametrize("name", ["6205", 6205, " skf 6205-2RS JEM", "6205ZZ/C3"])
def test_resolve_fault_orders_ignores_designation_suffixes(name):
    assert resolve_fault_orders(name) == BEARINGS["6205"]


@pytest.mark.parametrize("name", BEARINGS)
def test_resolve_fault_orders_accepts_table_entry(name):
    assert resolve_fault_orders(tuple(BEARINGS[name])) == BEARINGS[name]


@pytest.mark.parametrize(
    ("bearing", "message"),
    [
        ("62052", "no bearing '62052'.*6203, 6205"),
        ((5.4152, 3.5848, 2.3568, 0.3983), "twice the spin order.*Use 4.7136"),
        ((5.4152, 3.5848, 9.427, 0.3983), "Use 4.713"),
        ((3.5848, 5.4152, 4.7135, 0.3983), "inner order comes first"),
        ((162.2, 107.4, 141.2, 11.9), "not Hz"),
        ((5.4, 3.6, float("nan"), 0.4), "INNER,OUTER,BALL,CAGE"),
        ((5.4, 3.6, 4.7), "INNER,OUTER,BALL,CAGE"),
    ],
)
def test_resolve_fault_orders_rejects_invalid_bearing(bearing, message):
    with pytest.raises(InputError, match=message):
        resolve_fault_orders(bearing)


@pytest.mark.parametrize("rpm", [None, 29.95, -1800, 20_000, float("nan")])
def test_validate_rpm_rejects_out_of_range_speed(rpm):
    with pytest.raises(InputError, match=r"pump\.wav: .*60 to 6000"):
        validate_rpm(rpm, "pump.wav")


@pytest.mark.parametrize(
    "orders", [(5.4, 3.6, 2.4, 0.4), (3.6, 5.4, 4.8, 0.4), (162.2, 107.4, 141.2, 11.9), (5.4, 3.6, 0, 0.4)]
)
def test_fault_orders_instance_is_validated(orders):
    with pytest.raises(InputError, match="Received"):
        resolve_fault_orders(FaultOrders(*orders))


@pytest.mark.parametrize("contact_angle", [0, 40, 60, 90])
def test_geometry_passes_validation_at_any_contact_angle(contact_angle):
    orders = FaultOrders.from_geometry(14, 7.94, 39.04, contact_angle)
    assert resolve_fault_orders(orders) == orders


@pytest.mark.parametrize("name", BEARINGS)
def test_candidate_orders_cover_each_known_bearing(name):
    orders = resolve_fault_orders(name)
    errors = np.array(list_candidate_orders(round(orders.inner + orders.outer))) / orders - 1
    assert orders == BEARINGS[name] and np.abs(errors).max(axis=1).min() < 0.04


@pytest.mark.parametrize(
    "text",
    [
        "name,inner,outer,ball,cage\nPump 7,5.4,3.6,4.8,0.4\n6205,5.4,3.6,4.8,0.4\n",
        "\ufeffPlant A\r\n\r\nName;Balls;Ball diameter (mm);Pitch diameter (mm)\r\n"
        "pump 7;9;1,2;6\r\n;;;\r\n6205;9;12;60",
    ],
)
def test_user_table_extends_and_overrides_the_bearings(text, tmp_path, monkeypatch):
    (tmp_path / "bearings.csv").write_text(text, "utf-8")
    monkeypatch.setenv("BEARING_ZOO_BEARINGS", str(tmp_path / "bearings.csv"))
    for name in ("PUMP 7", "6205-2RS"):
        assert resolve_fault_orders(name) == pytest.approx((5.4, 3.6, 4.8, 0.4))
    assert resolve_fault_orders("6203") == BEARINGS["6203"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,5.4,3.6,2.4,0.4", "line 2: BALL is twice"),
        ("a,5.4,,4.8,0.4", "line 2: needs"),
        ("a,5,4,3,6,4,8,0,4", "more cells"),
        ("a,5.4,3.6,4.8,0.4\nA,5.5,3.5,4.3,0.39", "line 3: 'A' is listed twice"),
    ],
)
def test_invalid_user_table_is_refused(rows, message, tmp_path, monkeypatch):
    (tmp_path / "bearings.csv").write_text(f"name,inner,outer,ball,cage\n{rows}")
    monkeypatch.setenv("BEARING_ZOO_BEARINGS", str(tmp_path / "bearings.csv"))
    with pytest.raises(InputError, match=message):
        resolve_fault_orders("a")
