"""A client of the page's HTTP interface."""

import http.client
import json
import re
import ssl
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .program import MAX_WAIT, Process, wait_until


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Page:
    def __init__(self, port: int, certificate: Path | None = None) -> None:
        self.port = port
        self.tls = ssl.create_default_context(cafile=certificate) if certificate else None
        self.cookie: str | None = None

    @classmethod
    def of(cls, process: Process) -> "Page":
        process.wait_for("open http://")
        return cls(int(re.findall(r"open http://127.0.0.1:(\d+)/", process.output)[0]))

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=MAX_WAIT, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=MAX_WAIT)

    def request(self, method: str, path: str, value: Any = ..., headers: dict[str, str] | None = None) -> Answer:
        own = {"Content-Type": "application/json"} | ({"Cookie": self.cookie} if self.cookie else {})
        with closing(self.connect()) as connection:
            connection.request(method, path, None if value is ... else json.dumps(value), own | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def call(self, method: str, route: str, value: Any = ...) -> Any:
        """It must succeed."""
        answer = self.request(method, f"/api/{route}", value)
        assert answer.status < 300, (route, answer.body)
        return answer.json if answer.body else None

    def get(self, route: str) -> Any:
        return self.call("GET", route)

    def wait_for(self, route: str, condition: Callable[[Any], object], limit: float = MAX_WAIT) -> Any:
        """Gives the first answer that meets the condition."""
        answers: list[Any] = []

        def is_met() -> object:
            answers[:] = [self.get(route)]
            return answers[0] is not None and condition(answers[0])

        wait_until(is_met, lambda: f"the last answer was {answers}"[:2000], period=0.1, limit=limit)
        return answers[0]

    def wait_for_state(self, state: str) -> None:
        self.wait_for("state", lambda now: now["robot"] and now["robot"]["state"] == state)

    def order(self, order: str) -> Any:
        return self.call("POST", f"orders/{order}")

    def answer(self, words: str, text: str = "") -> None:
        """Waits for the task's next question, which must have these words, and answers it."""
        task = self.wait_for("task", lambda task: task["question"] or task["state"] != "running")
        assert task["question"] and words in task["question"]["question"], task
        self.call("POST", "task/answer", {"question_number": task["question_number"], "text": text})

    def finish_task(self) -> Any:
        return self.wait_for("task", lambda task: task["state"] != "running")
