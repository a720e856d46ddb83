"""A zenoh router in the place of rmw_zenohd, and ROBOTIS's own implementation of rmw_zenoh as the other nodes."""

import json
from contextlib import ExitStack, closing

import pytest
import zenoh
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from zenoh_ros2_sdk import ROS2Publisher, ROS2ServiceClient, ROS2Subscriber, discovery
from zenoh_ros2_sdk.qos import QosDurability, QosProfile
from zenoh_ros2_sdk.session import ZenohSession
from zenoh_ros2_sdk.utils import compute_service_type_hash

from lekiwi.dimensions import REPOSITORY
from lekiwi.program import free_port, wait_until

DOMAIN = 7
# ROS gives a message without fields this one.
TRIGGER = {
    "request_definition": "uint8 structure_needs_at_least_one_member",
    "response_definition": "bool success\nstring message",
}
# rosbags lacks these. A test in core/bus compares their hashes with those that ROS generates.
VISION_TYPES = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


def load_types():
    store = get_typestore(Stores.EMPTY)
    store.register(get_typestore(Stores.ROS2_JAZZY).fielddefs)
    for name, text in VISION_TYPES.items():
        store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    for file in (REPOSITORY / "core" / "bus" / "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"clutch_msgs/msg/{file.stem}"))
    return store


def zenoh_settings(mode, **more):
    closed = {"multicast": {"enabled": False}, "gossip": {"enabled": False}}
    return json.dumps({"mode": mode, "scouting": closed, "listen": {"endpoints": []}, **more})


def open_router(endpoint, **more):
    settings = zenoh_settings("router", listen={"endpoints": [endpoint]}, timestamping={"enabled": True}, **more)
    return zenoh.open(zenoh.Config.from_json5(settings))


class Ros:
    """Each call is given its type's definition and hash, since the SDK would otherwise fetch them from the internet."""

    domain = DOMAIN
    open_router = staticmethod(open_router)

    def __init__(self, port, entities):
        self.endpoint = f"tcp/127.0.0.1:{port}"
        self.types = load_types()
        self.is_humble = False
        self._entities = entities
        self._place = {"domain_id": DOMAIN, "router_port": port}
        manager = entities.enter_context(closing(ZenohSession.get_instance("127.0.0.1", port)))
        manager.store = self.types
        manager._registered_types = {name: name for name in self.types.types}
        self.session = manager.session

    def table(self, more=""):
        return f'[ros2]\nendpoint = "{self.endpoint}"\ndomain = {DOMAIN}\n{more}\n'

    def hash(self, type_name):
        return "TypeHashNotSupported" if self.is_humble else self.types.hash_rihs01(type_name)

    def new(self, type_name, *fields, **named):
        return self.types.types[type_name.replace("/", "/msg/")](*fields, **named)

    def header(self, seconds, frame=""):
        stamp = self.new("builtin_interfaces/Time", int(seconds), int(seconds % 1 * 1e9))
        return self.new("std_msgs/Header", stamp, frame)

    def topics(self):
        return {name: types[0] for name, types in discovery.get_topic_names_and_types(**self._place)}

    def services(self):
        return {name: types[0] for name, types in discovery.get_service_names_and_types(**self._place)}

    def info(self, topic):
        return discovery.get_topic_info(topic, verbose=True, **self._place)

    def await_topic(self, topic):
        wait_until(lambda: topic in self.topics(), lambda: f"{topic} is not among {self.topics()}")
        return self.topics()[topic]

    def subscribe(self, topic, is_latched=False):
        """Gives a list that fills with the topic's messages."""
        type_name = self.await_topic(topic)
        messages = []
        qos = QosProfile(durability=QosDurability.TRANSIENT_LOCAL) if is_latched else None
        subscriber = ROS2Subscriber(
            topic, type_name, messages.append, type_hash=self.hash(type_name), qos=qos, **self._place
        )
        self._entities.callback(subscriber.close)
        return messages

    def publisher(self, topic, type_name):
        publisher = ROS2Publisher(topic, type_name, type_hash=self.hash(type_name), **self._place)
        self._entities.callback(publisher.close)
        return publisher

    def trigger_hash(self):
        return self.hash("") if self.is_humble else compute_service_type_hash("std_srvs/srv/Trigger", **TRIGGER)

    def call(self, service):
        wait_until(lambda: service in self.services(), lambda: f"{service} is not among {self.services()}")
        client = ROS2ServiceClient(
            service, "std_srvs/srv/Trigger", type_hash=self.trigger_hash(), timeout=60, **TRIGGER, **self._place
        )
        with closing(client):
            return client.call(structure_needs_at_least_one_member=0)


@pytest.fixture
def ros(tmp_path, monkeypatch):
    port = free_port()
    settings = tmp_path / "session.json5"
    settings.write_text(zenoh_settings("peer"))
    monkeypatch.setenv("ZENOH_SESSION_CONFIG_URI", str(settings))
    monkeypatch.delenv("ZENOH_CONFIG_OVERRIDE", raising=False)
    monkeypatch.setattr(ZenohSession, "_instance", None)
    with open_router(f"tcp/127.0.0.1:{port}"), ExitStack() as entities:
        yield Ros(port, entities)
