"""Fills the history under a folder with 35 mornings and two unsure pictures. The input is a frame from /api/camera."""

import base64
import json
import sqlite3
import sys
import time
from pathlib import Path

DAYS = 35
DAY_SECONDS = 24 * 3600
HOSTILE_NAME = "=cmd|<img src=x onerror=alert(1)>"
PATH = [[0.45, 0.45], [0.8, 0.6], [1.2, 0.5], [1.3, 1.0], [0.9, 1.3], [0.5, 0.9], [0.45, 0.45]]


def add_mission(history: sqlite3.Connection, days_ago: int, jpeg: bytes) -> None:
    """Yesterday's was skipped, and the one before that left an egg."""
    row = (HOSTILE_NAME, "skipped", "its basket was full") if days_ago == 1 else ("Morning", "searched", "")
    mission = history.execute(
        "INSERT INTO missions (started, seconds, path, schedule, outcome, reason) VALUES (?, 540, ?, ?, ?, ?)",
        (int(time.time()) - days_ago * DAY_SECONDS, json.dumps(PATH), *row),
    ).lastrowid
    fates = {1: [], 2: ["collected", "unconfirmed", "unreachable"]}.get(days_ago, ["collected"] * (1 + days_ago % 4))
    for number, fate in enumerate(fates):
        place = (1.6 - 0.3 * number - 0.04 * (days_ago % 5), 1.6 - 0.1 * (days_ago % 7))
        photo = jpeg if number == 0 else None
        history.execute("INSERT INTO eggs VALUES (?, ?, ?, ?, ?, ?)", (mission, number, *place, fate, photo))


def unsure_object(x: float, y: float, width: float, height: float) -> dict[str, object]:
    outline = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
    return {"outline": outline, "guess": "egg", "score": 0.4, "unsure": True, "mark": None}


def main() -> None:
    frame = json.load(sys.stdin)
    jpeg = base64.b64decode(frame["jpeg"])
    objects = [unsure_object(*frame["eggs"][0]["bbox"]), unsure_object(100, 380, 30, 24)]
    review = json.dumps({"width": frame["width"], "height": frame["height"], "objects": objects})
    with sqlite3.connect(next(Path(sys.argv[1]).rglob("history.sqlite"))) as history:
        for days_ago in range(DAYS, 0, -1):
            add_mission(history, days_ago, jpeg)
        for _ in range(2):
            history.execute("INSERT INTO frames VALUES (NULL, ?, 0, ?, ?)", (int(time.time()), review, jpeg))


if __name__ == "__main__":
    main()
