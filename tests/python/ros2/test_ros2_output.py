"""What ROS sees of a simulated robot and of a replay."""

import io
import json
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import zenoh
from PIL import Image
from scipy.spatial.transform import Rotation
from zenoh_ros2_sdk.attachment import Attachment

from lekiwi.program import free_port

SMALL_PEN = "sim --coop bare --pen 1.8 --eggs 1 --hens 0 --threads 1"


def seconds(message):
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


def tree(*topics):
    """The last transform of each frame, by its name."""
    return {one.child_frame_id: one for topic in topics for message in topic for one in message.transforms}


def matrix(translation, rotation):
    result = np.eye(4)
    result[:3, :3] = Rotation.from_quat([rotation.x, rotation.y, rotation.z, rotation.w]).as_matrix()
    result[:3, 3] = [translation.x, translation.y, translation.z]
    return result


def pose_in(root, frame, frames):
    if frame == root:
        return np.eye(4)
    link = frames[frame]
    return pose_in(root, link.header.frame_id, frames) @ matrix(link.transform.translation, link.transform.rotation)


def test_a_simulated_robot_is_a_node_whose_pictures_detections_and_frames_agree(clutch, ros):
    clutch.config.write_text(ros.table())
    robot = clutch.start(SMALL_PEN)
    ros.await_topic("/diagnostics")
    topics = ros.topics()
    received = {topic: ros.subscribe(topic, topic == "/tf_static") for topic in topics}
    del received["/clutch/robot_description"]
    assert len(topics) == 19
    for topic, type_name in topics.items():
        (publisher,) = ros.info(topic).publishers
        assert (publisher.node_name, publisher.node_namespace) == ("clutch", "/clutch")
        assert publisher.type_hash == ros.hash(type_name), topic

    def frames_with_an_egg():
        raw, compressed = (set(map(seconds, received[f"/clutch/{topic}"])) for topic in ["image", "image/compressed"])
        pictures = raw & compressed & set(map(seconds, received["/clutch/camera_info"]))
        boxes = {seconds(found) for found in received["/clutch/detections_2d"] if found.detections}
        return [one for one in received["/clutch/detections_3d"] if one.detections and seconds(one) in pictures & boxes]

    robot.wait_until(lambda: all(received.values()) and len(frames_with_an_egg()) > 3)
    robot.wait_until(lambda: abs(received["/clutch/odom"][-1].twist.twist.angular.z) > 0.3)
    assert ros.call("/clutch/stop").success
    for topic, messages in received.items():
        assert not hasattr(messages[0], "header") or abs(seconds(messages[-1]) - time.time()) < 60, topic

    # The egg's place, taken through tf and the calibration, is in its box.
    tracks = frames_with_an_egg()[-1]
    at_that_time = [one for one in received["/tf"] if seconds(one.transforms[0]) <= seconds(tracks)]
    frames = tree(received["/tf_static"], at_that_time)
    info, boxes, raw, compressed = (
        next(one for one in received[f"/clutch/{topic}"] if seconds(one) == seconds(tracks))
        for topic in ["camera_info", "detections_2d", "image", "image/compressed"]
    )
    centre = tracks.detections[0].bbox.center
    egg = matrix(centre.position, centre.orientation)[:, 3]
    x, y, z, _ = np.linalg.inv(pose_in(tracks.header.frame_id, info.header.frame_id, frames)) @ egg
    assert info.distortion_model == "equidistant"
    angle = np.arctan2(np.hypot(x, y), z)
    radius = angle * (1 + sum(term * angle ** (2 * power + 2) for power, term in enumerate(info.d)))
    pixel = (info.k.reshape(3, 3) @ [*(radius * np.array([x, y]) / np.hypot(x, y)), 1])[:2]
    box = boxes.detections[0].bbox
    assert boxes.detections[0].results[0].hypothesis.class_id == "egg"
    assert np.hypot(*(pixel - [box.center.position.x, box.center.position.y])) < max(box.size_x, 10)

    pixels = np.asarray(Image.open(io.BytesIO(compressed.data)))
    assert np.abs(raw.data.reshape(info.height, info.width, 3).astype(int) - pixels).mean() < 2

    # The robot's place in the pen is the same by tf as by its status, once it keeps still.
    def misplacement():
        position = received["/clutch/status"][-1].pose.position
        by_tf = pose_in("map", "base_footprint", tree(received["/tf"]))[:2, 3]
        return np.hypot(*(by_tf - [position.x, position.y]))

    robot.wait_until(lambda: misplacement() < 0.005)
    assert received["/clutch/map"][-1].header.frame_id == "map" and 0 in received["/clutch/floor"][-1].data
    assert 7 < received["/clutch/battery_state"][-1].voltage < 8.5
    robot.wait_until(lambda: any(one.status[0].message == "stopped" for one in received["/diagnostics"]))


@pytest.mark.parametrize(("body", "joint_count"), [("spotmicro", 18), ("lekiwi", 9)])
def test_a_late_subscriber_gets_a_description_that_the_joints_and_tf_follow(clutch, ros, body, joint_count):
    # The SDK finds what is latched only on a topic whose name has one part.
    clutch.config.write_text(ros.table('namespace = "/"'))
    robot = clutch.start(f"{SMALL_PEN} --modelled --body {body}")
    joints = ros.subscribe("/joint_states")
    moving = ros.subscribe("/tf")
    robot.wait_until(lambda: len(joints) > 60)
    (description,) = ros.subscribe("/robot_description", is_latched=True)
    fixed = ros.subscribe("/tf_static", is_latched=True)
    assert ros.subscribe("/robot_description") == []

    state = joints[-10]
    frames = tree(fixed, [one for one in moving if one.transforms[0].header.stamp == state.header.stamp])
    positions = dict(zip(state.name, state.position, strict=True))
    urdf = ElementTree.fromstring(description.data)
    assert len(positions) == joint_count == len(urdf.findall("joint")) - 1
    for joint in urdf.findall("joint"):
        origin, axis = joint.find("origin"), joint.find("axis")
        expected = np.eye(4)
        expected[:3, 3] = origin.get("xyz").split()
        rotation = Rotation.from_euler("xyz", np.array(origin.get("rpy").split(), float))
        if axis is not None:
            motion = np.array(axis.get("xyz").split(), float) * positions[joint.get("name")]
            if joint.get("type") == "prismatic":
                expected[:3, 3] += rotation.apply(motion)
            else:
                rotation = rotation * Rotation.from_rotvec(motion)
        expected[:3, :3] = rotation.as_matrix()
        found = pose_in(joint.find("parent").get("link"), joint.find("child").get("link"), frames)
        assert np.allclose(found, expected, atol=1e-5), joint.get("name")


def test_zenohs_advanced_subscriber_gets_what_is_latched_from_a_node_that_comes_later_or_earlier(clutch, ros):
    """rmw_zenoh itself subscribes in this way."""
    key = f"{ros.domain}/tf_static/tf2_msgs::msg::dds_::TFMessage_/{ros.hash('tf2_msgs/msg/TFMessage')}"
    clutch.config.write_text(ros.table())
    history = zenoh.ext.HistoryConfig(detect_late_publishers=True, max_samples=1)
    early, late = [], []
    with zenoh.ext.declare_advanced_subscriber(ros.session, key, early.append, history=history):
        robot = clutch.start(f"{SMALL_PEN} --modelled")
        robot.wait_until(lambda: early)
    with zenoh.ext.declare_advanced_subscriber(ros.session, key, late.append, history=history):
        robot.wait_until(lambda: late)
    assert Attachment.from_bytes(late[0].attachment.to_bytes()).sequence_id == 1


def test_each_message_has_its_attachment_and_no_byte_too_many_also_for_humble(clutch, ros):
    ros.is_humble = True
    clutch.config.write_text(ros.table('distribution = "humble"'))
    samples = []
    with ros.session.declare_subscriber(f"{ros.domain}/**", samples.append):
        robot = clutch.start(f"{SMALL_PEN} --modelled")
        robot.wait_until(lambda: len({str(sample.key_expr) for sample in samples}) >= 17 and len(samples) > 500)
    last = {}
    for sample in samples:
        *_, dds_type, type_hash = str(sample.key_expr).split("/")
        assert type_hash == "TypeHashNotSupported"
        type_name = dds_type.replace("::dds_", "").replace("::", "/").removesuffix("_")
        data = sample.payload.to_bytes()
        assert ros.types.serialize_cdr(ros.types.deserialize_cdr(data, type_name), type_name) == data, type_name
        attachment = Attachment.from_bytes(sample.attachment.to_bytes())
        assert len(sample.attachment) == 33 and abs(attachment.timestamp_ns / 1e9 - time.time()) < 600
        gid, sequence = last.get(str(sample.key_expr), (attachment.gid, 0))
        assert attachment.gid == gid and attachment.sequence_id > sequence
        last[str(sample.key_expr)] = gid, attachment.sequence_id
    assert len({gid for gid, _ in last.values()}) == len(last)
    assert ros.call("/clutch/stop").success


def test_a_replay_publishes_by_its_flag_alone_and_takes_no_orders(clutch, ros, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(ros.domain))
    clutch.config.write_text("")
    assert clutch.run("synth views --count 4 --one-coop")[0] == 0
    flags = f"--json --no-view --wait --listen {clutch.endpoint} --ros2 {ros.endpoint}"
    replay = clutch.start(f"replay {flags}", next((clutch.folder / "views").rglob("*.jpg")).parent)
    ros.await_topic("/diagnostics")
    assert ros.services() == {}
    found = ros.subscribe("/clutch/detections_2d")
    assert replay.finish() == 0
    frames = [json.loads(line) for line in replay.output.splitlines() if line.startswith("{")]
    replay.wait_until(lambda: len(found) == len(frames))
    boxes = [one.bbox for frame in found for one in frame.detections if one.results[0].hypothesis.class_id == "egg"]
    corners = [[box.center.position.x - box.size_x / 2, box.center.position.y - box.size_y / 2] for box in boxes]
    assert corners and np.allclose(corners, [egg["bbox"][:2] for frame in frames for egg in frame["eggs"]], atol=0.1)


def test_a_router_is_found_under_tls_when_it_starts_late_and_when_it_comes_back(clutch, ros):
    endpoint = f"tls/localhost:{free_port()}"
    clutch.config.write_text("")
    assert clutch.run("certify keys --host localhost")[0] == 0
    keys = clutch.folder / "keys" / "robot"
    tls = {
        "enable_mtls": True,
        "root_ca_certificate": str(keys / "authority.pem"),
        "listen_certificate": str(keys / "certificate.pem"),
        "listen_private_key": str(keys / "key.pem"),
    }
    clutch.config.write_text(
        f'[ros2]\nendpoint = "{endpoint}"\ncertificates = "keys/desktop"\ndomain = 3\nnamespace = "coop/one"'
    )
    robot = clutch.start(f"{SMALL_PEN} --modelled")
    for _ in range(2):
        robot.wait_for("no router answers")
        tokens = []
        with ros.open_router(endpoint, transport={"link": {"tls": tls}}) as router:
            with router.liveliness().declare_subscriber("@ros2_lv/3/*/0/0/NN/**", tokens.append, history=True):
                robot.wait_until(lambda tokens=tokens: tokens)
            robot.wait_for("joined ROS 2")
        assert str(tokens[0].key_expr).endswith("/NN/%/%coop%one/clutch")
