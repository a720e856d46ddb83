"""Print, as JSON, what TensorBoard reads under a folder or in a bucket: each run's numbers and its pictures' sizes."""

import io
import json
import sys

from PIL import Image
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

reader = EventMultiplexer().AddRunsFromDirectory(sys.argv[1]).Reload()
runs = {}
for run, tags in reader.Runs().items():
    runs[run] = {tag: [[one.step, one.value] for one in reader.Scalars(run, tag)] for tag in tags["scalars"]}
    for tag in tags["images"]:
        runs[run][tag] = [
            [one.step, Image.open(io.BytesIO(one.encoded_image_string)).size] for one in reader.Images(run, tag)
        ]
print(json.dumps(runs))
