//! What the node and the web page share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clutch_bus::messages::{Order, Receipt};
use clutch_platform::folders;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use crate::history::History;
use crate::schedule::next_due;
use crate::{Error, Robot, Settings, Summary, VersionedFile, WallClock, in_plain_words};

/// The robot, its history and its owner's settings.
pub struct Context {
    /// The robot.
    pub robot: Robot,
    /// Its past missions.
    pub history: Mutex<History>,
    /// The date.
    pub wall_clock: Arc<dyn WallClock>,
    /// It is set while a calibration or a mapping has the robot. No schedule fires then.
    pub is_being_set_up: AtomicBool,
    /// The node keeps this up to date.
    pub links: Mutex<Links>,
    settings: Mutex<Settings>,
    settings_file: PathBuf,
}

/// How the node's own work goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Links {
    /// Whether the MQTT broker is connected.
    pub mqtt_connected: bool,
    /// Why it is not.
    pub mqtt_error: Option<String>,
    /// Why the last alert was not delivered.
    pub webhook_error: Option<String>,
    /// Why the history cannot be kept.
    pub history_error: Option<String>,
}

impl Context {
    /// Opens the history and the settings in a folder. What is missing is made.
    pub fn open(folder: &Path, robot: Robot, wall_clock: Arc<dyn WallClock>) -> Result<Self, Error> {
        folders::create_private(folder).map_err(Error::in_file(folder))?;
        let settings_file = folder.join(Settings::FILE_NAME);
        let settings = Settings::read(&settings_file)?;
        settings.check().map_err(Error::in_file(&settings_file))?;
        Ok(Self {
            robot,
            history: History::open(folder)?.into(),
            wall_clock,
            is_being_set_up: false.into(),
            links: Mutex::default(),
            settings: settings.into(),
            settings_file,
        })
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Settings {
        self.settings.lock().clone()
    }

    /// Changes and saves the settings. They stay as they were if the result is refused or cannot be saved.
    pub fn change_settings(&self, change: impl FnOnce(&mut Settings)) -> Result<(), Error> {
        let mut settings = self.settings.lock();
        let mut changed = settings.clone();
        change(&mut changed);
        changed.check()?;
        changed.write(&self.settings_file)?;
        *settings = changed;
        Ok(())
    }

    /// The robot's state in plain words.
    pub fn summary(&self) -> Summary {
        let overview = self.robot.overview();
        let summary =
            Summary::new(overview.as_ref(), self.robot.sight().as_deref(), self.is_being_set_up.load(Relaxed));
        match &self.links.lock().history_error {
            Some(error) if !summary.needs_help => {
                Summary { detail: in_plain_words(error), needs_help: true, ..summary }
            }
            _ => summary,
        }
    }

    /// Gives the robot an order from its owner. A calibration or a mapping decides by itself when the robot first moves.
    pub fn order(&self, order: Order) -> Receipt {
        let is_under_way = self.robot.overview().is_some_and(|overview| overview.mission.is_under_way());
        if order.causes_motion() && self.is_being_set_up.load(Relaxed) && !is_under_way {
            return Receipt { obeyed: false, words: "it is being set up; finish or cancel that first".into() };
        }
        self.robot.order(order)
    }

    /// The name and the time of the next scheduled mission.
    pub fn next_run(&self) -> Option<(String, Timestamp)> {
        let settings = self.settings();
        let (schedule, time) = next_due(&settings.schedules, self.wall_clock.now()?, &settings.zone())?;
        Some((schedule.name.clone(), time))
    }

    /// The eggs collected since midnight; `None` while the date is not known.
    pub fn eggs_today(&self) -> Result<Option<u32>, Error> {
        let Some(now) = self.wall_clock.now() else { return Ok(None) };
        let today = now.to_zoned(self.settings().zone());
        Ok(self.history.lock().days(&today, 1)?.first().map(|day| day.collected))
    }
}
