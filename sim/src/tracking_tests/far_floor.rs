//! That a camera of 1280x720 finds eggs across the pen, and knows how well it has placed them.

use clutch_geometry::{Distortion, Intrinsics};
use clutch_perception::{Lens, NetworkStage, Rig};
use rand::Rng as _;

use super::accuracy::{CHI_SQUARED_95, mahalanobis_squared, seeds};
use super::{EGG_WIDTH, Trial, detector, rig};
use crate::Scenario;

/// From the lens, in metres.
const RANGE: f64 = 2.0;
/// In radians to the left. They span the room.
const BEARINGS: [f64; 8] = [-0.7, -0.5, -0.3, -0.1, 0.1, 0.3, 0.5, 0.7];
const ROOMS_PER_SEED: u64 = 2;
const FRAMES: usize = 10;

/// The reference robot's lens of 120° and its tilt, with twice the pixels along a row.
fn hd_rig() -> Rig {
    let lens = Intrinsics::with_distortion([1280, 720], [610.0; 2], [639.5, 359.5], Distortion::Fisheye([0.0; 4]));
    let mut rig = rig();
    rig.lens = Lens::Calibrated(lens);
    rig.mount.pitch = Scenario::new(0).rig().mount.pitch;
    rig
}

#[derive(Debug, Default)]
struct Counts {
    eggs: usize,
    tracked: usize,
    in_ellipse: usize,
    false_tracks: usize,
}

/// Stands before an arc of eggs in each of some rooms, for half a second.
fn survey(network: impl Fn() -> NetworkStage) -> Counts {
    let mut counts = Counts::default();
    for room in seeds().start * ROOMS_PER_SEED..seeds().end * ROOMS_PER_SEED {
        let mut trial = Trial::new(room, hd_rig());
        trial.network = network();
        let eggs = BEARINGS.map(|bearing| {
            let width = EGG_WIDTH + trial.rng.random_range(-0.004..0.004);
            let heading = trial.rng.random_range(0.0..6.3);
            trial.add_egg([RANGE * bearing.cos(), RANGE * bearing.sin()], width, heading)
        });
        trial.stand(FRAMES);
        trial.save(&format!("far{room}"));

        let mut other_tracks: Vec<_> = trial.frame.egg_tracks.iter().filter(|track| track.confirmed).collect();
        for egg in eggs {
            counts.eggs += 1;
            let Some(track) = trial.track_of(egg) else { continue };
            let truth = trial.true_position(egg);
            let distance = mahalanobis_squared(&track, track.position.x - truth.x, track.position.y - truth.y);
            counts.tracked += 1;
            counts.in_ellipse += usize::from(distance <= CHI_SQUARED_95);
            other_tracks.retain(|other| other.id != track.id);
        }
        counts.false_tracks += other_tracks.len();
    }
    counts
}

#[test]
fn eggs_at_two_metres_meet_their_targets() {
    let whole_frame = survey(|| NetworkStage::new(detector()));
    let far_floor = survey(|| NetworkStage::with_far_floor(detector(), Some(hd_rig())));
    println!("the whole frame alone: {whole_frame:?}; with the far floor: {far_floor:?}");
    assert!(far_floor.tracked * 10 >= far_floor.eggs * 9);
    assert!(far_floor.tracked > whole_frame.tracked);
    assert!(far_floor.in_ellipse * 10 >= far_floor.tracked * 9);
    assert!(far_floor.false_tracks * 20 <= far_floor.eggs);
}
