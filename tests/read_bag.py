"""Decode every message of a recording with rosbags, from its own definitions, and print what was in it."""

import json
import sys
from collections import Counter
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

ros = get_typestore(Stores.ROS2_HUMBLE)
counts = Counter()
last = {}
with AnyReader([Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        counts[connection.topic] += 1
        message = reader.deserialize(data, connection.msgtype)
        last[connection.topic] = message
        assert bytes(reader.typestore.serialize_cdr(message, connection.msgtype)) == data, connection.topic
    # Each standard type must be defined exactly as ROS 2 defines it.
    standard_types = [name for name in reader.typestore.types if name in ros.types]
    assert standard_types
    for name in standard_types:
        assert reader.typestore.hash_rihs01(name) == ros.hash_rihs01(name), name
tracks = [[egg.position.x, egg.position.y] for egg in last["/clutch/tracks"].eggs if egg.confirmed]

# The standard topics must fit the picture and each other, as RViz and Foxglove need them to.
picture = last["/clutch/image/compressed"]
assert picture.header == last["/clutch/camera_info"].header == last["/clutch/detections_2d"].header
assert last["/clutch/camera_info"].k[0] > 0
parents = {one.child_frame_id: one.header.frame_id for one in last["/tf"].transforms}
assert parents[parents[picture.header.frame_id]] == last["/clutch/detections_3d"].header.frame_id
assert all(one.header.stamp == picture.header.stamp for one in last["/tf"].transforms)
boxes = len(last["/clutch/detections_2d"].detections)
assert boxes == len(last["/clutch/eggs"].sightings) + len(last["/clutch/hens"].sightings)
sure = [one for one in last["/clutch/detections_3d"].detections if one.results[0].hypothesis.score == 1]
assert [[one.bbox.center.position.x, one.bbox.center.position.y] for one in sure[: len(tracks)]] == tracks
print(json.dumps({"counts": counts, "setup": json.loads(last["/clutch/setup"].data), "tracks": tracks}))
