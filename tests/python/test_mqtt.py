"""The simulated robot on a real Mosquitto, and its webhook."""

import json
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import jinja2
import paho.mqtt.client as paho
import pytest

from lekiwi.page import Page
from lekiwi.program import free_port, wait_until

ORDER = "clutch/coop/order"
# The keys of Home Assistant's MQTT integration, from the page of each platform: those that it requires, and those of
# the optional ones that a robot could use.
COMMON = {"availability_topic", "device", "icon", "json_attributes_topic", "name", "origin", "unique_id"}
SCHEMA = {
    "sensor": ({"state_topic"}, {"device_class", "state_class", "unit_of_measurement", "value_template"}),
    "binary_sensor": ({"state_topic"}, {"device_class", "value_template"}),
    "image": ({"image_topic"}, {"content_type"}),
    "button": ({"command_topic"}, {"payload_press"}),
}
VALUES = {
    "device_class": {"battery", "problem"},
    "state_class": {"measurement", "total", "total_increasing"},
}
DEVICE_KEYS = {"identifiers", "manufacturer", "model", "name", "sw_version"}


class Broker:
    """Mosquitto, with a client that keeps every message. A second port has TLS, and takes only one user."""

    def __init__(self, folder):
        self.port, self.tls_port = free_port(), free_port()
        self.folder = folder
        folder.mkdir()
        new_key = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        for command in [
            f"{new_key} -subj /CN=authority -keyout ca.key -out ca.pem",
            f"{new_key} -subj /CN=broker -keyout broker.key -out broker.pem -CA ca.pem -CAkey ca.key"
            " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
            "mosquitto_passwd -c -b passwords clutch secret",
        ]:
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        (folder / "mosquitto.conf").write_text(
            f"user root\nper_listener_settings true\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker.key\npassword_file passwords\n"
        )
        self.start()

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", "mosquitto.conf"], cwd=self.folder, stderr=subprocess.DEVNULL)
        self.messages = []
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_message = lambda _client, _data, message: self.messages.append((message.topic, message.payload))
        subscribed = threading.Event()
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.connect_async("127.0.0.1", self.port)
        self.client.loop_start()
        wait_until(subscribed.is_set, lambda: "Mosquitto did not start")

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
        self.process.kill()
        self.process.wait()

    def wait_for(self, name, condition=bool):
        """Gives the newest payload of a topic of the robot's, once it meets the condition."""
        topic = f"clutch/coop/{name}"

        def is_met():
            payload = dict(self.messages).get(topic)
            return payload is not None and condition(payload)

        wait_until(is_met, lambda: f"{topic} has {dict(self.messages).get(topic)}", period=0.05)
        return dict(self.messages)[topic]

    def receipt(self, order, retain=False):
        self.messages.append(("clutch/coop/receipt", b""))
        self.client.publish(ORDER, order, qos=1, retain=retain)
        return json.loads(self.wait_for("receipt"))

    def entities(self):
        configs = {topic: payload for topic, payload in dict(self.messages).items() if topic.endswith("/config")}
        return {tuple(topic.split("/")[1:4:2]): json.loads(payload) for topic, payload in configs.items() if payload}


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path / "broker")
    yield broker
    broker.stop()


def start_robot(clutch, flags="--modelled"):
    clutch.config.write_text("")
    process = clutch.start(f"sim --coop bare --pen 1.8 --eggs 1 --hens 0 --threads 1 --web 0 {flags}")
    page = Page.of(process)
    page.wait_for("state", lambda now: now["robot"] and now["sight"] == "clear")
    return process, page


def settings(broker, **more):
    return {"host": "127.0.0.1", "port": broker.port, "tls": False, "robot_name": "coop"} | more


@pytest.mark.slow
def test_home_assistant_is_given_valid_entities_that_follow_a_mission(clutch, broker):
    alerts = []

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    ntfy = HTTPServer(("127.0.0.1", 0), Ntfy)
    threading.Thread(target=ntfy.serve_forever, daemon=True).start()
    robot, page = start_robot(clutch, f"--listen {clutch.endpoint}")
    page.call("PUT", "webhook", {"url": f"http://127.0.0.1:{ntfy.server_port}/eggs", "token": "secret"})
    page.call("PUT", "mqtt", settings(broker, accept_orders=True))
    broker.wait_for("state")

    entities = broker.entities()
    for (component, name), config in entities.items():
        required, optional = SCHEMA[component]
        assert required <= set(config) <= required | optional | COMMON, name
        assert all(config[key] in allowed for key, allowed in VALUES.items() if key in config), name
        assert set(config["device"]) <= DEVICE_KEYS and config["device"]["identifiers"] and config["origin"]["name"]
        assert dict(broker.messages)[config["availability_topic"]] == b"online"
    assert len({config["unique_id"] for config in entities.values()}) == len(entities) == 11

    def shown():
        state = json.loads(dict(broker.messages)["clutch/coop/state"])
        templates = {
            name: config["value_template"] for (_, name), config in entities.items() if "state_topic" in config
        }
        return {name: jinja2.Template(template).render(value_json=state) for name, template in templates.items()}

    assert shown() == {"state": "idle", "eggs_today": "0", "battery": "80", "basket": "0", "problem": "OFF"}
    assert broker.receipt(entities["button", "start"]["payload_press"])["obeyed"]
    assert broker.wait_for("picture").startswith(b"\xff\xd8")
    status, output = clutch.run(f"send start --wait --connect {clutch.endpoint}")
    assert status == 0 and "1 collected" in output, output
    robot.wait_until(lambda: shown()["state"] == "done" and alerts)
    assert (shown()["eggs_today"], shown()["basket"]) == ("1", "1")

    [(headers, body)] = alerts
    assert (headers["Title"], headers["Authorization"]) == ("The mission is done", "Bearer secret")
    assert body.startswith(b"Eggs collected: 1.")
    assert "secret" not in json.dumps(page.get("webhook"))
    ntfy.shutdown()

    robot.child.send_signal(signal.SIGKILL)
    broker.wait_for("availability", lambda payload: payload == b"offline")


def test_only_a_stop_is_taken_until_orders_are_switched_on_and_never_a_retained_start(clutch, broker):
    _, page = start_robot(clutch)
    page.call("PUT", "mqtt", settings(broker))
    broker.wait_for("state")
    assert [name for component, name in broker.entities() if component == "button"] == ["stop"]
    assert "switched off" in broker.receipt("start", retain=True)["words"]

    # The broker now holds that order for the next connection.
    broker.messages.clear()
    page.call("PUT", "mqtt", settings(broker, accept_orders=True))
    assert b"retained" in broker.wait_for("receipt")
    assert "retained" in broker.receipt("start", retain=True)["words"]
    assert "no order" in broker.receipt("release")["words"]
    assert page.get("state")["robot"]["mission"]["outcome"] == "none"

    broker.messages.clear()
    page.call("PUT", "mqtt", settings(broker))
    broker.wait_for("receipt", lambda payload: b"switched off" in payload)
    assert broker.receipt("STOP")["obeyed"]
    page.wait_for_state("stopped")


def test_it_announces_itself_again_when_the_broker_or_home_assistant_restarts(clutch, broker):
    _, page = start_robot(clutch)
    page.call("PUT", "mqtt", settings(broker))
    broker.wait_for("state")
    broker.stop()
    page.wait_for("mqtt", lambda link: not link["connected"] and link["error"])
    broker.start()
    broker.wait_for("state")
    broker.messages.clear()
    broker.client.publish("homeassistant/status", "online")
    broker.wait_for("state")
    assert len(broker.entities()) == 7


def test_tls_checks_the_broker_and_another_machine_needs_it_or_consent(clutch, broker):
    _, page = start_robot(clutch)
    refusal = page.request("PUT", "/api/mqtt", settings(broker, host="broker.invalid"))
    assert refusal.status == 422 and "switch TLS on" in refusal.json["error"]

    secure = settings(broker, port=broker.tls_port, tls=True, username="clutch", password="secret")
    page.call("PUT", "mqtt", secure)
    assert "certificate" in page.wait_for("mqtt", lambda link: link["error"])["error"]
    page.call("PUT", "mqtt", secure | {"authority": (broker.folder / "ca.pem").read_text()})
    link = page.wait_for("mqtt", lambda link: link["connected"])
    assert link["has_password"] and "secret" not in json.dumps(link)
    broker.wait_for("state")
