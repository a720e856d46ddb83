//! One frame with the model's labels, and how much there is to doubt about them.

use clutch_bus::messages::{EggTrack, Sight};
use clutch_dataset::EGG;
use clutch_network::{Class, Instance};
use clutch_perception::Frame;
use clutch_picture::{Bounds, Glance, Size};

/// A photo is reduced to so many pixels. That is several times what the network sees.
const MOST_PIXELS: usize = 2_100_000;
/// A score this near to its class's threshold could have gone either way.
const UNSURE_WITHIN: f32 = 0.12;
/// A track of so many sightings vouches for its egg, however faint. One that was missed counts for so many seconds.
const VOUCHING: u32 = 8;
const MISSED_FOR: f32 = 1.0;

pub struct Outline {
    /// `None` for a place that counts neither way.
    pub class: Option<usize>,
    pub corners: Vec<[f32; 2]>,
}

pub struct Draft {
    pub source: String,
    pub sequence: u64,
    pub jpeg: Vec<u8>,
    pub size: Size,
    pub glance: Glance,
    pub outlines: Vec<Outline>,
    /// Objects whose score is near their threshold.
    unsure: usize,
    /// Eggs that are tracked and not found, or found and not tracked.
    disputed: usize,
}

impl Draft {
    /// From 1 up. The first doubts in a frame count most.
    pub fn interest(&self) -> f32 {
        1.0 + (self.unsure as f32).sqrt() + 1.5 * (self.disputed as f32).sqrt()
    }

    pub fn reason(&self) -> &'static str {
        match (self.disputed, self.unsure) {
            (1.., _) => "tracks and detections disagree",
            (_, 1..) => "uncertain",
            _ => "unlike the others",
        }
    }
}

pub struct Drafter {
    /// With the thresholds that the robot uses.
    pub classes: Vec<Class>,
    pub is_tracked_only: bool,
}

impl Drafter {
    pub fn draft(&self, frame: &Frame) -> Option<Draft> {
        let (found, full) = (Some(&frame.detections).filter(|_| frame.sight == Sight::Clear)?, frame.picture.size());
        let size = full.scaled((MOST_PIXELS as f64 / full.area() as f64).sqrt().min(1.0));
        let scaled = |corners: Vec<[f32; 2]>| {
            corners.into_iter().map(|at| at.map(|at| at * size.width as f32 / full.width as f32)).collect()
        };
        let tracks: Vec<(&EggTrack, Bounds)> =
            frame.egg_tracks.iter().filter_map(|track| Some((track, box_of(track, frame)?))).collect();
        let (mut outlines, mut unsure, mut disputed) = (Vec::new(), 0, 0);
        for instance @ &Instance { class, score, bounds, .. } in found.instances() {
            let Class { name, threshold, .. } = &self.classes[class];
            let own = tracks.iter().filter(|(track, at)| track.unseen == 0.0 && at.iou(bounds) > 0.1);
            let sightings = own.map(|(track, _)| track.sightings).max().unwrap_or(0);
            let (is_egg, is_found, is_vouched) = (name == EGG, score >= *threshold, sightings >= VOUCHING);
            unsure += usize::from((score - threshold).abs() < UNSURE_WITHIN);
            disputed += usize::from(is_egg && frame.tracked && if is_found { sightings <= 1 } else { is_vouched });
            let label = match self.is_tracked_only {
                true => is_egg.then_some(is_vouched.then_some(class)),
                false => (is_found || is_egg && is_vouched).then_some(Some(class)),
            };
            outlines.extend(label.map(|class| Outline { class, corners: scaled(found.polygon(instance)) }));
        }
        let missed = tracks.iter().filter(|(track, at)| {
            track.confirmed && track.unseen > 0.0 && track.unseen < MISSED_FOR && found.is_background(at.centre())
        });
        for (_, at) in missed {
            disputed += 1;
            let corners = vec![[at.x, at.y], [at.right(), at.y], [at.right(), at.bottom()], [at.x, at.bottom()]];
            outlines.extend(self.is_tracked_only.then(|| Outline { class: None, corners: scaled(corners) }));
        }
        let jpeg = match size == full {
            true if !frame.jpeg.is_empty() => frame.jpeg.clone(),
            true => frame.picture.to_jpeg(95)?,
            false => frame.picture.resized(size).to_jpeg(95)?,
        };
        let (source, glance) = (frame.name.clone(), Glance::of(&frame.picture));
        Some(Draft { source, sequence: frame.sequence, jpeg, size, glance, outlines, unsure, disputed })
    }
}

/// Where a track's egg would be in the picture, with some room around it.
fn box_of(track: &EggTrack, frame: &Frame) -> Option<Bounds> {
    let (camera, place) = (frame.camera?, track.position.into());
    let (pixel, distance) = (camera.project(place)?, camera.ground_from_optical.origin().distance(place));
    let [x, y, reach] =
        [pixel.x, pixel.y, 0.7 * f64::from(track.length) * camera.intrinsics.focal()[0] / distance].map(|at| at as f32);
    Some(Bounds::from_edges(x - reach, y - reach, x + reach, y + reach))
}
