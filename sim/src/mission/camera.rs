//! The simulated camera: it films the truth, or has it modelled, and gives frames with their detections.

use clutch_bus::messages::{Marker, Markers};
use clutch_geometry::{Mount, Optical, Point, Pose, Stance, World};
use clutch_network::{Detector, EngineError};
use clutch_perception::{Frame, MarkerFinder};
use clutch_picture::Size;
use clutch_sketch::{Dice, Egg, Throw, Vec2, vec2};
use rand::Rng;

use super::flock::Hen;
use super::modelled::Modelled;
use super::tally::{HEN, Tally};
use super::{Scenario, Truth};
use crate::render::{Exposure, Ovoid, Renderer, Room, Scene, Sun, gripper};

/// The shutter is open for so many seconds.
const SHUTTER: f64 = 0.008;
/// The most that the mount's calibration is off, in radians.
const MOUNT_ERROR: f32 = 0.003;
/// A modelled marker is read within so many metres, and so many radians of head on; it is off by these shares of
/// its distance, to the side and in depth.
const MARKER_REACH: [f64; 2] = [2.0, 1.0];
const MARKER_ERROR: [f32; 2] = [0.01, 0.04];

enum Sight {
    Rendered(Renderer),
    Modelled(Modelled),
}

pub(super) struct Camera {
    sight: Sight,
    pub(super) detector: Detector,
    mount: Mount,
    room: Room,
    sun: Sun,
    shells: Vec<Egg>,
    dice: Dice,
    /// Where it was at the last frame, and what was there: each thing's owner and distance, and its width in pixels.
    pose: Pose<World, Optical>,
    things: Vec<(u16, f32, f32)>,
    pub(super) tally: Tally,
}

impl Camera {
    /// Without a detector, its detections are modelled.
    pub(super) fn new(scenario: &Scenario, detector: Option<Detector>, mut dice: Dice) -> Self {
        let (sight, detector) = match detector {
            Some(detector) => (Sight::Rendered(Renderer::new(Scenario::lens())), detector),
            None => {
                let (modelled, detector) = Modelled::new(Scenario::lens());
                (Sight::Modelled(modelled), detector)
            }
        };
        let (mut room, mut mount) = (Room::random(&mut dice, [Vec2::ZERO, scenario.far()]), Scenario::rig().mount);
        room.posters = scenario.posters();
        [&mut mount.pitch, &mut mount.roll, &mut mount.yaw]
            .into_iter()
            .for_each(|angle| *angle += f64::from(dice.between(-MOUNT_ERROR, MOUNT_ERROR)));
        let (sun, shells) = (Sun::random(&mut dice), (0..scenario.eggs).map(|_| Egg::random(&mut dice)).collect());
        let pose = Stance::ORIGIN.world_from_body() * mount.ground_from_optical();
        Self { sight, detector, mount, room, sun, shells, dice, pose, things: Vec::new(), tally: Tally::default() }
    }

    /// Takes a picture at this second. `before` is the robot's stance so many seconds earlier.
    pub(super) fn film(
        &mut self,
        frame: &mut Frame,
        truth: &Truth,
        hens: &[Hen],
        second: f64,
        (before, ago): (Stance, f64),
    ) {
        self.pose = truth.stance.world_from_body() * self.mount.ground_from_optical();
        let (mut things, lens, focal) = (Vec::new(), self.pose.origin(), Scenario::lens().focal()[0]);
        let distance = |place: Vec2| place.distance(vec2(lens.x as f32, lens.y as f32));
        self.things.clear();
        for (owner, (egg, &shell)) in
            (1..).zip(truth.eggs.iter().zip(&self.shells)).filter(|(_, (egg, _))| !egg.is_in_basket)
        {
            things.push(Ovoid::egg(egg.middle, egg.size, egg.turn, shell, owner));
            let distance = distance(egg.middle.truncate());
            self.things.extend((egg.middle.z < 0.035).then_some((
                owner,
                distance,
                egg.size[0] * focal as f32 / distance.hypot(0.2),
            )));
        }
        for (owner, hen) in (HEN..).zip(hens) {
            hen.looks.build(hen.pose, owner, &mut things);
            self.things.push((owner, distance(hen.pose.feet), 0.0));
        }
        truth.robot.arm.into_iter().for_each(|(joints, pads)| gripper::build(joints, pads, &mut things));
        match &mut self.sight {
            Sight::Modelled(modelled) => {
                modelled.look(&things, self.pose, &mut self.dice);
                frame.picture.reshape(Size::new(640, 480));
            }
            Sight::Rendered(renderer) => {
                let ahead = self.pose.inverse()
                    * (before.world_from_body() * self.mount.ground_from_optical() * Point::new(0.0, 0.0, 1.0));
                let smear = vec2(ahead.x as f32, ahead.y as f32) * (focal * SHUTTER / ago) as f32;
                // Clouds pass.
                let cloud = (0.11 * second).sin() as f32 * (0.047 * second).cos() as f32;
                let sun = Sun {
                    ambient: self.sun.ambient - 0.12 * cloud,
                    gain: self.sun.gain * (1.0 + 0.2 * cloud),
                    ..self.sun
                };
                let exposure = Exposure { smear, noise: 2.0, seed: self.dice.random() };
                renderer.render(
                    Scene { room: &self.room, sun, things: &things },
                    self.pose,
                    exposure,
                    &mut frame.picture,
                );
            }
        }
    }

    pub(super) fn detect(&mut self, frame: &mut Frame) -> Result<(), EngineError> {
        self.detector.detect(&frame.picture, &mut frame.detections)
    }

    /// The markers of the last frame, which must have been placed. It is also counted against the truth.
    pub(super) fn review(&mut self, frame: &Frame, finder: &mut MarkerFinder) -> Option<Markers> {
        if let Sight::Rendered(renderer) = &self.sight {
            self.tally.add(frame, renderer.owners(), self.things.iter().copied());
            return finder.look(frame);
        }
        let (camera, stance) = frame.camera.zip(frame.stance).filter(|_| frame.sequence.is_multiple_of(3))?;
        let markers = self.room.posters.iter().filter_map(|poster| {
            let [x, y, z] = poster.middle.as_dvec3().into();
            let (middle, lens) = (Point::new(x, y, z), self.pose.origin());
            let (seen, slant) =
                (self.pose.inverse() * middle, poster.right.as_dvec2().dot([x - lens.x, y - lens.y].into()));
            let pixel = camera.intrinsics.project(seen).filter(|_| seen.x.abs() < 0.8 * seen.z)?;
            let is_read =
                middle.distance(lens) < MARKER_REACH[0] && slant.abs() < middle.distance(lens) * MARKER_REACH[1].sin();
            let [aside, deeper] = MARKER_ERROR.map(|most| f64::from(self.dice.between(-most, most)));
            let position = camera.ground_from_optical
                * Point::new((seen.x + aside * seen.z) * (1.0 + deeper), seen.y, seen.z * (1.0 + deeper));
            let is_whole = [-1.0, 1.0]
                .map(|side| [pixel.x + side * 35.0 / seen.z, pixel.y + side * 35.0 / seen.z].map(|at| at as f32));
            (is_read && is_whole.into_iter().all(|corner| frame.detections.is_background(corner)))
                .then_some(Marker { id: poster.id as u32, position: position.into() })
        });
        Some(Markers { pose: stance.into(), markers: markers.collect(), ..Markers::default() })
    }
}
