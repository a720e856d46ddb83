//! From a hen's box to her footprint.

use clutch_bus::messages::Place;
use clutch_geometry::{Camera, Miss, Pixel};
use clutch_picture::Bounds;

/// A hen's box ends at her feet. The nearest hens are in the picture's corners, where a calibration may
/// not hold; such a one is placed at the last pixel where it does, and not left out.
pub(super) fn place(camera: &Camera, bounds: Bounds) -> Option<Place> {
    let (x, y, centre) = (f64::from(bounds.centre()[0]), f64::from(bounds.bottom()), camera.intrinsics.centre());
    let inwards = (0..=20)
        .map(|step| f64::from(step) / 20.0)
        .map(|share| Pixel { x: x + (centre.x - x) * share, y: y + (centre.y - y) * share });
    let position =
        inwards.map(|pixel| camera.locate(pixel, 0.0)).find(|found| *found != Err(Miss::OutsideLens))?.ok()?;
    let depth = (camera.ground_from_optical.inverse() * position).z;
    Some(Place { position, radius: f64::from(bounds.width) / 2.0 * depth / camera.intrinsics.focal()[0] })
}

#[cfg(test)]
mod tests {
    use clutch_geometry::{Intrinsics, Mount, Point};

    use super::*;

    #[test]
    fn a_hen_where_the_calibration_fails_is_still_placed_near() {
        let intrinsics = Intrinsics::calibrated([640, 480], [500.0; 2], [319.5, 239.5], [-0.3, 0.0, 0.0, 0.0, 0.0]);
        let mount = Mount { position: Point::new(0.0, 0.0, 0.2), yaw: 0.0, pitch: 0.3, roll: 0.0 };
        let camera = Camera { intrinsics, ground_from_optical: mount.ground_from_optical() };
        assert_eq!(camera.locate(Pixel { x: 30.0, y: 480.0 }, 0.0), Err(Miss::OutsideLens));
        let hen = place(&camera, [0.0, 220.0, 60.0, 260.0].into()).unwrap();
        assert!(hen.position.x < 0.25 && hen.position.y > 0.1 && hen.radius > 0.01, "{hen:?}");
        assert_eq!(place(&camera, [300.0, 0.0, 60.0, 40.0].into()), None);
    }
}
