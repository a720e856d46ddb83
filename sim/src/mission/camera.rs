//! The simulated camera. It renders the ground truth, or it models what the network would make of that.

use clutch_bus::messages::{Marker, Markers};
use clutch_control::{CONTROL_PERIOD, Pen};
use clutch_dataset::synthetic::{Egg, Noise, Rng, Sampling, Vec2, vec2};
use clutch_geometry::{BodyPose, Camera, Distortion, Intrinsics, Mount, Optical, Point, Pose, World};
use clutch_image::Image;
use clutch_perception::Frame;
use glam::Vec3A;
use rand::Rng as _;

use super::detection_stats::{DetectionStats, FIRST_EGG, FIRST_HEN, Target};
use super::flock::Hen;
use super::link::CameraOutput;
use super::network_model::NetworkModel;
use super::scenario::Layout;
use super::{GroundTruth, Scenario};
use crate::coop::Coop;
use crate::render::{
    Exposure, Lighting, Ovoid, Renderer, Room, Scene, WallMarker, add_arm, add_debris, add_straws_over,
};

const SHUTTER_SECONDS: f64 = 0.008;
/// The standard deviation of a pixel's noise, in levels of 255.
const PIXEL_NOISE: f32 = 2.0;
/// The largest error in each angle of the mount's calibration, in radians.
const MAX_MOUNT_ERROR: f32 = 0.003;
/// Outside a bare pen, the calibration has further errors: in the mount's place in metres, in the focal length as a
/// share of it, in the image's centre in pixels, and in the first coefficient of distortion.
const MAX_PLACE_ERROR: f32 = 0.002;
const MAX_FOCAL_ERROR: f32 = 0.004;
const MAX_CENTRE_ERROR: f32 = 2.0;
const MAX_DISTORTION_ERROR: f32 = 0.003;
/// Stones and feathers for each square metre.
const DEBRIS_DENSITY: f32 = 4.0;
const SUN_PROBABILITY: f32 = 0.35;
/// The straws on an egg fall off once it has moved this far, in metres.
const STRAW_SLACK: f32 = 0.015;
/// The points of a hen's upright axis that are looked for in the image, as heights in metres for a typical hen.
const HEN_HEIGHTS: [f32; 3] = [0.03, 0.15, 0.25];
/// An egg whose centre is higher than this is off the floor, and the network need not find it. In metres.
const MAX_FLOOR_EGG_HEIGHT: f32 = 0.035;
/// Roughly how far the camera is above the eggs, in metres.
const CAMERA_HEIGHT: f32 = 0.2;

/// Modelled markers are read in one of this many frames.
const MARKER_FRAME_INTERVAL: u64 = 3;
/// A modelled marker is read if it is this many pixels tall, and within this angle of head on, in radians.
const MIN_MARKER_PIXELS: f64 = 24.4;
const MAX_MARKER_OBLIQUITY: f64 = 1.0;
/// It must also be near enough to the optical axis. This is the tangent of that angle.
const MAX_MARKER_BEARING: f64 = 0.8;
/// The largest errors in a modelled marker's position, as fractions of its depth.
const MAX_MARKER_LATERAL_ERROR: f32 = 0.01;
const MAX_MARKER_DEPTH_ERROR: f32 = 0.04;
/// The width that must be in view to each side of a marker's centre, in metres.
const MARKER_HALF_WIDTH: f64 = 35.0 / 305.0;

enum Mode {
    Rendered(Renderer),
    Modelled(NetworkModel),
}

/// The straws that lie across an egg, for as long as it stays at `position`.
struct Straws {
    position: Vec2,
    rods: Vec<Ovoid>,
}

pub(super) struct SimulatedCamera {
    mode: Mode,
    /// The true mount and lens, which differ a little from those that the robot knows.
    mount: Mount,
    lens: Intrinsics,
    /// Stones and feathers.
    debris: Vec<Ovoid>,
    /// One for each egg, outside a bare pen.
    straws: Vec<Straws>,
    room: Room,
    lighting: Lighting,
    shells: Vec<Egg>,
    rng: Rng,
    /// Where the camera was for the last frame.
    pose: Pose<World, Optical>,
    /// The eggs and hens that were there to be found in the last frame.
    targets: Vec<Target>,
    pub(super) stats: DetectionStats,
}

impl SimulatedCamera {
    pub(super) fn new(scenario: &Scenario, layout: &Layout, is_modelled: bool, mut rng: Rng) -> Self {
        let mut room = Room::random(&mut rng, Vec2::ZERO, scenario.pen_size());
        room.markers.clone_from(&layout.markers);
        let mut mount = scenario.rig().mount;
        for angle in [&mut mount.pitch, &mut mount.roll, &mut mount.yaw] {
            *angle += f64::from(rng.uniform(-MAX_MOUNT_ERROR, MAX_MOUNT_ERROR));
        }
        let lighting = if scenario.is_bare() { Lighting::random(&mut rng) } else { Lighting::of_any_hour(&mut rng) };
        let shells = (0..scenario.eggs).map(|_| Egg::random(&mut rng)).collect();
        let mut lens = scenario.intrinsics();
        let mut debris = Vec::new();
        let mut straws = Vec::new();
        if !scenario.is_bare() {
            let Layout { coop, eggs, .. } = layout;
            lens = miscalibrate(&mut mount, lens, &mut rng);
            let sun_patches = rng.chance(SUN_PROBABILITY).then(|| Noise::smooth(&mut rng, 0.6));
            room.inner_corner = coop.plan.inner_corner;
            room.furnish(coop.solids().copied().collect(), lighting, sun_patches);
            for _ in 0..(DEBRIS_DENSITY * coop.plan.size.element_product()) as usize {
                add_debris(rng.point(coop.plan.size), &mut rng, &mut debris);
            }
            for egg in eggs {
                let mut rods = Vec::new();
                let top = egg.position.extend(egg.size.width - egg.sunk.unwrap_or(0.0));
                add_straws_over(top.into(), &mut rng, &mut rods);
                straws.push(Straws { position: egg.position, rods });
            }
        }
        let mode = if is_modelled {
            Mode::Modelled(NetworkModel::new(lens, scenario, &mut rng))
        } else {
            Mode::Rendered(Renderer::new(lens))
        };
        Self {
            mode,
            mount,
            lens,
            debris,
            straws,
            room,
            lighting,
            shells,
            rng,
            pose: BodyPose::ORIGIN.world_from_body() * mount.ground_from_optical(),
            targets: Vec::new(),
            stats: DetectionStats::default(),
        }
    }

    /// Whether the last frame showed the middle of a hen's legs, body or neck.
    pub(super) fn shows(&self, hen: &Hen, coop: &Coop) -> bool {
        HEN_HEIGHTS.iter().any(|height| {
            let point = Vec3A::from(hen.pose.position.extend(height * hen.appearance.relative_size()));
            let [x, y, z] = point.as_dvec3().into();
            let pixel = self.lens.project(self.pose.inverse() * Point::new(x, y, z));
            pixel.is_some_and(|pixel| self.lens.contains(pixel)) && coop.has_line_of_sight(self.origin(), point)
        })
    }

    fn origin(&self) -> Vec3A {
        glam::DVec3::from(<[f64; 3]>::from(self.pose.origin())).as_vec3a()
    }

    /// Takes a frame, `seconds` into the mission. `previous_pose` is the robot's pose one tick earlier.
    pub(super) fn capture(
        &mut self,
        truth: &GroundTruth,
        hens: &[Hen],
        seconds: f64,
        previous_pose: BodyPose,
    ) -> CameraOutput {
        self.pose = truth.body_pose.world_from_body() * self.mount.ground_from_optical();
        self.targets = self.targets_in(truth, hens);
        let objects = self.objects_in(truth, hens);
        let motion_blur = self.motion_blur(previous_pose);
        let mut output = CameraOutput { image: Image::default(), logits: None };
        match &mut self.mode {
            Mode::Modelled(network) => {
                output.logits = Some(network.logits(&objects, &self.room, self.pose, &mut self.rng));
                output.image.reshape(network.frame_size());
            }
            Mode::Rendered(renderer) => {
                let scene =
                    Scene { room: &self.room, lighting: under_clouds(self.lighting, seconds), objects: &objects };
                let exposure = Exposure { motion_blur, noise: PIXEL_NOISE, seed: self.rng.random() };
                renderer.render(scene, self.pose, exposure, &mut output.image);
            }
        }
        output
    }

    fn objects_in(&self, truth: &GroundTruth, hens: &[Hen]) -> Vec<Ovoid> {
        let mut objects = Vec::new();
        for (instance, (egg, &shell)) in (FIRST_EGG..).zip(truth.eggs.iter().zip(&self.shells)) {
            if !egg.is_in_basket {
                objects.push(Ovoid::egg(egg.centre, egg.size, egg.rotation, shell, instance));
            }
        }
        for (instance, hen) in (FIRST_HEN..).zip(hens) {
            hen.appearance.add_to(hen.pose, instance, &mut objects);
        }
        if let Some(arm) = &truth.robot.arm {
            add_arm(arm, &mut objects);
        }
        if matches!(self.mode, Mode::Rendered(_)) {
            objects.extend(&self.debris);
            for (straws, egg) in self.straws.iter().zip(&truth.eggs) {
                if egg.centre.truncate().distance(straws.position) < STRAW_SLACK {
                    objects.extend(&straws.rods);
                }
            }
        }
        objects
    }

    fn targets_in(&self, truth: &GroundTruth, hens: &[Hen]) -> Vec<Target> {
        let below_camera = self.origin().truncate();
        let mut targets = Vec::new();
        for (instance, egg) in (FIRST_EGG..).zip(&truth.eggs) {
            if !egg.is_in_basket && egg.centre.z < MAX_FLOOR_EGG_HEIGHT {
                let distance = egg.centre.truncate().distance(below_camera);
                let width_in_pixels = egg.size.width * focal_length(&self.lens) as f32 / distance.hypot(CAMERA_HEIGHT);
                targets.push(Target::Egg { instance, distance, width_in_pixels });
            }
        }
        for (instance, hen) in (FIRST_HEN..).zip(hens) {
            targets.push(Target::Hen { instance, distance: hen.pose.position.distance(below_camera) });
        }
        targets
    }

    /// How far a point one metre ahead moves in the image while the shutter is open, in pixels.
    fn motion_blur(&self, previous_pose: BodyPose) -> Vec2 {
        let was_ahead = previous_pose.world_from_body() * self.mount.ground_from_optical() * Point::new(0.0, 0.0, 1.0);
        let moved = self.pose.inverse() * was_ahead;
        vec2(moved.x as f32, moved.y as f32)
            * (focal_length(&self.lens) * SHUTTER_SECONDS / CONTROL_PERIOD.as_secs_f64()) as f32
    }

    /// Takes perception's results for the last frame. A rendered frame is scored against the ground truth. A modelled
    /// frame has no image in which perception could find markers, so this returns modelled markers for it.
    pub(super) fn review(&mut self, frame: &Frame, coop: &Coop) -> Option<Markers> {
        if let Mode::Rendered(renderer) = &self.mode {
            self.stats.add(frame, renderer, &self.targets);
            return None;
        }
        if !frame.sequence.is_multiple_of(MARKER_FRAME_INTERVAL) {
            return None;
        }
        let camera = frame.camera?;
        let body_pose = frame.body_pose?;
        let origin = self.origin();
        let is_unhidden = |marker: &&WallMarker| coop.has_line_of_sight(origin, marker.centre.into());
        let read = |marker| read_marker(marker, self.pose, &self.lens, &camera, frame, &mut self.rng);
        let markers = self.room.markers.iter().filter(is_unhidden).filter_map(read).collect();
        Some(Markers { pose: body_pose.into(), markers, ..Markers::default() })
    }
}

/// In pixels.
fn focal_length(lens: &Intrinsics) -> f64 {
    let [focal_x, _] = lens.focal();
    focal_x
}

/// Moves the mount a little from its calibration, and returns a fisheye that is a little off its own.
fn miscalibrate(mount: &mut Mount, lens: Intrinsics, rng: &mut Rng) -> Intrinsics {
    let mut error = |max: f32| f64::from(rng.uniform(-max, max));
    let [x, y, z] = <[f64; 3]>::from(mount.position).map(|coordinate| coordinate + error(MAX_PLACE_ERROR));
    mount.position = Point::new(x, y, z);
    let focal = focal_length(&lens) * (1.0 + error(MAX_FOCAL_ERROR));
    let centre = lens.resolution().map(|side| side as f64 / 2.0 - 0.5 + error(MAX_CENTRE_ERROR));
    let distortion = Distortion::Fisheye([error(MAX_DISTORTION_ERROR), 0.0, 0.0, 0.0]);
    Intrinsics::with_distortion(lens.resolution(), [focal; 2], centre, distortion)
}

/// Passing clouds change the light slowly.
fn under_clouds(lighting: Lighting, seconds: f64) -> Lighting {
    let clearness = (0.11 * seconds).sin() as f32 * (0.047 * seconds).cos() as f32;
    Lighting { ambient: lighting.ambient - 0.12 * clearness, gain: lighting.gain * (1.0 + 0.2 * clearness), ..lighting }
}

/// What the marker detector would report, if it could read this marker. The camera is really at `true_pose` with `lens`, and
/// `camera` is what perception believes.
fn read_marker(
    marker: &WallMarker,
    true_pose: Pose<World, Optical>,
    lens: &Intrinsics,
    camera: &Camera,
    frame: &Frame,
    rng: &mut Rng,
) -> Option<Marker> {
    let [x, y, z] = marker.centre.as_dvec3().into();
    let centre = Point::new(x, y, z);
    let optical = true_pose.inverse() * centre;
    let pixel = camera.intrinsics.project(optical)?;
    let top = lens.project(true_pose.inverse() * Point::new(x, y, z + MARKER_HALF_WIDTH))?;
    if optical.x.abs() >= MAX_MARKER_BEARING * optical.z || !lens.contains(top) {
        return None;
    }
    let lateral_error = f64::from(rng.uniform(-MAX_MARKER_LATERAL_ERROR, MAX_MARKER_LATERAL_ERROR));
    let depth_scale = 1.0 + f64::from(rng.uniform(-MAX_MARKER_DEPTH_ERROR, MAX_MARKER_DEPTH_ERROR));
    let measured =
        Point::new((optical.x + lateral_error * optical.z) * depth_scale, optical.y, optical.z * depth_scale);

    let origin = true_pose.origin();
    let distance = centre.distance(origin);
    let offset_along_wall = marker.right.as_dvec2().dot([x - origin.x, y - origin.y].into());
    let pixels = Pen::DEFAULT_MARKER_SIDE * focal_length(lens) / distance;
    let is_legible = pixels > MIN_MARKER_PIXELS && offset_along_wall.abs() < distance * MAX_MARKER_OBLIQUITY.sin();
    let half_side = MARKER_HALF_WIDTH * focal_length(&camera.intrinsics) / optical.z;
    let is_unoccluded = [-half_side, half_side]
        .into_iter()
        .all(|offset| frame.detections.is_background([(pixel.x + offset) as f32, (pixel.y + offset) as f32]));
    if !is_legible || !is_unoccluded {
        return None;
    }
    Some(Marker { id: marker.id as u32, position: (camera.ground_from_optical * measured).into() })
}
