"""A client of the robot that Clutch did not write.

Usage: zenoh_client.py ENDPOINT junk, or zenoh_client.py ENDPOINT FOLDER with|without, to try a certificate.
"""

import json
import sys
import time

import zenoh

endpoint, *rest = sys.argv[1:]
settings = {"mode": "client", "connect": {"endpoints": [endpoint]}, "scouting": {"multicast": {"enabled": False}}}
if rest != ["junk"]:
    tls = {"root_ca_certificate": f"{rest[0]}/authority.pem"}
    own = {"connect_certificate": f"{rest[0]}/certificate.pem", "connect_private_key": f"{rest[0]}/key.pem"}
    settings["transport"] = {"link": {"tls": tls | own | {"enable_mtls": True} if rest[1] == "with" else tls}}
try:
    session = zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))
except zenoh.ZError:
    sys.exit("refused")
with session:
    velocities = session.declare_subscriber("clutch/cmd_vel")
    velocities.recv()
    print("heard", flush=True)
    # Zeros are a frame with nothing in it, and so is their start.
    empty = b"\0\1\0\0" + bytes(8) + b"\1\0\0\0" + bytes(28)
    for payload in [b"junk", empty[:20], empty + bytes(2 << 20)] if rest == ["junk"] else []:
        session.put("clutch/eggs", payload, congestion_control=zenoh.CongestionControl.BLOCK)
    for key in ["clutch/hens", "clutch/eggs"]:
        session.put(key, empty, congestion_control=zenoh.CongestionControl.BLOCK)
    time.sleep(0.3)
