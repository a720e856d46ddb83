//! Which tracks are hens, and whether one is so near that the robot must hold still.

use clutch_bus::messages::{Grasp, HenTrack};

use crate::Errand;

/// An egg in the jaws seems to be a hen of at most this radius, in metres, within so many radians of the arm.
const LOAD_RADIUS: f32 = 0.09;
const LOAD_BEARING: f64 = 0.15;

/// The network takes some dark eggs for hens once they are lifted close to the lens, and a robot that held still for one
/// would never put it away. But a hen walks in from somewhere, and the egg appears at the jaws.
#[derive(Default)]
pub(crate) struct Wariness {
    /// The tracks that were taken for hens last time.
    hens: Vec<u32>,
}

impl Wariness {
    /// The tracks but the egg in the jaws. `grasp` is what the arm is at.
    pub(crate) fn hens_among(&mut self, tracks: &[HenTrack], grasp: Option<Grasp>) -> Vec<HenTrack> {
        let arm = grasp.map(|grasp| grasp.position.y.atan2(grasp.position.x));
        let is_load = |track: &HenTrack| {
            let is_at_jaws =
                arm.is_some_and(|arm| (track.position.y.atan2(track.position.x) - arm).abs() < LOAD_BEARING);
            is_at_jaws && track.radius < LOAD_RADIUS && !self.hens.contains(&track.id)
        };
        let hens: Vec<_> = tracks.iter().filter(|track| !is_load(track)).copied().collect();
        self.hens = hens.iter().map(|hen| hen.id).collect();
        hens
    }
}

pub(crate) fn is_near(hen: &HenTrack, errand: &Errand) -> bool {
    hen.position.x.hypot(hen.position.y) - f64::from(hen.radius) - errand.radius < errand.hen_distance
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::Vector3;

    use super::*;

    #[test]
    fn only_something_small_that_appears_at_the_jaws_is_not_waited_for() {
        let grasp = Some(Grasp { position: Vector3 { x: 0.3, y: 0.0, z: 0.02 }, ..Grasp::default() });
        // One track, frame by frame: how far to the left it is, its radius, and what the arm is at.
        let holds = |frames: &[(f64, f32, Option<Grasp>)]| {
            let mut wariness = Wariness::default();
            let judge = |&(y, radius, grasp)| {
                let track = HenTrack { id: 7, position: Vector3 { x: 0.45, y, z: 0.0 }, radius, ..HenTrack::default() };
                wariness.hens_among(&[track], grasp).iter().any(|hen| is_near(hen, &Errand::default()))
            };
            frames.iter().map(judge).collect::<Vec<_>>()
        };
        let egg = (0.01, 0.06, grasp);
        assert_eq!(holds(&[egg, egg]), [false, false]);
        assert_eq!(holds(&[egg, (0.01, 0.12, grasp)]), [false, true], "it is too large");
        assert_eq!(holds(&[(0.6, 0.06, grasp), egg]), [false, true], "she walked in");
        assert_eq!(holds(&[(0.01, 0.06, None), egg]), [true, true], "she was there before");
    }
}
