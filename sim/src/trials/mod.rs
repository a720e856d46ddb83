//! Localisation and tracking against the truth: rendered scenes, through the bundled network.

mod accuracy;
mod identity;

use std::num::NonZeroUsize;
use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::EggTrack;
use clutch_geometry::{Ground, Intrinsics, Mount, Point, Stance, World};
use clutch_network::{Detector, Instructions, Model, Threaded};
use clutch_perception::{Frame, Lens, Localiser, Rig, Tracker};
use clutch_sketch::{Dice, Egg, Throw, vec2};
use glam::{Quat, Vec3A};
use rand::{Rng, SeedableRng};

use crate::render::{Exposure, Ovoid, Renderer, Room, Scene, Sun};

const FRAME_TIME: f64 = 0.05;
const TILT_NOISE: f64 = 0.5f64.to_radians();
const TILT_BIAS: f64 = 0.1f64.to_radians();
const ODOMETRY_ERROR: f64 = 0.05;

fn rig() -> Rig {
    let lens = Intrinsics::calibrated([640, 480], [480.0; 2], [322.0, 236.0], [-0.1, 0.03, 0.001, -0.001, 0.0]);
    let mount = Mount { position: Point::new(0.0, 0.0, 0.2), yaw: 0.0, pitch: 22f64.to_radians(), roll: 0.0 };
    Rig::new(Lens::Calibrated(lens), mount, 0.044)
}

fn bell(dice: &mut Dice) -> f64 {
    (0..12).map(|_| dice.random::<f64>()).sum::<f64>() - 6.0
}

#[derive(Clone, Copy)]
struct TrueEgg {
    middle: Point<World>,
    width: f64,
    heading: f64,
}

/// A robot with the errors that the targets name, in a coop of its own.
struct Trial {
    dice: Dice,
    room: Room,
    sun: Sun,
    /// The looks of every egg, unless each has its own.
    shell: Option<Egg>,
    things: Vec<Ovoid>,
    renderer: Renderer,
    detector: Detector,
    tracker: Tracker,
    frame: Frame,
    /// x, y and heading: as they are, and as odometry has them.
    truth: [f64; 3],
    believed: [f64; 3],
    /// Odometry's error along each step and across it, and in each turn; and the biases of pitch and roll.
    slip: [f64; 3],
    bias: [f64; 2],
}

impl Trial {
    fn new(seed: u64, rig: Rig) -> Self {
        let (mut dice, model) = (Dice::seed_from_u64(seed), Model::bundled());
        let detector =
            Detector::new(&model, Box::new(Threaded::new(&model, Instructions::best(), NonZeroUsize::MIN).unwrap()));
        let [turn, pitch, roll] = [(); 3].map(|()| if dice.chance(0.5) { 1.0 } else { -1.0 });
        let (across, along) = f64::from(dice.angle()).sin_cos();
        Self {
            room: Room::random(&mut dice, [vec2(-1.0, -1.5), vec2(3.0, 1.5)]),
            sun: Sun::random(&mut dice),
            shell: None,
            things: Vec::new(),
            renderer: Renderer::new(rig.lens.for_size(clutch_picture::Size::new(640, 480)).unwrap()),
            tracker: Tracker::new(Localiser::on_rig(&detector, Some(rig)), None),
            detector,
            frame: Frame::default(),
            truth: [0.0; 3],
            believed: [0.0; 3],
            slip: [along, across, turn].map(|share| share * ODOMETRY_ERROR),
            bias: [pitch * TILT_BIAS, roll * TILT_BIAS],
            dice,
        }
    }

    /// Lays an egg that points at `heading`.
    fn lay(&mut self, x: f64, y: f64, width: f64, heading: f64) -> TrueEgg {
        let size = [width as f32, width as f32 * self.dice.between(1.25, 1.4)];
        let (centre, turn) = (Vec3A::new(x as f32, y as f32, size[0] / 2.0), Quat::from_rotation_z(heading as f32));
        self.things.push(Ovoid::egg(centre, size, turn, self.shell.unwrap_or_else(|| Egg::random(&mut self.dice)), 1));
        TrueEgg { middle: Point::new(x, y, width / 2.0), width, heading }
    }

    /// Walks for one frame, so many metres and radians a second, and looks.
    fn step(&mut self, speed: f64, turn_rate: f64) {
        let [along, across, turn] = self.slip;
        for (pose, [along, across, turn]) in
            [(&mut self.truth, [1.0, 0.0, 1.0]), (&mut self.believed, [1.0 + along, across, 1.0 + turn])]
        {
            let ((sin, cos), step) = (pose[2].sin_cos(), speed * FRAME_TIME);
            let moves = [
                step * (along * cos - across * sin),
                step * (along * sin + across * cos),
                turn * turn_rate * FRAME_TIME,
            ];
            *pose = std::array::from_fn(|at| pose[at] + moves[at]);
        }
        // The heading wanders too, by a degree a minute.
        self.believed[2] += 0.0005 * bell(&mut self.dice);
        let moment = self.frame.moment().0 + Duration::from_secs_f64(FRAME_TIME);
        // The body sways as it walks, by two degrees.
        let sway = [9.0, 6.0].map(|rate| 0.035 * (rate * moment.as_secs_f64()).sin());
        let sensed = [0, 1].map(|at| sway[at] + self.bias[at] + TILT_NOISE * bell(&mut self.dice));
        let stance = |[x, y, heading]: [f64; 3], [pitch, roll]: [f64; 2]| {
            Stance::from_angles(Point::new(x, y, 0.0), heading, pitch, roll)
        };

        let camera = stance(self.truth, sway).world_from_body() * rig().mount.ground_from_optical();
        let exposure = Exposure { smear: vec2(2.0 * turn_rate as f32, 1.0), noise: 2.0, seed: self.dice.random() };
        let scene = Scene { room: &self.room, sun: self.sun, things: &self.things };
        self.renderer.render(scene, camera, exposure, &mut self.frame.picture);
        (self.frame.filmed, self.frame.stance) = (Some(Time(moment)), Some(stance(self.believed, sensed)));
        self.detector.detect(&self.frame.picture, &mut self.frame.detections).unwrap();
        self.tracker.follow(&mut self.frame);
    }

    fn seen_from_robot(&self, point: Point<World>) -> Point<Ground> {
        let [x, y, heading] = self.truth;
        clutch_geometry::Pose::<World, Ground>::on_floor(x, y, heading).inverse() * point
    }

    /// The confirmed track nearest to an egg, if it is within an eighth of its range.
    fn track_of(&self, egg: TrueEgg) -> Option<EggTrack> {
        let truth = self.seen_from_robot(egg.middle);
        let error = |track: &EggTrack| truth.distance(track.position.into());
        let near = self
            .frame
            .egg_tracks
            .iter()
            .filter(|track| track.confirmed && error(track) < 0.03 + truth.x.hypot(truth.y) / 8.0);
        near.min_by(|a, b| error(a).total_cmp(&error(b))).copied()
    }

    /// Saves the last frame with its masks into the folder that `CLUTCH_TRIAL_PICTURES` names, if it does.
    fn save(&self, name: &str) {
        if let Some(folder) = std::env::var_os("CLUTCH_TRIAL_PICTURES") {
            let mut picture = self.frame.picture.clone();
            self.frame.detections.draw_on(&mut picture);
            std::fs::write(std::path::Path::new(&folder).join(name).with_extension("png"), picture.to_png()).unwrap();
        }
    }
}
