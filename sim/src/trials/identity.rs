//! What tracks keep, and what never becomes one.

use std::f64::consts::FRAC_PI_2;

use clutch_bus::messages::{Header, OccupancyGrid};
use clutch_perception::EggReading;

use super::*;
use crate::render::{HenLooks, HenPose};

fn on_straw(rig: Rig) -> Trial {
    let mut trial = Trial::new(1, rig);
    trial.room = Room::of_straw(&mut trial.dice, [vec2(-1.0, -1.5), vec2(3.0, 1.5)]);

    trial.shell = Some(Egg::random(&mut Dice::seed_from_u64(2)).with_shell([0.88, 0.7, 0.55].into()));
    trial
}

fn confirmed(trial: &Trial) -> Vec<u32> {
    trial.frame.egg_tracks.iter().filter(|egg| egg.confirmed).map(|egg| egg.id).collect()
}

#[test]
fn eggs_keep_their_names_through_sway_a_passing_hen_and_a_look_away() {
    let mut trial = on_straw(rig());
    let eggs = [[0.72, 0.04], [0.73, -0.04], [0.5, -0.16]].map(|[x, y]| trial.lay(x, y, 0.044, FRAC_PI_2));
    let names = |trial: &Trial| eggs.map(|egg| trial.track_of(egg).map(|track| track.id));
    (0..20).for_each(|_| trial.step(0.0, 0.0));
    let (first, looks, mut hidden, mut speeds) = (names(&trial), HenLooks::random(&mut trial.dice), 0, Vec::new());
    assert!(confirmed(&trial).len() == 3 && !first.contains(&None), "{first:?}");

    for frame in 0..70 {
        let feet = vec2(0.6, 0.5 - 0.015 * frame as f32);
        trial.things.truncate(3);
        looks.build(HenPose { feet, heading: -1.57, sitting: 0.7, ..HenPose::default() }, 2, &mut trial.things);
        trial.step(0.0, 0.0);
        hidden += usize::from(trial.track_of(eggs[0]).is_some_and(|track| track.unseen > 0.0));
        speeds.extend(
            trial
                .frame
                .hen_tracks
                .iter()
                .filter(|hen| hen.confirmed && hen.position.y.abs() < 0.2)
                .map(|hen| hen.velocity.y),
        );
        if frame == 30 {
            trial.save("hen");
        }
    }
    let speed = speeds.iter().sum::<f64>() / speeds.len() as f64;
    assert!(hidden > 8 && (speed + 0.3).abs() < 0.1, "hidden for {hidden} frames, by a hen at {speed} m/s");
    assert_eq!(names(&trial), first);

    trial.things.truncate(3);
    for (frames, turn_rate) in [(25, 1.0), (40, 0.0), (25, -1.0), (10, 0.0)] {
        (0..frames).for_each(|_| trial.step(0.0, turn_rate));
        assert!(frames != 40 || trial.frame.egg_tracks.iter().all(|egg| egg.unseen > 2.0));
    }
    assert!(
        names(&trial) == first
            && confirmed(&trial).len() == 3
            && trial.frame.egg_tracks.iter().all(|egg| egg.unseen == 0.0)
    );

    trial.things.remove(0);
    (0..70).for_each(|_| trial.step(0.0, 0.0));
    assert_eq!(confirmed(&trial).len(), 2, "an egg that was taken is forgotten");
}

#[test]
fn an_egg_of_one_frame_is_never_confirmed_however_often_that_happens() {
    let mut trial = on_straw(rig());
    for frame in 0..30 {
        trial.things.clear();
        (frame % 6 == 0).then(|| trial.lay(0.4, 0.0, 0.044, FRAC_PI_2));
        trial.step(0.0, 0.0);
        assert!(
            (frame % 6 != 0 || !trial.frame.egg_tracks.is_empty()) && confirmed(&trial).is_empty(),
            "at {frame}: {:?}",
            trial.frame.egg_tracks
        );
    }
}

#[test]
fn impossible_hidden_cut_and_own_eggs_are_told_apart_and_the_floor_is_clear_between() {
    let mut rig = rig();
    rig.own_parts = vec![vec![[0.0, 0.7], [0.35, 0.7], [0.35, 1.0], [0.0, 1.0]]];
    let mut trial = on_straw(rig);
    trial.detector.set_threshold("egg", 0.5);
    let places = [
        [0.9, 0.35, 0.11],
        [0.3, -0.02, 0.02],
        [0.45, -0.12, 0.044],
        [0.505, -0.115, 0.044],
        [0.33, -0.245, 0.044],
        [0.23, 0.12, 0.044],
    ];
    let eggs = places.map(|[x, y, width]| trial.lay(x, y, width, FRAC_PI_2));
    (0..7).for_each(|_| trial.step(0.0, 0.0));
    trial.save("kinds");
    let count = |kind| trial.frame.readings.iter().filter(|&&reading| reading == kind).count();
    assert_eq!([EggReading::TooLarge, EggReading::TooSmall].map(count), [1, 1], "{:?}", trial.frame.readings);
    assert_eq!((trial.frame.detections.instances().len(), trial.frame.eggs.len(), confirmed(&trial).len()), (6, 5, 3));
    let [behind, at_border] = [eggs[3], eggs[4]].map(|egg| trial.track_of(egg).unwrap());
    assert!(behind.hidden && !behind.cut && at_border.cut && !at_border.hidden, "{behind:?} {at_border:?}");

    let grid = trial.frame.floor.to_grid(Header::default());
    let at = |[x, y]: [f64; 2]| {
        grid.cells::<Ground>().find(|(middle, _)| (middle.x - x).abs().max((middle.y - y).abs()) <= 0.025).unwrap().1
    };
    let (free, unknown) = (OccupancyGrid::FREE, OccupancyGrid::UNKNOWN);
    let places = [[0.62, 0.12], [0.46, -0.12], [1.32, 0.52], [-0.52, 0.02], [0.32, 0.62], [0.22, 0.12]];
    assert_eq!(places.map(at), [free, OccupancyGrid::OCCUPIED, unknown, unknown, unknown, unknown]);
}

#[test]
fn what_looks_like_a_hen_but_is_lower_than_any_gets_no_track() {
    let sightings_and_tracks = |scale: f32| {
        let mut trial = on_straw(rig());
        let pose = HenPose { heading: 1.57, ..HenPose::default() };
        HenLooks::random(&mut trial.dice).build(pose, 2, &mut trial.things);
        for part in &mut trial.things {
            *part = Ovoid::new(part.centre * scale + Vec3A::X * 0.4, part.radii * scale, part.turn, part.skin, 2);
        }
        (0..5).for_each(|_| trial.step(0.0, 0.0));
        (trial.frame.hens.len(), trial.frame.hen_tracks.len())
    };
    assert_eq!([0.5, 0.2].map(sightings_and_tracks), [(1, 1), (1, 0)]);
}
