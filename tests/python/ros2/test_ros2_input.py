"""What ROS can do to a robot: give it orders, be its camera, and be its base."""

import io
import re
import threading
import time

import numpy as np
import pytest
from PIL import Image

from lekiwi.mission import CLEAR_FLOOR_MODEL, EMPTY_PEN

# The pen and the lens, without the camera itself.
PEN = re.sub(r"\[capture\]\n.*\n", "", EMPTY_PEN)
AN_HOUR = 3600


class Base:
    """A base that stands still, with a camera that shows noise. The stamps of each lag by some seconds."""

    def __init__(self, ros, is_compressed):
        self.camera_lag = self.odometry_lag = 0
        self._ros = ros
        self._is_compressed = is_compressed
        self._camera = ros.publisher("/front", f"sensor_msgs/msg/{'Compressed' * is_compressed}Image")
        self._odometry = ros.publisher("/wheels/odom", "nav_msgs/msg/Odometry")
        self._is_done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_done.set()
        self._thread.join()

    def _run(self):
        random = np.random.default_rng(1)
        while not self._is_done.wait(0.05):
            self._send_odometry()
            self._send_picture(random.integers(0, 256, (180, 320, 3), np.uint8))

    def _send_odometry(self):
        new = self._ros.new
        pose = new(
            "geometry_msgs/Pose", new("geometry_msgs/Point", 1, 2, 0), new("geometry_msgs/Quaternion", 0, 0, 0, 1)
        )
        zero = new("geometry_msgs/Vector3", 0, 0, 0)
        self._odometry.publish(
            header=self._ros.header(time.time() - self.odometry_lag, "odom"),
            child_frame_id="base_link",
            pose=new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
            twist=new("geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", zero, zero), np.zeros(36)),
        )

    def _send_picture(self, pixels):
        header = self._ros.header(time.time() - self.camera_lag)
        if self._is_compressed:
            Image.fromarray(pixels).save(file := io.BytesIO(), "jpeg")
            self._camera.publish(header=header, format="jpeg", data=np.frombuffer(file.getvalue(), np.uint8))
        else:
            shape = {"height": 180, "width": 320, "step": 960}
            self._camera.publish(header=header, encoding="bgr8", is_bigendian=0, data=pixels.ravel(), **shape)


def start_robot(clutch, ros, more):
    table = ros.table(f'camera = "/front"\n{more}\n[ros2.base]\nodom = "/wheels/odom"')
    clutch.config.write_text(f'[bus]\nendpoint = "{clutch.endpoint}"\n{PEN}{table}')
    return clutch.start("run --engine cpu --threads 1 --model", CLEAR_FLOOR_MODEL)


def turn_rates(velocities):
    return [getattr(velocity, "twist", velocity).angular.z for velocity in velocities]


def await_halt(robot, velocities):
    """It ends with zeros, and then leaves the topic to others."""

    def is_silent():
        count = len(velocities)
        time.sleep(0.5)
        return len(velocities) == count

    robot.wait_until(is_silent)
    assert not any(turn_rates(velocities[-5:]))
    velocities.clear()


@pytest.mark.parametrize(("distribution", "velocity_type"), [("jazzy", "TwistStamped"), ("humble", "Twist")])
def test_it_drives_a_base_only_on_fresh_pictures_and_fresh_odometry(clutch, ros, distribution, velocity_type):
    ros.is_humble = distribution == "humble"
    robot = start_robot(clutch, ros, f'distribution = "{distribution}"\naccept_orders = true')
    assert ros.await_topic("/cmd_vel") == f"geometry_msgs/msg/{velocity_type}"
    velocities = ros.subscribe("/cmd_vel")
    transforms = ros.subscribe("/tf")
    base = Base(ros, is_compressed=ros.is_humble)
    base.camera_lag = AN_HOUR
    with base:
        robot.wait_for("a played bag")
        assert not ros.call("/clutch/start").success and not any(turn_rates(velocities))

        base.camera_lag = 0
        robot.wait_until(lambda: ros.call("/clutch/start").success)
        for lag, seconds in [("camera_lag", AN_HOUR), ("camera_lag", -5), ("odometry_lag", AN_HOUR)]:
            robot.wait_until(lambda: any(turn_rates(velocities)))
            setattr(base, lag, seconds)
            await_halt(robot, velocities)
            setattr(base, lag, 0)

        robot.wait_until(lambda: any(turn_rates(velocities)))
        assert ros.call("/clutch/stop").success
        await_halt(robot, velocities)
        refusal = ros.call("/clutch/start")
        assert not refusal.success and "stopped" in refusal.message and not velocities

    children = {one.child_frame_id for message in transforms for one in message.transforms}
    assert children == {"clutch/map", "clutch/base_footprint", "clutch/base_link"}


def test_a_robot_that_is_told_to_end_halts_its_base(clutch, ros):
    robot = start_robot(clutch, ros, "accept_orders = true")
    velocities = ros.subscribe("/cmd_vel")
    with Base(ros, is_compressed=False):
        robot.wait_until(lambda: ros.call("/clutch/start").success)
        robot.wait_until(lambda: any(turn_rates(velocities)))
        robot.child.terminate()
        assert robot.finish() == 0
    robot.wait_until(lambda: turn_rates(velocities)[-1] == 0)


def test_by_default_only_a_stop_is_taken_and_browsing_gives_no_order(clutch, ros):
    robot = start_robot(clutch, ros, "")
    status = ros.subscribe("/clutch/status")
    for order in ["start", "home", "pause", "emptied"]:
        refusal = ros.call(f"/clutch/{order}")
        assert not refusal.success and "accept_orders" in refusal.message
    assert set(ros.services().values()) == {"std_srvs/srv/Trigger"} and len(ros.services()) == 5
    (server,) = ros.session.liveliness().get(f"@ros2_lv/{ros.domain}/*/*/*/SS/*/*/*/%clutch%stop/**")
    assert ros.trigger_hash() in str(server.ok.key_expr)

    assert not list(ros.session.get("**", attachment=bytes(33)))
    assert not list(ros.session.get("clutch/command", payload=bytes([0, 1, 0, 0, *range(8), 0])))
    status.clear()
    robot.wait_until(lambda: len(status) > 2)
    assert status[-1].state == "idle"
    assert ros.call("/clutch/stop").success
    robot.wait_until(lambda: status[-1].state == "stopped")


def test_a_simulation_never_drives_the_configured_base(clutch, ros):
    clutch.config.write_text(ros.table("accept_orders = true\n[ros2.base]"))
    robot = clutch.start("sim --coop bare --modelled --wheels")
    status = ros.subscribe("/clutch/status")
    robot.wait_until(lambda: status and status[-1].state == "searching")
    assert "/cmd_vel" not in ros.topics()
    assert ros.call("/clutch/pause").success
    robot.wait_until(lambda: status[-1].state == "paused")


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ('endpoint = "tcp/desk.invalid:7447"', "allow_unencrypted"),
        ('endpoint = "tls/desk.invalid:7447"', "certificates"),
        ('namespace = "coop/*"', "letters, digits and _"),
        ("domain = 240", "0 to 232"),
        ('distribution = "foxy"', "humble"),
        ('camera = "/front"\n[capture]\ndevice = "/dev/video2"', "keep one"),
        ('[ros2.base]\n[body]\nkind = "lekiwi"', "remote"),
    ],
)
def test_a_table_that_cannot_work_is_refused_with_its_line(clutch, table, remedy):
    clutch.config.write_text(f"[ros2]\n{table}\n")
    status, output = clutch.run("init --check")
    assert status == 1 and "robot.toml" in output and remedy in output, output


def test_the_flag_needs_consent_too(clutch):
    clutch.config.write_text("")
    status, output = clutch.run("sim --ros2 tcp/desk.invalid:7447")
    assert status == 1 and "allow_unencrypted" in output
