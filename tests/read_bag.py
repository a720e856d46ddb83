"""Decode every message of a recording with rosbags, from its own definitions, and print what was in it."""

import json
import sys
from collections import Counter
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

ros = get_typestore(Stores.ROS2_HUMBLE)
counts, last = Counter(), {}
with AnyReader([Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        counts[connection.topic] += 1
        last[connection.topic] = message = reader.deserialize(data, connection.msgtype)
        assert bytes(reader.typestore.serialize_cdr(message, connection.msgtype)) == data, connection.topic
    for name in filter(ros.types.__contains__, reader.typestore.types):
        assert reader.typestore.hash_rihs01(name) == ros.hash_rihs01(name), name
tracks = [[egg.position.x, egg.position.y] for egg in last["/clutch/tracks"].eggs if egg.confirmed]
print(json.dumps({"counts": counts, "setup": json.loads(last["/clutch/setup"].data), "tracks": tracks}))
