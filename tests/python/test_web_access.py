"""Who may use the page: other sites, unpaired devices, guessers and floods."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lekiwi.dimensions import REPOSITORY
from lekiwi.page import Page
from lekiwi.program import free_port, wait_until

OTHER_SITE = "https://other.example"


def all_routes():
    """Each route's method and path, from the source, so that a new one is tested too."""
    source = (REPOSITORY / "deploy/web/src/api/mod.rs").read_text()
    routes = [("GET", "/app.js"), ("POST", "/api/orders/stop")]
    for path, handlers in re.findall(r'\.route\("([^"]+)", (.*)\)', source):
        methods = re.findall(r"\b(get|post|put|delete)\(", handlers)
        routes += [(method.upper(), re.sub(r"{\w+}", "1", path)) for method in methods]
    assert len(routes) > 35
    return routes


@pytest.fixture
def local(clutch):
    clutch.config.write_text(f'[bus]\nendpoint = "{clutch.endpoint}"\n')
    clutch.start("control")
    page = Page.of(clutch.start("web --listen 0"))
    page.wait_for_state("idle")
    return page


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def invite(clutch, words):
    status, output = clutch.run(f"web {words} --json")
    assert status == 0, output
    return json.loads(output.splitlines()[-1])["code"]


@pytest.fixture
def remote(clutch, local):
    """The page as the network sees it. Its certificate is checked."""
    port = free_port()
    invite(clutch, f"open 127.0.0.1:{port}")
    wait_until(lambda: is_listening(port), lambda: "the page was not opened")
    return Page(port, next(clutch.folder.rglob("certificate.pem")))


def pair(page, code, name="Phone"):
    answer = page.request("POST", "/api/pair", {"code": code, "name": name})
    if answer.status == 204:
        page.cookie = answer.headers["Set-Cookie"].split(";")[0]
    return answer


def test_another_site_gets_nothing_from_any_route_on_loopback(local):
    for headers in [
        {"Origin": OTHER_SITE},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": f"rebound.example:{local.port}", "Origin": f"http://rebound.example:{local.port}"},
    ]:
        for method, path in all_routes():
            assert local.request(method, path, {}, headers).status == 403, (method, path, headers)
    assert local.get("state")["robot"]["state"] == "idle"

    link = local.request("GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert link.status == 200 and "frame-ancestors 'none'" in link.headers["Content-Security-Policy"]
    assert local.request("GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}).status == 403


def test_every_route_needs_a_paired_device_once_it_is_open(remote, local):
    for cookie in [None, "__Host-clutch=guess"]:
        remote.cookie = cookie
        statuses = {remote.request(method, path, {}).status for method, path in all_routes()}
        assert statuses <= {401, 429} and 401 in statuses
    assert local.get("state")["robot"]["state"] == "idle"


def test_a_code_pairs_one_device_which_is_listed_and_can_be_revoked(clutch, remote):
    code = invite(clutch, "pair")
    answer = pair(remote, code, "<b>Ann's\u202e phone")
    assert all(word in answer.headers["Set-Cookie"] for word in ["Secure", "HttpOnly", "SameSite"])
    assert pair(remote, code).status == 403
    assert remote.order("stop")["obeyed"]
    assert remote.request("POST", "/api/orders/release", headers={"Origin": OTHER_SITE}).status == 403

    device = json.loads(clutch.run("web devices --json")[1])
    assert device["name"] == "<b>Ann's\u202e phone" and remote.get("devices")["this_device"] == device["id"]
    assert clutch.run(f"web revoke {device['id']}")[0] == 0
    assert remote.request("GET", "/api/state").status == 401
    assert clutch.run("web close")[0] == 0
    wait_until(lambda: not is_listening(remote.port), lambda: "the page stayed open")


def test_guessing_is_stopped_even_for_the_right_code(clutch, remote):
    code = invite(clutch, "pair")
    statuses = [pair(remote, "2222222222").status for _ in range(8)]
    assert statuses[:5] == [403] * 5 and statuses[-1] == 429
    assert pair(remote, code).status == 429


def test_the_secrets_are_kept_from_other_users(clutch, remote):
    assert next(clutch.folder.rglob("certificate.pem")).parent.stat().st_mode & 0o077 == 0


def test_large_or_wrong_requests_are_refused_with_a_reason(local):
    assert local.request("PUT", "/api/schedules", {"time_zone": "x" * 70_000, "schedules": []}).status == 413
    assert local.request("GET", "/api/state", headers={"Padding": "x" * 20_000}).status == 431
    assert local.request("PUT", "/api/schedules", {}, {"Content-Type": "text/plain"}).status == 415
    nested = json.loads("[" * 200 + "]" * 200)
    for method, path in all_routes():
        if method == "PUT":
            answer = local.request(method, path, nested)
            assert 400 <= answer.status < 500 and answer.json["error"], path


def test_a_flood_is_refused_and_a_stop_is_not(local):
    def flood(_):
        """Many requests on one connection, sent without waiting for their answers."""
        with socket.create_connection(("127.0.0.1", local.port)) as connection:
            request = b"GET /api/task HTTP/1.1\r\nHost: localhost\r\n"
            stop = b"POST /api/orders/stop HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
            connection.sendall((request + b"\r\n") * 600 + stop)
            return re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read())

    with ThreadPoolExecutor(4) as pool:
        floods = list(pool.map(flood, range(4)))
    assert any(b"429" in statuses for statuses in floods)
    assert all(statuses[-1] == b"200" for statuses in floods)


def test_a_stop_that_no_controller_answers_is_kept_and_reported_loudly(clutch):
    clutch.config.write_text(f'[bus]\nendpoint = "{clutch.endpoint}"\n')
    page = Page.of(clutch.start("web --listen 0"))
    assert page.get("state")["robot"] is None
    answer = page.request("POST", "/api/orders/stop")
    assert answer.status == 409 and "MAY STILL BE MOVING" in answer.json["words"]
    clutch.start("control")
    page.wait_for_state("stopped")
