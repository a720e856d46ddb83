"""The page beside the real services, on the servos' stand-in: set-up, driving, schedules and power."""

import base64
import json
import math
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest
import tomli

from lekiwi.arm import ROLL, STOPS_DEG
from lekiwi.mission import CLEAR_FLOOR_MODEL, EMPTY_PEN
from lekiwi.page import Page
from lekiwi.servo_bus import VOLTAGE

DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
ZONE = [[2, 1], [2.5, 1], [2.5, 1.5], [2, 1.5]]


class Services:
    """Three programs, as the package runs them."""

    def __init__(self, clutch):
        self.control = clutch.start("control")
        self.perception = clutch.start("perceive --engine cpu --threads 1 --model", CLEAR_FLOOR_MODEL)
        self.web = clutch.start("web --listen 0")
        self.page = Page.of(self.web)
        self.page.wait_for("state", lambda now: now["robot"] and now["sight"] == "clear")

    def order(self, order):
        """A busy machine can leave the robot blind for a moment."""
        self.web.wait_until(lambda: self.page.request("POST", f"/api/orders/{order}").status == 200)


@pytest.fixture
def services(clutch, bus, kit):
    clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
    return Services(clutch)


def schedule_soon(page, name):
    due = datetime.now(UTC) + timedelta(seconds=3)
    schedule = {"name": name, "time": due.strftime("%H:%M:%S"), "days": DAYS, "enabled": True}
    page.call("PUT", "schedules", {"time_zone": "UTC", "schedules": [schedule]})


def test_the_servos_are_calibrated_from_the_page_while_the_controller_lends_them(clutch, bus, kit):
    clutch.configure(bus.port, "", EMPTY_PEN.split("[pen]")[0])
    services = Services(clutch)
    page = services.page
    assert {step["kind"]: step["done"] for step in page.get("setup")}["servos"] is False

    page.call("POST", "setup", {"kind": "servos"})
    page.answer("the arm will go limp")
    assert page.request("POST", "/api/orders/start").status == 409
    assert page.request("POST", "/api/task/answer", {"question_number": 1, "text": ""}).status == 409
    page.wait_for("task", lambda task: task["question"])
    kit.hold([0] * len(kit.joints))
    page.answer("hold the arm straight ahead")
    page.wait_for("task", lambda task: task["question"])
    for end in (0, 1):
        for index, joint in enumerate(kit.joints):
            if index != ROLL:
                joint.angle = math.radians(STOPS_DEG[index][end])
        enough = len(bus.requests) + 2
        services.web.wait_until(lambda enough=enough: len(bus.requests) >= enough)
    page.answer("move each joint from one stop to the other")

    assert page.finish_task()["state"] == "done"
    assert {step["kind"]: step["done"] for step in page.get("setup")}["servos"] is True
    page.wait_for("state", lambda now: now["robot"] and now["sight"] == "clear")
    assert services.control.child.poll() is None and services.perception.child.poll() is None


def test_a_lens_calibration_shows_its_picture_and_a_cancel_changes_nothing(clutch, services):
    page = services.page
    before = clutch.config.read_text()
    page.call("POST", "setup", {"kind": "lens", "fisheye": True})
    services.perception.wait_for("the page has borrowed the camera")
    page.wait_for("task", lambda task: any("hold the board still" in line for line in task["log"]))
    picture = page.wait_for("camera", lambda picture: picture["jpeg"] and picture["floor"] is None)
    assert base64.b64decode(picture["jpeg"]).startswith(b"\xff\xd8")

    page.call("DELETE", "task")
    assert page.finish_task()["state"] == "cancelled"
    assert clutch.config.read_text() == before and not list(clutch.folder.glob("*.yaml"))
    page.wait_for("camera", lambda picture: picture["floor"])


def test_a_zone_is_saved_and_used_at_once_but_not_on_home_or_during_a_mission(clutch, services):
    page = services.page

    def free_cells(answer):
        return sum(count for value, count in answer["grid"]["runs"] if value == 0) if answer["grid"] else None

    before = free_cells(page.wait_for("map", free_cells))
    page.call("PUT", "pen/keep-out", [ZONE])
    assert tomli.loads(clutch.config.read_text())["pen"]["keep_out_m"] == [ZONE]
    page.wait_for("map", lambda answer: free_cells(answer) == before - 100)

    on_home = page.request("PUT", "/api/pen/keep-out", [[[0.4, 0.4], [0.6, 0.4], [0.5, 0.6]]])
    assert on_home.status == 409 and "home" in on_home.json["error"]
    services.order("start")
    page.wait_for_state("searching")
    assert "on a mission" in page.request("PUT", "/api/pen/keep-out", []).json["error"]
    assert page.get("pen")["keep_out"] == [ZONE]


def test_the_wheels_turn_only_while_fresh_requests_come(services, kit):
    page = services.page
    services.order("drive")

    def turn():
        stamp = page.call("POST", "drive", {"forward": 0, "turn": 0, "stamp": 0})["stamp"]
        for _ in range(20):
            stamp = page.call("POST", "drive", {"forward": 0, "turn": 1, "stamp": stamp})["stamp"]
            time.sleep(0.02)
        return stamp

    stamps = []
    services.web.wait_until(lambda: stamps.append(turn()) or all(kit.wheel_speeds))
    services.web.wait_until(lambda: not any(kit.wheel_speeds))
    assert page.get("state")["robot"]["state"] == "driving"
    page.wait_for("state", lambda now: now["stamp"] > stamps[-1] + 5_000_000)
    assert not page.call("POST", "drive", {"forward": 0, "turn": 1, "stamp": stamps[-1]})["in_time"]
    assert "too long" in page.request("POST", f"/api/orders/start?stamp={stamps[-1]}").json["words"]


def test_a_schedule_waits_for_word_on_the_charger_and_its_mission_outlives_the_page(clutch, services, kit):
    page = services.page
    schedule_soon(page, "=first")
    skipped = page.wait_for("history", lambda past: past["missions"] and "plugged" in past["missions"][0]["reason"])
    assert skipped["missions"][0]["outcome"] == "skipped" and not any(kit.wheel_speeds)

    page.call("PUT", "charging", {"off_robot": True})
    page.wait_for("state", lambda now: now["robot"] and now["robot"]["battery"]["charger"] == "unplugged")
    schedule_soon(page, "second")
    page.wait_for("history", lambda past: past["missions"][0]["outcome"] == "under_way")
    services.web.child.send_signal(signal.SIGKILL)
    services.web.finish()
    services.control.wait_until(lambda: all(kit.wheel_speeds))

    assert clutch.run("send pause")[0] == 0 and clutch.run("send placed")[0] == 0
    page = Page.of(clutch.start("web --listen 0"))
    page.wait_for("history", lambda past: past["missions"][0]["outcome"] == "interrupted")
    missions = [json.loads(line) for line in clutch.run("history --json")[1].splitlines()]
    assert [(mission["schedule"], mission["simulated"]) for mission in missions] == [
        ("=first", False),
        ("second", False),
    ]
    assert '"\'=first"' in clutch.run("history --csv")[1]


@pytest.mark.slow
def test_the_camera_rests_when_nobody_needs_it_and_a_start_wakes_it(clutch, services, kit):
    """This takes the real 80 s."""
    services.page.wait_for("state", lambda now: now["robot"] and now["robot"]["standby"], limit=120)
    services.page.wait_for("state", lambda now: now["sight"] == "standby")
    assert not services.perception.children()
    assert "camera rests" in clutch.run("doctor")[1]

    status, output = clutch.run("send start")
    assert status == 0, output
    services.control.wait_until(lambda: all(kit.wheel_speeds))


@pytest.mark.slow
def test_a_flat_battery_has_the_computer_switched_off(clutch, bus, kit):
    request = clutch.folder / "root/run/clutch/poweroff"
    request.parent.mkdir(parents=True)
    clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
    for servo in kit.servos:
        servo.memory[VOLTAGE] = 97
    control = clutch.start("control")
    control.wait_for("the battery is flat")
    control.wait_until(request.exists)
    assert not any(servo.is_on for servo in kit.servos)
