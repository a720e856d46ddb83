-- Version 1 of the history. Times are seconds since 1970, and lengths are metres in the pen's frame.

-- A mission, or a scheduled one that was skipped.
CREATE TABLE missions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The controller's id for it; NULL if it was skipped.
    controller_id INTEGER UNIQUE,
    -- NULL if the clock was not set.
    started INTEGER,
    seconds REAL NOT NULL DEFAULT 0,
    -- The name of the schedule that started it.
    schedule TEXT,
    -- As in MissionSummary.msg, or 'skipped'.
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    -- JSON: [[x, y], ...]
    path TEXT NOT NULL DEFAULT '[]'
) STRICT;
CREATE INDEX missions_by_start ON missions (started);

CREATE TABLE eggs (
    mission INTEGER NOT NULL REFERENCES missions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL,
    -- As in KnownEgg.msg.
    fate TEXT NOT NULL,
    -- JPEG
    photo BLOB,
    PRIMARY KEY (mission, number)
) STRICT;

-- The pictures that the model was unsure of.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    taken INTEGER,
    is_marked INTEGER NOT NULL DEFAULT 0,
    -- JSON: the outlines, the model's guesses and the owner's marks.
    review TEXT NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;

-- Every run of these schedules up to this time has been started or skipped.
CREATE TABLE schedule_cursor (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    schedules TEXT NOT NULL,
    until INTEGER NOT NULL
) STRICT;
