//! From boxes in a picture to places on the ground.

use clutch_bus::messages::{Place, Sighting};
use clutch_geometry::{Camera, Intrinsics, Mount, Pixel};
use clutch_network::Detector;
use clutch_picture::{Bounds, Size};

use crate::Frame;

/// What is known of a camera's lens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Lens {
    /// Only the angle that it sees along a picture's longer side, in radians.
    FieldOfView(f64),
    /// A calibration. It holds for pictures of its own shape.
    Calibrated(Intrinsics),
}

/// Sorts a frame's instances into eggs and hens, and gives each its place.
#[derive(Clone, Debug)]
pub struct Localiser {
    egg_class: Option<usize>,
    hen_class: Option<usize>,
    geometry: Option<(Lens, Mount)>,
    /// Half the width of a lying egg, which is how high its middle is.
    egg_height: f64,
}

impl Localiser {
    /// For the results of `detector`, and eggs `egg_width` metres wide. Without `geometry`, nothing gets a place.
    pub fn new(detector: &Detector, geometry: Option<(Lens, Mount)>, egg_width: f64) -> Self {
        Self {
            egg_class: detector.class_named("egg"),
            hen_class: detector.class_named("chicken"),
            geometry,
            egg_height: egg_width / 2.0,
        }
    }

    fn camera(&self, size: Size) -> Option<Camera> {
        let (lens, mount) = self.geometry?;
        let intrinsics = match lens {
            Lens::FieldOfView(angle) => Intrinsics::ideal([size.width, size.height], angle),
            Lens::Calibrated(intrinsics) => intrinsics.at_resolution([size.width, size.height])?,
        };
        Some(Camera { intrinsics, ground_from_optical: mount.ground_from_optical() })
    }

    /// Fills in the frame's camera, eggs and hens from its detections.
    pub fn localise(&self, frame: &mut Frame) {
        let Frame { detections, camera, eggs, hens, .. } = frame;
        *camera = self.camera(detections.size());
        // The middle of an egg's box shows the middle of the egg, which is not on the floor: taking it to
        // be would put the egg a ninth too far away for a camera 0.2 m up. A hen's box ends at her feet.
        for (sightings, class, depth, height) in
            [(eggs, self.egg_class, 0.5, self.egg_height), (hens, self.hen_class, 1.0, 0.0)]
        {
            sightings.clear();
            sightings.extend(detections.instances().iter().filter(|instance| Some(instance.class) == class).map(
                |instance| {
                    let place = camera.as_ref().and_then(|camera| place(camera, instance.bounds, depth, height));
                    Sighting::new(instance.bounds.into(), instance.score, place)
                },
            ));
        }
    }
}

/// The place of something whose box, `depth` of the way down, shows a line `height` above the floor.
fn place(camera: &Camera, bounds: Bounds, depth: f32, height: f64) -> Option<Place> {
    let at = |x: f32| camera.locate(Pixel { x: x.into(), y: (bounds.y + depth * bounds.height).into() }, height).ok();
    Some(Place { position: at(bounds.centre()[0])?, radius: at(bounds.x)?.distance(at(bounds.right())?) / 2.0 })
}
