//! `clutch echo`: a running robot's messages, printed.

use std::sync::mpsc;

use anyhow::Result;
use clutch_bus::messages::{OccupancyGrid, Odometry, Sightings, Tracks, Twist, Vector3, Visibility};
use clutch_bus::{
    Bus, CMD_VEL, EGGS, FLOOR, GRASP, HEALTH, HENS, MARKERS, ODOMETRY, SIGHT, STATUS, Subscriber, TRACKS, Topic,
};
use clutch_geometry::Stance;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::connection::Connection;
use crate::options::Options;
use crate::output;

/// So many lines may wait for a slow terminal. Past that they go unprinted.
const BACKLOG: usize = 1024;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Key {
    #[value(alias = "clutch/eggs")]
    Eggs,
    #[value(alias = "clutch/hens")]
    Hens,
    #[value(alias = "clutch/tracks")]
    Tracks,
    #[value(alias = "clutch/floor")]
    Floor,
    #[value(alias = "clutch/sight")]
    Sight,
    #[value(alias = "clutch/odom")]
    Odom,
    #[value(alias = "clutch/cmd_vel")]
    CmdVel,
    #[value(alias = "clutch/markers")]
    Markers,
    #[value(alias = "clutch/grasp")]
    Grasp,
    #[value(alias = "clutch/status")]
    Status,
    #[value(alias = "clutch/health")]
    Health,
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What to print
    #[arg(value_name = "KEY", default_value = "eggs")]
    keys: Vec<Key>,
    /// Print each message whole, as a JSON object
    #[arg(long)]
    json: bool,
    /// Stop after so many messages
    #[arg(long, value_name = "N")]
    count: Option<std::num::NonZeroU64>,
    #[command(flatten)]
    connection: Connection,
}

struct Echo<'a> {
    bus: &'a Bus,
    lines: mpsc::SyncSender<String>,
    json: bool,
}

impl Echo<'_> {
    fn follow<M: Serialize + DeserializeOwned + 'static>(
        &self,
        topic: &Topic<M>,
        words: fn(&M) -> String,
    ) -> Result<Subscriber> {
        let (key, lines, json) = (topic.key(), self.lines.clone(), self.json);
        let line = move |message: M| match json {
            true => json!({"key": key, "message": message}).to_string(),
            false => format!("{key}: {}", words(&message)),
        };
        Ok(self.bus.subscribe(topic, move |message| drop(lines.try_send(line(message))))?)
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (link, (lines, waiting)) = (arguments.connection.open(options)?, mpsc::sync_channel(BACKLOG));
    let echo = Echo { bus: &link.bus, lines, json: arguments.json };
    let follow = |key: &Key| match key {
        Key::Eggs => echo.follow(&EGGS, sightings),
        Key::Hens => echo.follow(&HENS, sightings),
        Key::Tracks => echo.follow(&TRACKS, tracks),
        Key::Floor => echo.follow(&FLOOR, floor),
        Key::Sight => echo.follow(&SIGHT, |Visibility { sequence, sight, .. }| format!("frame {sequence}, {sight}")),
        Key::Odom => echo.follow(&ODOMETRY, odometry),
        Key::Markers => {
            echo.follow(&MARKERS, |all| places(all.markers.iter().map(|marker| ("marker", marker.id, marker.position))))
        }
        Key::Grasp => echo.follow(&GRASP, |grasp| {
            format!("action {} of {}", grasp.action, places([("request", grasp.id, grasp.position)].into_iter()))
        }),
        Key::Health => {
            echo.follow(&HEALTH, |health| format!("{} is {}, at {:.1} Hz", health.part, health.state, health.rate))
        }
        Key::Status => echo.follow(&STATUS, crate::status::in_words),
        Key::CmdVel => echo.follow(&CMD_VEL, twist),
    };
    let _subscribers = arguments.keys.iter().map(follow).collect::<Result<Vec<_>>>()?;
    let mut left = arguments.count.map_or(u64::MAX, u64::from);
    link.run(|patience| {
        if let Ok(line) = waiting.recv_timeout(patience) {
            output::line(line)?;
            left -= 1;
        }
        Ok(left > 0)
    })?;
    super::log_dropped(&link.bus);
    Ok(())
}

fn sightings(message: &Sightings) -> String {
    let places = message.sightings.iter().filter_map(|sighting| sighting.place());
    let places: String = places.map(|place| format!(" ({:.3}, {:.3})", place.position.x, place.position.y)).collect();
    format!("frame {}, {} seen{places}", message.sequence, message.sightings.len())
}

fn tracks(message: &Tracks) -> String {
    let eggs = message.eggs.iter().filter(|egg| egg.confirmed).map(|egg| ("egg", egg.id, egg.position));
    let all = eggs.chain(message.hens.iter().filter(|hen| hen.confirmed).map(|hen| ("hen", hen.id, hen.position)));
    format!("frame {}: {}", message.sequence, places(all))
}

fn places(all: impl Iterator<Item = (&'static str, u32, Vector3)>) -> String {
    all.map(|(kind, id, at)| format!("{kind} {id} at ({:.3}, {:.3})", at.x, at.y)).collect::<Vec<_>>().join(", ")
}

fn floor(grid: &OccupancyGrid) -> String {
    let clear = grid.data.iter().filter(|&&cell| cell == OccupancyGrid::FREE).count();
    format!("{:.2} m² clear", clear as f32 * grid.resolution * grid.resolution)
}

fn odometry(message: &Odometry) -> String {
    let ([heading, pitch, roll], at) =
        (Stance::from(message.pose).angles().map(f64::to_degrees), message.pose.position);
    format!("at ({:.3}, {:.3}), heading {heading:.1}°, pitch {pitch:.1}°, roll {roll:.1}°", at.x, at.y)
}

fn twist(Twist { linear, angular }: &Twist) -> String {
    format!("{:.3} m/s forward, {:.3} m/s left, turning {:.3} rad/s", linear.x, linear.y, angular.z)
}
