//! What is kept of a mission's pictures: a photo of each egg, and the frames that the model is unsure of.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{Overview, Sight, Snapshot};
use clutch_bus::{Bus, STILL, Subscriber, Time};
use clutch_dataset::labelling::{Review, Reviewer};
use clutch_geometry::BodyPose;
use clutch_image::{Image, Size, Thumbnail};
use glam::{DAffine2, DVec2, dvec2};
use parking_lot::Mutex;

use crate::history::Egg;
use crate::{Error, NewDetector};

/// A photo may show a known egg if it was taken of a place within this many metres.
const MAX_PLACE_ERROR: f64 = 0.12;
/// No two eggs have their middles closer than this many metres, so two such photos show the same one.
const SAME_EGG_DISTANCE: f64 = 0.03;
/// A photo is replaced by one in which the egg is this many times as wide.
const BETTER_PHOTO: f32 = 1.2;
/// A photo's side, in widths of its egg and in pixels.
const PHOTO_WIDTHS: f32 = 3.0;
const PHOTO_SIDE: usize = 192;
const PHOTO_QUALITY: u8 = 85;
const MAX_PHOTOS: usize = 200;
/// The network looks at one picture again in this time, since it takes the processor from the robot.
const REVIEW_PERIOD: Duration = Duration::from_secs(8);
/// A picture is kept to be marked only if its thumbnail is this far from that of the last one.
const MIN_DIFFERENCE: f32 = 0.3;

/// A JPEG file of an egg.
pub(crate) struct Photo {
    /// In the pen's frame.
    position: DVec2,
    /// The egg's width in the camera's picture, in pixels.
    width: f32,
    pub(crate) jpeg: Vec<u8>,
}

impl Photo {
    pub(crate) fn of_saved(egg: &Egg) -> Option<Self> {
        Some(Self { position: egg.position.into(), width: 1.0, jpeg: egg.photo.clone()? })
    }

    /// The best photo of the egg at a position. One from nearby is both sharper and better placed than one from afar.
    pub(crate) fn best(photos: &[Self], position: DVec2) -> Option<&Self> {
        let distance = |photo: &Self| photo.position.distance(position);
        let cost = |photo: &Self| distance(photo).max(SAME_EGG_DISTANCE / 2.0) / f64::from(photo.width);
        photos.iter().filter(|photo| distance(photo) < MAX_PLACE_ERROR).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}

/// It exists only during a mission, so that the camera can rest and the network's memory is given back.
pub(crate) struct StillCollector {
    newest: Arc<Mutex<Option<Snapshot>>>,
    /// `None` if the model cannot be run here.
    reviewer: Option<Reviewer>,
    next_review: Time,
    last_kept: Option<Thumbnail>,
    _subscriber: Subscriber,
}

impl StillCollector {
    pub(crate) fn start(bus: &Bus, new_detector: Option<&NewDetector>) -> Result<Self, Error> {
        let newest = Arc::<Mutex<Option<Snapshot>>>::default();
        let subscriber = bus.subscribe(&STILL, {
            let newest = newest.clone();
            move |still| *newest.lock() = Some(still)
        })?;
        let detector = new_detector.and_then(|new_detector| {
            new_detector().inspect_err(|error| tracing::warn!("no pictures are kept to be marked: {error}")).ok()
        });
        let reviewer = detector.map(Reviewer::new);
        Ok(Self { newest, reviewer, next_review: Time::default(), last_kept: None, _subscriber: subscriber })
    }

    /// The newest clear picture that has not been taken yet.
    pub(crate) fn take(&self) -> Option<Snapshot> {
        self.newest.lock().take().filter(|still| still.visibility.sight == Sight::Clear)
    }

    /// What the owner should mark in a picture, if anything.
    pub(crate) fn review(&mut self, still: &Snapshot, now: Time) -> Option<Review> {
        let reviewer = self.reviewer.as_mut().filter(|_| now >= self.next_review)?;
        self.next_review = now + REVIEW_PERIOD;
        let image = Image::decode(&still.image.data, "").ok()?;
        let thumbnail = Thumbnail::of(&image);
        if self.last_kept.as_ref().is_some_and(|last| last.distance(&thumbnail) < MIN_DIFFERENCE) {
            return None;
        }
        let review = reviewer.review(&image).inspect_err(|error| tracing::warn!("{error}")).ok()??;
        self.last_kept = Some(thumbnail);
        Some(review)
    }
}

/// Keeps the nearest view of each egg. The overview gives the robot's place, which changes little in the time between them.
pub(crate) fn add_photos(photos: &mut Vec<Photo>, still: &Snapshot, overview: &Overview) {
    let pose = BodyPose::from(overview.status.pose);
    let pen_from_robot = DAffine2::from_angle_translation(pose.heading(), dvec2(pose.position.x, pose.position.y));
    let image = std::cell::LazyCell::new(|| Image::decode(&still.image.data, "").ok());
    for egg in &still.eggs.sightings {
        let Some(ground) = egg.ground_position() else { continue };
        let position = pen_from_robot.transform_point2(dvec2(ground.position.x, ground.position.y));
        let width = egg.bbox[2];
        let is_same_egg = |photo: &Photo| photo.position.distance(position) < SAME_EGG_DISTANCE;
        if photos.iter().any(|photo| is_same_egg(photo) && width < BETTER_PHOTO * photo.width) {
            continue;
        }
        let Some(jpeg) = image.as_ref().and_then(|image| crop(image, egg.bbox)) else { continue };
        photos.retain(|photo| !is_same_egg(photo));
        photos.push(Photo { position, width, jpeg });
        photos.sort_by(|a, b| b.width.total_cmp(&a.width));
        photos.truncate(MAX_PHOTOS);
    }
}

/// A square around a box, moved so that it lies within the image.
fn crop(image: &Image, [x, y, width, height]: [f32; 4]) -> Option<Vec<u8>> {
    let size = image.size();
    let side = ((PHOTO_WIDTHS * width.max(height)) as usize).max(1).min(size.width).min(size.height);
    let corner = |centre: f32, length: usize| (centre as usize).saturating_sub(side / 2).min(length - side);
    let left = corner(x + width / 2.0, size.width);
    let top = corner(y + height / 2.0, size.height);
    let square = Image::from_fn(Size::new(side, side), |x, y| image.row(top + y)[left + x]);
    square.resized(Size::new(PHOTO_SIDE, PHOTO_SIDE)).to_jpeg(PHOTO_QUALITY)
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::{GroundPosition, Sighting};
    use clutch_geometry::Point;

    use super::*;

    #[test]
    fn each_egg_of_a_clutch_gets_its_own_photo_from_nearby() {
        let image = Image::from_fn(Size::new(400, 200), |x, _| if x < 200 { [250; 3] } else { [90; 3] });
        let mut still = Snapshot::default();
        still.image.data = image.to_jpeg(90).unwrap();
        let egg = |left, width, y| {
            let position = GroundPosition { position: Point::new(0.3, y, 0.02), radius: 0.02 };
            Sighting::new([left, 80.0, width, width], 0.9, Some(position))
        };
        let mut photos = Vec::new();
        for sightings in [vec![egg(80.0, 8.0, 0.09)], vec![egg(80.0, 40.0, 0.0), egg(280.0, 36.0, 0.05)]] {
            still.eggs.sightings = sightings;
            add_photos(&mut photos, &still, &Overview::default());
        }
        let shade = |y| Image::decode(&Photo::best(&photos, dvec2(0.3, y)).unwrap().jpeg, "").unwrap().pixels()[0][0];
        assert!(shade(0.005) > 200 && shade(0.045) < 120 && shade(0.07) < 120);
        assert!(Photo::best(&photos, dvec2(0.5, 0.0)).is_none());
    }
}
