//! One frame with the model's labels, and how uncertain those labels are.

use clutch_bus::messages::{EggTrack, Sight};
use clutch_image::{BoundingBox, Size, Thumbnail};
use clutch_inference::Class;
use clutch_perception::Frame;

use super::LabelPolicy;
use super::walked_path::{Viewpoint, WalkedPath};
use crate::EGG;

/// A larger photo is reduced to this many pixels, which is several times what the network sees.
const MAX_PIXELS: usize = 2_100_000;
const JPEG_QUALITY: u8 = 95;
/// A score this near to its class's threshold is uncertain.
pub const UNCERTAIN_MARGIN: f32 = 0.12;
/// A track with this many sightings shows that its egg is real, however low the egg's score is.
const LONG_TRACK_SIGHTINGS: u32 = 8;
/// A track that has no detection counts as a missed egg for this many seconds.
const MAX_MISSED_SECONDS: f32 = 1.0;
/// A detection belongs to a track if their boxes overlap by more than this.
const MIN_TRACK_IOU: f32 = 0.1;
/// Half of the side of a track's box, in egg lengths. This leaves a margin around the egg.
const TRACK_BOX_REACH: f64 = 0.7;

/// One label.
pub struct Polygon {
    /// `None` for a region that training ignores.
    pub class: Option<usize>,
    /// In the pixels of the candidate's JPEG.
    pub points: Vec<[f32; 2]>,
}

/// A frame that may be chosen for labelling.
pub struct Candidate {
    pub source: String,
    pub sequence: u64,
    pub jpeg: Vec<u8>,
    pub size: Size,
    pub thumbnail: Thumbnail,
    pub polygons: Vec<Polygon>,
    pub viewpoint: Option<Viewpoint>,
    /// The number of objects whose score is near their threshold.
    uncertain: usize,
    /// The number of eggs that are tracked but not detected, or detected but not tracked.
    disagreements: usize,
}

impl Candidate {
    /// How much a corrected label would teach, from 1 up. Each further uncertain object adds less than the one before.
    pub fn informativeness(&self) -> f32 {
        1.0 + (self.uncertain as f32).sqrt() + 1.5 * (self.disagreements as f32).sqrt()
    }

    /// Labels the part of `path` that the robot walked after this frame, as the class `floor`.
    pub fn add_floor(&mut self, path: &WalkedPath, floor: usize) {
        let Some(viewpoint) = &self.viewpoint else { return };
        let in_pixels = |[x, y]: [f32; 2]| [x * self.size.width as f32, y * self.size.height as f32];
        for corners in path.seen_from(viewpoint) {
            self.polygons.push(Polygon { class: Some(floor), points: corners.into_iter().map(in_pixels).collect() });
        }
    }

    /// Why the frame is worth labelling, in words.
    pub fn reason(&self) -> &'static str {
        if self.disagreements > 0 {
            "tracks and detections disagree"
        } else if self.uncertain > 0 {
            "uncertain"
        } else {
            "unlike the others"
        }
    }
}

/// Turns a frame's detections and tracks into labels.
pub struct PreLabeller {
    /// The classes, with the thresholds that the robot uses.
    pub classes: Vec<Class>,
    pub policy: LabelPolicy,
}

impl PreLabeller {
    /// Returns `None` for a frame without a clear view.
    pub fn candidate(&self, frame: &Frame, viewpoint: Option<Viewpoint>) -> Option<Candidate> {
        if frame.sight != Sight::Clear {
            return None;
        }
        let full_size = frame.image.size();
        let size = full_size.scaled((MAX_PIXELS as f64 / full_size.area() as f64).sqrt().min(1.0));
        let mut candidate = Candidate {
            source: frame.name.clone(),
            sequence: frame.sequence,
            jpeg: encode(frame, size)?,
            size,
            thumbnail: Thumbnail::of(&frame.image),
            polygons: Vec::new(),
            viewpoint,
            uncertain: 0,
            disagreements: 0,
        };
        let tracks: Vec<_> = frame.egg_tracks.iter().filter_map(|track| ProjectedTrack::new(track, frame)).collect();
        self.add_detections(&mut candidate, frame, &tracks);
        self.add_missed_eggs(&mut candidate, frame, &tracks);
        for polygon in &mut candidate.polygons {
            for coordinate in polygon.points.as_flattened_mut() {
                *coordinate = *coordinate * size.width as f32 / full_size.width as f32;
            }
        }
        Some(candidate)
    }

    fn add_detections(&self, candidate: &mut Candidate, frame: &Frame, tracks: &[ProjectedTrack]) {
        for instance in frame.detections.instances() {
            let class = &self.classes[instance.class];
            let matching = tracks.iter().filter(|track| track.matches(instance.bounds));
            let sightings = matching.map(|projected| projected.track.sightings).max().unwrap_or(0);
            let is_egg = class.name == EGG;
            let is_detected = instance.score >= class.threshold;
            let has_long_track = sightings >= LONG_TRACK_SIGHTINGS;

            if (instance.score - class.threshold).abs() < UNCERTAIN_MARGIN {
                candidate.uncertain += 1;
            }
            let tracks_disagree = if is_detected { sightings <= 1 } else { has_long_track };
            if is_egg && frame.tracked && tracks_disagree {
                candidate.disagreements += 1;
            }

            let label = match self.policy {
                _ if is_egg && has_long_track => Some(instance.class),
                LabelPolicy::Detections if is_detected => Some(instance.class),
                LabelPolicy::WalkedFloor => Some(instance.class),
                LabelPolicy::TrackedEggsOnly if is_egg => None,
                _ => continue,
            };
            candidate.polygons.push(Polygon { class: label, points: frame.detections.polygon(instance) });
        }
    }

    /// Adds the confirmed tracks that have no detection in this frame.
    fn add_missed_eggs(&self, candidate: &mut Candidate, frame: &Frame, tracks: &[ProjectedTrack]) {
        for ProjectedTrack { track, bounds } in tracks {
            let was_just_lost = track.confirmed && track.unseen > 0.0 && track.unseen < MAX_MISSED_SECONDS;
            if !was_just_lost || !frame.detections.is_background(bounds.centre()) {
                continue;
            }
            candidate.disagreements += 1;
            if self.policy == LabelPolicy::TrackedEggsOnly {
                let points = vec![
                    [bounds.x, bounds.y],
                    [bounds.right(), bounds.y],
                    [bounds.right(), bounds.bottom()],
                    [bounds.x, bounds.bottom()],
                ];
                candidate.polygons.push(Polygon { class: None, points });
            }
        }
    }
}

/// The frame as a JPEG of this size. The camera's own JPEG is used where possible, since encoding again loses detail.
fn encode(frame: &Frame, size: Size) -> Option<Vec<u8>> {
    if size != frame.image.size() {
        frame.image.resized(size).to_jpeg(JPEG_QUALITY)
    } else if frame.jpeg.is_empty() {
        frame.image.to_jpeg(JPEG_QUALITY)
    } else {
        Some(frame.jpeg.clone())
    }
}

/// A track, and the box in the image where its egg should be.
struct ProjectedTrack<'a> {
    track: &'a EggTrack,
    bounds: BoundingBox,
}

impl<'a> ProjectedTrack<'a> {
    fn new(track: &'a EggTrack, frame: &Frame) -> Option<Self> {
        let camera = frame.camera?;
        let position = track.position.into();
        let pixel = camera.project(position)?;
        let distance = camera.ground_from_optical.origin().distance(position);
        let [focal_x, _] = camera.intrinsics.focal();
        let reach = (TRACK_BOX_REACH * f64::from(track.length) * focal_x / distance) as f32;
        let [x, y] = [pixel.x as f32, pixel.y as f32];
        Some(Self { track, bounds: BoundingBox::from_edges(x - reach, y - reach, x + reach, y + reach) })
    }

    /// Whether the track was seen in this frame, at a detection with these bounds.
    fn matches(&self, detection: BoundingBox) -> bool {
        self.track.unseen == 0.0 && self.bounds.iou(detection) > MIN_TRACK_IOU
    }
}
