//! `clutch replay --survey`: where eggs lay, and when.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clutch_bus::Time;
use clutch_bus::messages::EggTrack;
use clutch_geometry::{Point, Stance, World};
use clutch_perception::Frame;
use clutch_recording::seconds_between;
use serde::Serialize;

use super::map;
use super::play::Watcher;
use crate::output::{self, rounded};

const TABLE: &str = "eggs.csv";
const MAP: &str = "eggs.svg";
const COLUMNS: &str = "egg,run,x_m,y_m,error_m,width_m,length_m,first_s,last_s,first_date,last_date,sightings\n";
/// An egg that was never placed better than this, in metres, was only ever glimpsed far off.
const MOST_ERROR: f64 = 0.15;
/// A track with fewer sightings after it was confirmed was a piece of another egg.
const FEWEST_SIGHTINGS: u32 = 5;
/// The robot's way gets a point after so many metres.
const WAY_STEP: f64 = 0.05;

/// Seconds from the first frame, and the date if the input has one.
#[derive(Clone, Copy)]
pub struct Moment(pub f64, Option<jiff::Timestamp>);

/// One track, or several of the same egg.
#[derive(Clone, Copy)]
pub struct Find {
    pub run: usize,
    /// Where it was when that was best known, and the standard deviation of that.
    pub place: Point<World>,
    error: f64,
    size: [f32; 2],
    pub first: Moment,
    last: Moment,
    sightings: u32,
}

impl Find {
    fn join(&mut self, later: Self, sightings: u32) {
        let best = if later.error < self.error { later } else { *self };
        *self = Self { first: self.first, last: later.last, sightings, ..best };
    }
}

pub struct Survey {
    folder: PathBuf,
    finds: Vec<Find>,
    /// The place among them of each track of this run.
    tracks: HashMap<u32, usize>,
    /// The robot's way in each run. Odometry starts anew with each.
    ways: Vec<Vec<Point<World>>>,
    /// Of the last frame: its time, its setup if it has one, which names its run, and its moment.
    last: Option<(Time, Option<String>, Moment)>,
}

impl Survey {
    pub fn new(folder: &Path) -> Result<Self> {
        let is_ours = std::fs::read(folder.join(TABLE))
            .map_or(!folder.join(MAP).exists(), |old| old.starts_with(COLUMNS.as_bytes()));
        ensure!(is_ours, "{} has an {TABLE} or {MAP} that is no survey's; name another folder", folder.display());
        Ok(Self {
            folder: folder.into(),
            finds: Vec::new(),
            tracks: HashMap::new(),
            ways: vec![Vec::new()],
            last: None,
        })
    }

    fn advance(&mut self, frame: &Frame) -> Moment {
        let (time, setup) = (frame.moment(), frame.original.as_ref().map(|recorded| recorded.setup.data.clone()));
        let date = frame.date.and_then(|date| jiff::Timestamp::try_from(date).ok());
        let mut seconds = 0.0;
        if let Some((last_time, last_setup, Moment(last_seconds, last_date))) = self.last.take() {
            let by_date = date
                .zip(last_date)
                .map(|(date, last)| seconds_between(date.duration_since(last).try_into().unwrap_or_default()));
            seconds = last_seconds + by_date.unwrap_or(time.since(last_time).as_secs_f64());
            if setup != last_setup {
                self.ways.push(Vec::new());
                self.tracks.clear();
            }
        }
        self.last.insert((time, setup, Moment(seconds, date))).2
    }

    fn note(&mut self, egg: &EggTrack, stance: Stance, now: Moment) {
        let (place, error) =
            (stance.world_from_ground() * Point::from(egg.position), (egg.covariance[0] + egg.covariance[2]).sqrt());
        let find = Find {
            run: self.ways.len(),
            place,
            error,
            size: [egg.width, egg.length],
            first: now,
            last: now,
            sightings: 1,
        };
        let known = *self.tracks.entry(egg.id).or_insert(self.finds.len());
        match self.finds.get_mut(known) {
            Some(old) => old.join(find, old.sightings + 1),
            None => self.finds.push(find),
        }
    }

    /// An egg that the robot comes back to has a new track. Tracks in one place that were never seen together are one.
    fn eggs(&self) -> Vec<Find> {
        let mut eggs: Vec<Find> = Vec::new();
        for &find in self.finds.iter().filter(|find| find.error <= MOST_ERROR && find.sightings >= FEWEST_SIGHTINGS) {
            let gap = |egg: &Find| egg.place.distance(find.place);
            let is_same = |egg: &&mut Find| {
                egg.run == find.run
                    && egg.last.0 < find.first.0
                    && gap(egg) < f64::from(egg.size[0]) + 2.0 * egg.error.hypot(find.error)
            };
            match eggs.iter_mut().filter(is_same).min_by(|a, b| gap(a).total_cmp(&gap(b))) {
                Some(egg) => egg.join(find, egg.sightings + find.sightings),
                None => eggs.push(find),
            }
        }
        eggs
    }
}

fn row(number: usize, egg: &Find) -> impl Serialize {
    let [x, y, error, width, length] =
        [egg.place.x, egg.place.y, egg.error, egg.size[0].into(), egg.size[1].into()].map(|metres| rounded(metres, 4));
    let [first, last] = [egg.first, egg.last].map(|moment| rounded(moment.0, 2));
    let [first_date, last_date] = [egg.first, egg.last].map(|moment| moment.1.map(|date| format!("{date:.0}")));
    (number, egg.run, x, y, error, width, length, first, last, first_date, last_date, egg.sightings)
}

impl Watcher for Survey {
    fn see(&mut self, frame: &Frame) -> Result<()> {
        let now = self.advance(frame);
        let way = self.ways.last_mut().expect("there is always a run");
        way.extend(
            frame
                .stance
                .map(|stance| stance.position)
                .filter(|at| way.last().is_none_or(|last| last.distance(*at) > WAY_STEP)),
        );
        // Where odometry drops out, a frame cannot be put on the map.
        if let Some(stance) = frame.stance.or(way.is_empty().then_some(Stance::ORIGIN)) {
            frame
                .egg_tracks
                .iter()
                .filter(|egg| egg.confirmed && egg.unseen == 0.0)
                .for_each(|egg| self.note(egg, stance, now));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        if self.ways.iter().all(Vec::is_empty) {
            tracing::warn!(
                "there is no odometry, so places are from the camera; they mean something only if it stood still"
            );
        }
        let (eggs, mut table) = (self.eggs(), csv::WriterBuilder::new().from_writer(Vec::from(COLUMNS)));
        (1..).zip(&eggs).try_for_each(|(number, egg)| table.serialize(row(number, egg)))?;
        let [table_path, map_path] = [TABLE, MAP].map(|name| self.folder.join(name));
        output::file(&table_path, &table.into_inner()?)?;
        output::file(&map_path, map::draw(&eggs, &self.ways)?.as_bytes())?;
        tracing::info!("{} eggs, in {} and {}", eggs.len(), table_path.display(), map_path.display());
        Ok(())
    }
}
