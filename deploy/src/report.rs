//! The line that `detect` and `replay` print for a frame.

use anyhow::Result;
use clutch_bus::messages::{EggTrack, HenTrack, Sight, Sighting};
use clutch_network::Class;
use clutch_perception::{EggReading, Frame};
use clutch_picture::Size;
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::{self, printable, rounded};

#[derive(Serialize)]
pub struct Report<'a> {
    source: &'a str,
    width: usize,
    height: usize,
    eggs: Vec<Found<'a>>,
    chickens: Vec<Found<'a>>,
    /// Whatever else the model knows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    others: Vec<Found<'a>>,
    #[serde(flatten)]
    replay: Option<Replayed>,
    #[serde(skip)]
    sight: Sight,
}

/// What `replay` and `perceive` add.
#[derive(Serialize)]
pub struct Replayed {
    sequence: u64,
    /// Whether the positions rest on the reference robot's camera, for want of a configuration.
    assumed_camera: bool,
    delays_ms: std::collections::BTreeMap<&'static str, f64>,
    /// The confirmed ones, where frames follow each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    tracks: Option<Value>,
}

impl Replayed {
    pub fn of(frame: &Frame, assumed_camera: bool) -> Self {
        let delays_ms = frame.delays.in_milliseconds().map(|(stage, delay)| (stage, rounded(delay, 2))).into();
        let tracks = frame.tracked.then(|| {
            let eggs: Vec<Value> = frame.egg_tracks.iter().filter(|egg| egg.confirmed).map(egg_track).collect();
            let hens: Vec<Value> = frame.hen_tracks.iter().filter(|hen| hen.confirmed).map(hen_track).collect();
            json!({"eggs": eggs, "chickens": hens})
        });
        Self { sequence: frame.sequence, assumed_camera, delays_ms, tracks }
    }

    /// With the time from the frame's arrival to the end of its publication.
    pub fn published_after(mut self, delay: std::time::Duration) -> Self {
        self.delays_ms.insert("published", rounded(delay.as_secs_f64() * 1e3, 2));
        self
    }
}

fn metres<const N: usize>(numbers: [f64; N]) -> Vec<f64> {
    numbers.map(|number| rounded(number, 4)).into()
}

/// What a sighting and a track of an egg both have.
fn egg_details(covariance: [f64; 3], [width, length, heading]: [f64; 3], hidden: bool, cut: bool) -> Value {
    json!({
        "covariance": covariance.map(|square| rounded(square, 9)),
        "size": metres([width, length]), "heading": rounded(heading, 3), "hidden": hidden, "cut": cut,
    })
}

fn egg_track(egg: &EggTrack) -> Value {
    let mut all = egg_details(egg.covariance, [egg.width, egg.length, egg.heading].map(f64::from), egg.hidden, egg.cut);
    (all["id"], all["sightings"], all["unseen"]) = (json!(egg.id), json!(egg.sightings), json!(rounded(egg.unseen, 3)));
    all["position"] = json!(metres([egg.position.x, egg.position.y, egg.position.z]));
    all
}

fn hen_track(HenTrack { id, position, velocity, radius, unseen, cut, .. }: &HenTrack) -> Value {
    json!({
        "id": id, "position": metres([position.x, position.y, position.z]), "velocity": metres([velocity.x, velocity.y]),
        "radius": rounded(*radius, 3), "unseen": rounded(*unseen, 3), "cut": cut,
    })
}

fn reading_details(reading: &EggReading) -> Option<Value> {
    match reading {
        EggReading::TooSmall => Some(json!({"rejected": "too_small"})),
        EggReading::TooLarge => Some(json!({"rejected": "too_large"})),
        other => other.fix().map(|fix| {
            egg_details(
                fix.covariance,
                [fix.shape.width(), fix.shape.length(), fix.shape.heading()],
                fix.hidden,
                fix.cut,
            )
        }),
    }
}

#[derive(Serialize)]
struct Found<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    bbox: [f64; 4],
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<[f64; 3]>,
    #[serde(flatten)]
    details: Option<Value>,
}

impl From<&Sighting> for Found<'_> {
    fn from(sighting: &Sighting) -> Self {
        let position = sighting.place().map(|place| <[f64; 3]>::from(place.position).map(|metres| rounded(metres, 4)));
        Self {
            class: None,
            bbox: sighting.bbox.map(|pixels| rounded(pixels, 2)),
            score: rounded(sighting.score, 4),
            position,
            details: None,
        }
    }
}

/// The value of each of a model's marks in a mask file: 0 background, 1 chicken, 2 egg, and other classes from 3 on.
pub fn mask_values(classes: &[Class]) -> Vec<u8> {
    let mut others = 3..;
    let values = classes.iter().map(|class| match class.name.as_str() {
        clutch_dataset::CHICKEN => 1,
        clutch_dataset::EGG => 2,
        _ => others.next().unwrap_or(u8::MAX),
    });
    [0].into_iter().chain(values).collect()
}

impl<'a> Report<'a> {
    pub fn of(frame: &'a Frame, classes: &'a [Class]) -> Self {
        let (Size { width, height }, values) = (frame.size(), mask_values(classes));
        let others =
            frame.detections.instances().iter().filter(|instance| values[instance.class + 1] > 2).map(|instance| {
                Found {
                    class: Some(&classes[instance.class].name),
                    ..Found::from(&Sighting::new(instance.bounds.into(), instance.score, None))
                }
            });
        let egg = |(egg, reading)| Found { details: reading_details(reading), ..Found::from(egg) };
        let (eggs, chickens) =
            (frame.eggs.iter().zip(&frame.readings).map(egg).collect(), frame.hens.iter().map(Found::from).collect());
        Self {
            source: &frame.name,
            width,
            height,
            eggs,
            chickens,
            others: others.collect(),
            replay: None,
            sight: frame.sight,
        }
    }

    pub fn with(self, replay: Replayed) -> Self {
        Self { replay: Some(replay), ..self }
    }

    pub fn to_json(&self) -> String {
        match &self.replay {
            Some(replay) if self.sight != Sight::Clear => {
                json!({"sequence": replay.sequence, "blind": self.sight.to_string()}).to_string()
            }
            _ => serde_json::to_string(self).expect("JSON holds a report"),
        }
    }

    pub fn print(&self, json: bool) -> Result<()> {
        if json { output::line(self.to_json()) } else { output::line(self) }
    }
}

impl std::fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.sight != Sight::Clear {
            return write!(f, "{}: blind, the picture is {}", printable(self.source), self.sight);
        }
        let count =
            |found: &[Found], noun: &str| format!("{} {noun}{}", found.len(), if found.len() == 1 { "" } else { "s" });
        write!(f, "{}: {}, {}", printable(self.source), count(&self.eggs, "egg"), count(&self.chickens, "hen"))?;
        if !self.others.is_empty() {
            write!(f, ", {}", count(&self.others, "other"))?;
        }
        match self
            .eggs
            .iter()
            .filter_map(|egg| egg.position)
            .min_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])))
        {
            Some([x, y, _]) => {
                write!(f, "; nearest egg {x:.3} m ahead, {:.3} m {}", y.abs(), if y < 0.0 { "right" } else { "left" })
            }
            None => Ok(()),
        }
    }
}
