//! From outlines in a picture to places on the ground.

mod egg;
mod ellipse;
mod floor;
mod hen;

use clutch_bus::messages::{Place, Sight, Sighting};
use clutch_geometry::Mount;
use clutch_network::{Detections, Detector, Instance};
pub use egg::{EggFix, EggReading, EggShape};
pub use floor::Floor;

use crate::{Frame, Lens, Rig};

/// An instance is the robot itself if this share of its outline lies on the robot's own parts.
const OWN_SHARE: f32 = 0.7;

/// Sorts a frame's instances into eggs and hens, and gives each its place.
#[derive(Clone, Debug)]
pub struct Localiser {
    egg_class: Option<usize>,
    hen_class: Option<usize>,
    pub(crate) rig: Option<Rig>,
}

impl Localiser {
    /// For the results of `detector`, and eggs `egg_width` metres wide, whatever their outlines say.
    /// Without `geometry`, nothing gets a place.
    pub fn new(detector: &Detector, geometry: Option<(Lens, Mount)>, egg_width: f64) -> Self {
        Self::on_rig(detector, geometry.map(|(lens, mount)| Rig { assumed: true, ..Rig::new(lens, mount, egg_width) }))
    }

    /// For the results of `detector`. Without a rig, nothing gets a place.
    pub fn on_rig(detector: &Detector, rig: Option<Rig>) -> Self {
        Self { egg_class: detector.class_named("egg"), hen_class: detector.class_named("chicken"), rig }
    }

    /// Fills in the frame's camera, eggs, hens and floor, from its detections and its stance.
    pub fn localise(&self, frame: &mut Frame) {
        frame.forget_results();
        let Frame { detections, camera, eggs, readings, hens, floor, sight: Sight::Clear, stance, .. } = frame else {
            return;
        };
        *camera = self.rig.as_ref().and_then(|rig| rig.camera(detections.size(), *stance));
        let geometry = camera.as_ref().zip(self.rig.as_ref());
        for instance in detections.instances().iter().filter(|instance| !self.is_own_part(instance, detections)) {
            let sighting = |place| Sighting::new(instance.bounds.into(), instance.score, place);
            if Some(instance.class) == self.egg_class {
                let reading =
                    geometry.map_or(EggReading::Unplaced, |(camera, rig)| egg::read(instance, detections, camera, rig));
                let place = |fix: &EggFix| Place { position: fix.position, radius: fix.shape.radius };
                eggs.push(sighting(reading.fix().map(place)));
                readings.push(reading);
            } else if Some(instance.class) == self.hen_class {
                hens.push(sighting(camera.and_then(|camera| hen::place(&camera, instance.bounds))));
            }
        }
        if let Some((camera, rig)) = geometry {
            floor.look(detections, camera, rig);
            eggs.iter().chain(&*hens).filter_map(Sighting::place).for_each(|place| floor.occupy(place));
        }
    }

    fn is_own_part(&self, instance: &Instance, detections: &Detections) -> bool {
        self.rig.as_ref().filter(|rig| !rig.own_parts.is_empty()).is_some_and(|rig| {
            let own = detections.outline(instance).filter(|&(point, _)| rig.is_own_part(point, detections.size()));
            own.count() as f32 > OWN_SHARE * detections.outline(instance).count() as f32
        })
    }
}
