//! The line that `detect`, `replay`, `perceive` and `demo` print for a frame.

use std::collections::BTreeMap;
use std::time::Duration;

use clutch_bus::messages::{EggTrack, HenTrack, NoPosition, Sight, Sighting};
use clutch_image::Size;
use clutch_inference::{CHICKEN, Class, Detections, EGG};
use clutch_perception::{EggReading, Frame};
use clutch_platform::printable;
use serde::Serialize;
use serde_json::{Value, json};

use crate::rounded;

/// The values in a mask file. Further classes follow the egg's.
const BACKGROUND_VALUE: u8 = 0;
const CHICKEN_VALUE: u8 = 1;
const EGG_VALUE: u8 = 2;

/// What one frame showed. Its `Display` is the line of text.
#[derive(Serialize)]
pub struct FrameReport<'a> {
    source: &'a str,
    width: usize,
    height: usize,
    eggs: Vec<DetectedObject<'a>>,
    chickens: Vec<DetectedObject<'a>>,
    /// The objects of the model's further classes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    others: Vec<DetectedObject<'a>>,
    #[serde(flatten)]
    pipeline: Option<PipelineDetails>,
    #[serde(skip)]
    sight: Sight,
    #[serde(skip)]
    readings: &'a [EggReading],
}

/// The further fields of a frame that went through the perception node.
#[derive(Serialize)]
pub struct PipelineDetails {
    sequence: u64,
    /// Whether the positions assume the reference camera, because no camera is configured.
    assumed_camera: bool,
    delays_ms: BTreeMap<&'static str, f64>,
    /// The confirmed tracks, if the frames form a sequence.
    #[serde(skip_serializing_if = "Option::is_none")]
    tracks: Option<Value>,
}

#[derive(Serialize)]
struct DetectedObject<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    bbox: [f64; 4],
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<[f64; 3]>,
    #[serde(flatten)]
    details: Option<Value>,
}

/// The fields that a sighting of an egg and a track of an egg both have.
struct EggDetails {
    covariance: [f64; 3],
    width: f64,
    length: f64,
    heading: f64,
    hidden: bool,
    cut: bool,
}

impl<'a> FrameReport<'a> {
    /// The report of a frame that has been localised. `classes` are those of its detector.
    pub fn new(frame: &'a Frame, classes: &'a [Class]) -> Self {
        let mut eggs = Vec::new();
        for (sighting, reading) in frame.eggs.iter().zip(&frame.egg_readings) {
            eggs.push(DetectedObject { details: reading_json(reading), ..sighting.into() });
        }
        let chickens = frame.hens.iter().map(DetectedObject::from).collect();

        let mask_values = mask_values(classes);
        let mut others = Vec::new();
        for instance in frame.detections.instances() {
            if mask_values[instance.class + 1] > EGG_VALUE {
                let sighting = Sighting::new(instance.bounds.into(), instance.score, None);
                let class = Some(classes[instance.class].name.as_str());
                others.push(DetectedObject { class, ..DetectedObject::from(&sighting) });
            }
        }
        let Size { width, height } = frame.size();
        Self {
            source: &frame.name,
            width,
            height,
            eggs,
            chickens,
            others,
            pipeline: None,
            sight: frame.sight,
            readings: &frame.egg_readings,
        }
    }

    /// Adds what the perception node knows of the frame.
    pub fn with_details(self, details: PipelineDetails) -> Self {
        Self { pipeline: Some(details), ..self }
    }

    /// The line of JSON.
    pub fn to_json(&self) -> String {
        match &self.pipeline {
            Some(pipeline) if self.sight != Sight::Clear => {
                json!({"sequence": pipeline.sequence, "blind": self.sight.to_string()}).to_string()
            }
            _ => serde_json::to_string(self).expect("JSON holds a report"),
        }
    }

    /// The line of JSON, or that of text.
    pub fn line(&self, as_json: bool) -> String {
        if as_json { self.to_json() } else { self.to_string() }
    }

    fn nearest_egg(&self) -> Option<[f64; 3]> {
        let distance = |[x, y, _]: &[f64; 3]| x.hypot(*y);
        self.eggs.iter().filter_map(|egg| egg.position).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }
}

impl std::fmt::Display for FrameReport<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let source = printable(self.source);
        if self.sight != Sight::Clear {
            return write!(f, "{source}: blind, the picture is {}", self.sight);
        }
        write!(f, "{source}: {}, {}", counted(self.eggs.len(), "egg"), counted(self.chickens.len(), "hen"))?;
        if !self.others.is_empty() {
            write!(f, ", {}", counted(self.others.len(), "other"))?;
        }
        if let Some([x, y, _]) = self.nearest_egg() {
            let side = if y < 0.0 { "right" } else { "left" };
            write!(f, "; nearest egg {x:.3} m ahead, {:.3} m {side}", y.abs())?;
        }
        f.write_str(&describe_unlocated(self.readings.iter().filter_map(EggReading::no_position)))
    }
}

impl PipelineDetails {
    /// Those of a frame that has passed all stages.
    pub fn new(frame: &Frame, assumed_camera: bool) -> Self {
        let delays_ms = frame.latencies.in_milliseconds().map(|(stage, delay)| (stage, rounded(delay, 2))).into();
        let tracks = if frame.tracked { Some(tracks_json(frame)) } else { None };
        Self { sequence: frame.sequence, assumed_camera, delays_ms, tracks }
    }

    /// Adds the time from the frame's arrival to the end of its publication.
    pub fn with_publish_latency(mut self, latency: Duration) -> Self {
        self.delays_ms.insert("published", rounded(latency.as_secs_f64() * 1e3, 2));
        self
    }
}

impl From<&Sighting> for DetectedObject<'_> {
    fn from(sighting: &Sighting) -> Self {
        Self {
            class: None,
            bbox: sighting.bbox.map(|pixels| rounded(pixels, 2)),
            score: rounded(sighting.score, 4),
            position: sighting.ground_position().map(|ground| rounded_metres(ground.position.into())),
            details: None,
        }
    }
}

impl EggDetails {
    fn to_json(&self) -> Value {
        json!({
            "covariance": self.covariance.map(|entry| rounded(entry, 9)),
            "size": rounded_metres([self.width, self.length]),
            "heading": rounded(self.heading, 3),
            "hidden": self.hidden,
            "cut": self.cut,
        })
    }
}

/// An object's box, score and position, as a frame's JSON has them.
pub fn sighting_json(sighting: &Sighting) -> Value {
    json!(DetectedObject::from(sighting))
}

/// The pixels of a mask file, at the size of the source image.
pub fn class_mask(detections: &Detections, classes: &[Class]) -> Vec<u8> {
    let values = mask_values(classes);
    detections.mask(detections.size()).into_iter().map(|label| values[usize::from(label)]).collect()
}

/// A lookup table from a detector's mask values, which are 0 or a class's index plus 1, to those of a mask file.
fn mask_values(classes: &[Class]) -> Vec<u8> {
    let mut values = vec![BACKGROUND_VALUE];
    let mut further_values = EGG_VALUE + 1..;
    for class in classes {
        values.push(match class.name.as_str() {
            CHICKEN => CHICKEN_VALUE,
            EGG => EGG_VALUE,
            _ => further_values.next().unwrap_or(u8::MAX),
        });
    }
    values
}

/// The end of a frame's line, with a clause for each reason that some of its eggs have no position.
pub fn describe_unlocated(reasons: impl IntoIterator<Item = NoPosition>) -> String {
    let mut counts = BTreeMap::new();
    for reason in reasons {
        *counts.entry(reason).or_insert(0) += 1;
    }
    counts
        .into_iter()
        .map(|(reason, count)| format!("; no position for {} ({reason})", counted(count, "egg")))
        .collect()
}

/// A count with its noun, such as "2 eggs".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Rounds to a tenth of a millimetre.
fn rounded_metres<const N: usize>(values: [f64; N]) -> [f64; N] {
    values.map(|value| rounded(value, 4))
}

fn reading_json(reading: &EggReading) -> Option<Value> {
    if let Some(reason) = reading.no_position() {
        let mut fields = json!({"no_position": reason.name()});
        if matches!(reason, NoPosition::TooSmall | NoPosition::TooLarge) {
            fields["rejected"] = reason.name().into();
        }
        return Some(fields);
    }
    let measurement = reading.measurement()?;
    let details = EggDetails {
        covariance: measurement.covariance,
        width: measurement.shape.width(),
        length: measurement.shape.length(),
        heading: measurement.shape.heading(),
        hidden: measurement.hidden,
        cut: measurement.cut,
    };
    Some(details.to_json())
}

fn tracks_json(frame: &Frame) -> Value {
    let eggs: Vec<Value> = frame.egg_tracks.iter().filter(|egg| egg.confirmed).map(egg_track_json).collect();
    let hens: Vec<Value> = frame.hen_tracks.iter().filter(|hen| hen.confirmed).map(hen_track_json).collect();
    json!({"eggs": eggs, "chickens": hens})
}

fn egg_track_json(egg: &EggTrack) -> Value {
    let details = EggDetails {
        covariance: egg.covariance,
        width: egg.width.into(),
        length: egg.length.into(),
        heading: egg.heading.into(),
        hidden: egg.hidden,
        cut: egg.cut,
    };
    let mut object = details.to_json();
    object["id"] = json!(egg.id);
    object["sightings"] = json!(egg.sightings);
    object["unseen"] = json!(rounded(egg.unseen, 3));
    object["position"] = json!(rounded_metres([egg.position.x, egg.position.y, egg.position.z]));
    object
}

fn hen_track_json(hen: &HenTrack) -> Value {
    json!({
        "id": hen.id,
        "position": rounded_metres([hen.position.x, hen.position.y, hen.position.z]),
        "velocity": rounded_metres([hen.velocity.x, hen.velocity.y]),
        "radius": rounded(hen.radius, 3),
        "unseen": rounded(hen.unseen, 3),
        "cut": hen.cut,
    })
}
