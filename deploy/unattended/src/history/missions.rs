//! The missions, their eggs, and the totals of each day.

use clutch_bus::messages::{Fate, Outcome};
use jiff::civil::Date;
use jiff::{Span, Timestamp, Zoned};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::Serialize;

use super::{History, from_json, to_time};
use crate::Error;

/// The outcome of a scheduled mission that did not start.
pub const SKIPPED: &str = "skipped";

/// One mission, or one scheduled mission that was skipped.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Mission {
    /// Later ones have greater ids. It is `None` until the mission is saved.
    pub id: Option<i64>,
    #[serde(skip)]
    pub(crate) controller_id: Option<u64>,
    /// `None` if the clock was not set.
    pub started: Option<Timestamp>,
    /// How long it took.
    pub seconds: f64,
    /// The name of the schedule that started it.
    pub schedule: Option<String>,
    /// The name of an [`Outcome`], or [`SKIPPED`].
    pub outcome: String,
    /// Why it failed, gave up or was skipped.
    pub reason: String,
    /// The eggs that it found.
    pub eggs: Vec<Egg>,
    /// Where the robot went, in metres.
    #[serde(skip)]
    pub path: Vec<[f64; 2]>,
}

/// An egg that a mission has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Egg {
    /// In metres, in the pen's frame.
    pub position: [f64; 2],
    /// The name of a [`Fate`].
    pub fate: String,
    /// Whether [`History::photo`] has one.
    pub has_photo: bool,
    /// A JPEG file. It is loaded only for the mission that is being logged.
    #[serde(skip)]
    pub(crate) photo: Option<Vec<u8>>,
}

/// The eggs of one day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct DayTotal {
    /// In the owner's zone.
    pub date: Date,
    /// The eggs that were seen to go into the basket.
    pub collected: u32,
    /// Those that were picked, and may be in it.
    pub unconfirmed: u32,
}

impl Mission {
    /// How many of its eggs have this fate.
    pub fn count(&self, fate: Fate) -> usize {
        self.eggs.iter().filter(|egg| egg.fate == fate.to_string()).count()
    }

    /// How many of its eggs it left on the floor.
    pub fn left(&self) -> usize {
        self.eggs.len()
            - [Fate::Collected, Fate::Unconfirmed, Fate::Waiting].map(|fate| self.count(fate)).iter().sum::<usize>()
    }

    /// Its outcome. That of a skipped one is [`Outcome::None`].
    pub fn outcome(&self) -> Outcome {
        self.outcome.parse().unwrap_or_default()
    }
}

impl History {
    /// At most `count` missions with lower ids than `before`, newest first.
    pub fn missions(&self, before: Option<i64>, count: u32) -> Result<Vec<Mission>, Error> {
        self.select("id < ? ORDER BY id DESC LIMIT ?", params![before.unwrap_or(i64::MAX), count])
    }

    /// The missions that began at this time or later, newest first.
    fn missions_since(&self, time: Timestamp) -> Result<Vec<Mission>, Error> {
        self.select("started >= ? ORDER BY id DESC", [time.as_second()])
    }

    /// The mission with this id.
    pub fn mission(&self, id: i64) -> Result<Option<Mission>, Error> {
        Ok(self.select("id = ?", [id])?.pop())
    }

    /// The JPEG file of a mission's egg, counted from 0.
    pub fn photo(&self, mission: i64, egg: u32) -> Result<Option<Vec<u8>>, Error> {
        let query = "SELECT photo FROM eggs WHERE mission = ? AND number = ? AND photo NOT NULL";
        self.read(|connection| connection.query_row(query, params![mission, egg], |row| row.get(0)).optional())
    }

    /// The missions of the last `count` days up to that of `now`.
    pub fn missions_of_days(&self, now: &Zoned, count: u16) -> Result<Vec<Mission>, Error> {
        self.missions_since(now.time_zone().to_timestamp(first_day(now, count).into()).unwrap_or_default())
    }

    /// The totals of those days, oldest first.
    pub fn days(&self, now: &Zoned, count: u16) -> Result<Vec<DayTotal>, Error> {
        let dates = first_day(now, count).series(Span::new().days(1)).take(count.into());
        let mut days: Vec<DayTotal> = dates.map(|date| DayTotal { date, collected: 0, unconfirmed: 0 }).collect();
        let zone = now.time_zone();
        for mission in self.missions_of_days(now, count)? {
            let date = mission.started.map(|time| zone.to_datetime(time).date());
            if let Some(day) = days.iter_mut().find(|day| Some(day.date) == date) {
                day.collected += mission.count(Fate::Collected) as u32;
                day.unconfirmed += mission.count(Fate::Unconfirmed) as u32;
            }
        }
        Ok(days)
    }

    /// The mission that the controller knows by this id, with its photos.
    pub(crate) fn resume(&self, controller_id: u64) -> Result<Option<Mission>, Error> {
        let Some(mut mission) = self.select("controller_id = ?", [controller_id.cast_signed()])?.pop() else {
            return Ok(None);
        };
        for (number, egg) in (0..).zip(&mut mission.eggs) {
            egg.photo = self.photo(mission.id.unwrap_or_default(), number)?;
        }
        Ok(Some(mission))
    }

    /// Adds a mission and gives it its id, or replaces the one that has its id.
    pub(crate) fn save(&mut self, mission: &mut Mission) -> Result<(), Error> {
        mission.id = Some(self.write(|transaction| upsert(transaction, mission))?);
        Ok(())
    }

    /// Ends every mission that is listed as under way, apart from the controller's present one.
    pub(crate) fn interrupt_all_but(&mut self, controller_id: u64) -> Result<(), Error> {
        let [under_way, interrupted] = [Outcome::UnderWay, Outcome::Interrupted].map(<&str>::from);
        let reason = "its controller was restarted, as after a power cut";
        self.write(|transaction| {
            let query = "UPDATE missions SET outcome = ?, reason = ? WHERE outcome = ? AND controller_id <> ?";
            transaction.execute(query, params![interrupted, reason, under_way, controller_id.cast_signed()])?;
            let query =
                "UPDATE eggs SET fate = ? WHERE fate = ? AND mission IN (SELECT id FROM missions WHERE outcome = ?)";
            transaction.execute(query, [Fate::Interrupted.into(), Fate::Waiting.into(), interrupted]).map(drop)
        })
    }

    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Mission>, Error> {
        self.read(|connection| {
            let mut missions = connection.prepare(&format!("SELECT * FROM missions WHERE {condition}"))?;
            let mut eggs =
                connection.prepare("SELECT x, y, fate, photo NOT NULL FROM eggs WHERE mission = ? ORDER BY number")?;
            let with_eggs = |row: &Row| {
                let mut mission = to_mission(row)?;
                mission.eggs = eggs.query_map([mission.id], to_egg)?.collect::<Result<_, _>>()?;
                Ok(mission)
            };
            missions.query_map(values, with_eggs)?.collect()
        })
    }
}

fn to_mission(row: &Row) -> rusqlite::Result<Mission> {
    Ok(Mission {
        id: row.get("id")?,
        controller_id: row.get::<_, Option<i64>>("controller_id")?.map(i64::cast_unsigned),
        started: to_time(row.get("started")?),
        seconds: row.get("seconds")?,
        schedule: row.get("schedule")?,
        outcome: row.get("outcome")?,
        reason: row.get("reason")?,
        eggs: Vec::new(),
        path: from_json(row, "path")?,
    })
}

fn to_egg(row: &Row) -> rusqlite::Result<Egg> {
    Ok(Egg { position: [row.get(0)?, row.get(1)?], fate: row.get(2)?, has_photo: row.get(3)?, photo: None })
}

fn first_day(now: &Zoned, count: u16) -> Date {
    now.date().saturating_sub(Span::new().days(count.max(1) - 1))
}

/// Gives the mission's id. Replacing its row deletes its old eggs too.
pub(super) fn upsert(connection: &Connection, mission: &Mission) -> rusqlite::Result<i64> {
    let Mission { id, controller_id, started, seconds, schedule, outcome, reason, eggs, path } = mission;
    let controller_id = controller_id.map(u64::cast_signed);
    let started = started.map(Timestamp::as_second);
    let path = serde_json::json!(path).to_string();
    let values = params![id, controller_id, started, seconds, schedule, outcome, reason, path];
    connection.execute("REPLACE INTO missions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    let id = connection.last_insert_rowid();
    for (number, Egg { position: [x, y], fate, photo, .. }) in (0_u32..).zip(eggs) {
        connection.execute("INSERT INTO eggs VALUES (?, ?, ?, ?, ?, ?)", params![id, number, x, y, fate, photo])?;
    }
    Ok(id)
}
