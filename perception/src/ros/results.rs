//! A frame's results, as RViz, Foxglove and other nodes read them.

use clutch_bus::messages::{EggTrack, Header, HenTrack, Pose, Sighting, Sightings, Stamp, Tracks, Vector3};
use clutch_bus::ros2::messages::{
    BoundingBox2D, BoundingBox3D, Detection, Detection2DArray, Detection3DArray, Hypothesis, Marker, MarkerArray,
    TransformStamped,
};
use clutch_geometry::{BodyPose, Mount};
use clutch_inference::{CHICKEN, EGG};

/// A track has only a hen's footprint. She is drawn this many metres tall.
const HEN_HEIGHT: f64 = 0.3;
/// A track has no score of the network's, so its score says whether it is confirmed.
const UNCONFIRMED_SCORE: f64 = 0.5;
const EGG_COLOUR: [f32; 3] = [1.0, 0.85, 0.3];
const HEN_COLOUR: [f32; 3] = [0.9, 0.35, 0.25];
/// A marker disappears this soon after the last frame.
const MARKER_LIFETIME: Stamp = Stamp { sec: 1, nanosec: 0 };

/// What the coordinate frames are called. Each is the child of the one before.
#[derive(Clone, Copy, Debug)]
pub struct FrameNames {
    /// Where odometry began.
    pub world: &'static str,
    /// The floor under the robot's middle.
    pub ground: &'static str,
    /// The same, but fixed to the body, so that it leans.
    pub body: &'static str,
    /// The lens, with z forward.
    pub optical: &'static str,
}

impl FrameNames {
    /// As in the headers of our own messages.
    pub const OWN: Self = Self { world: "odom", ground: "ground", body: "body", optical: "camera" };

    /// From the world to the body.
    pub fn body_transforms(&self, stamp: Stamp, pose: BodyPose) -> [TransformStamped; 2] {
        [
            TransformStamped::new(stamp, self.world, self.ground, pose.world_from_ground()),
            TransformStamped::new(stamp, self.ground, self.body, pose.ground_from_body()),
        ]
    }

    /// From the body to the lens.
    pub fn camera_transform(&self, stamp: Stamp, mount: &Mount) -> TransformStamped {
        TransformStamped::new(stamp, self.body, self.optical, mount.ground_from_optical())
    }

    /// The boxes that the network has found in one picture.
    pub fn detections_2d(&self, stamp: Stamp, eggs: &Sightings, hens: &Sightings) -> Detection2DArray {
        let header = Header { stamp, frame_id: self.optical.into() };
        let detect = |class: &str, sighting: &Sighting| {
            let [x, y, width, height] = sighting.bbox.map(f64::from);
            let result = Hypothesis { class_id: class.into(), score: sighting.score.into(), ..Hypothesis::default() };
            let bbox = BoundingBox2D { centre: [x + width / 2.0, y + height / 2.0], theta: 0.0, size: [width, height] };
            Detection { header: header.clone(), results: vec![result], bbox, id: String::new() }
        };
        let eggs = eggs.sightings.iter().map(|egg| detect(EGG, egg));
        let detections = eggs.chain(hens.sightings.iter().map(|hen| detect(CHICKEN, hen))).collect();
        Detection2DArray { header, detections }
    }

    /// The tracks, each with its id.
    pub fn detections_3d(&self, stamp: Stamp, tracks: &Tracks) -> Detection3DArray {
        let header = Header { stamp, frame_id: self.ground.into() };
        let detect = |object: TrackedObject| {
            let [xx, xy, yy] = object.covariance;
            let mut covariance = [[0.0; 6]; 6];
            covariance[0][..2].copy_from_slice(&[xx, xy]);
            covariance[1][..2].copy_from_slice(&[xy, yy]);
            let result = Hypothesis {
                class_id: object.class.into(),
                score: object.score(),
                pose: object.bbox.centre,
                covariance,
            };
            Detection { header: header.clone(), results: vec![result], bbox: object.bbox, id: object.id.to_string() }
        };
        Detection3DArray { detections: objects(tracks).map(detect).collect(), header }
    }

    /// The tracks as shapes, which replace those of the last frame.
    pub fn markers(&self, stamp: Stamp, tracks: &Tracks) -> MarkerArray {
        let header = Header { stamp, frame_id: self.ground.into() };
        let draw = |object: TrackedObject| {
            let (shape, [red, green, blue]) =
                if object.class == EGG { (Marker::SPHERE, EGG_COLOUR) } else { (Marker::CYLINDER, HEN_COLOUR) };
            Marker {
                header: header.clone(),
                namespace: object.class.into(),
                id: object.id.cast_signed(),
                shape,
                pose: object.bbox.centre,
                scale: object.bbox.size,
                colour: [red, green, blue, object.score() as f32],
                lifetime: MARKER_LIFETIME,
                ..Marker::default()
            }
        };
        let clear = Marker { header: header.clone(), action: Marker::DELETE_ALL, ..Marker::default() };
        MarkerArray { markers: std::iter::once(clear).chain(objects(tracks).map(draw)).collect() }
    }
}

/// What an egg's track and a hen's have in common.
struct TrackedObject {
    class: &'static str,
    id: u32,
    is_confirmed: bool,
    bbox: BoundingBox3D,
    covariance: [f64; 3],
}

impl TrackedObject {
    fn of_egg(&EggTrack { id, confirmed, position, covariance, width, length, heading, .. }: &EggTrack) -> Self {
        let size = Vector3 { x: length.into(), y: width.into(), z: width.into() };
        let bbox = BoundingBox3D { centre: Pose::level(position, heading.into()), size };
        Self { class: EGG, id, is_confirmed: confirmed, bbox, covariance }
    }

    fn of_hen(&HenTrack { id, confirmed, position, covariance, radius, .. }: &HenTrack) -> Self {
        let diameter = 2.0 * f64::from(radius);
        let centre = Pose::level(Vector3 { z: HEN_HEIGHT / 2.0, ..position }, 0.0);
        let bbox = BoundingBox3D { centre, size: Vector3 { x: diameter, y: diameter, z: HEN_HEIGHT } };
        Self { class: CHICKEN, id, is_confirmed: confirmed, bbox, covariance }
    }

    fn score(&self) -> f64 {
        if self.is_confirmed { 1.0 } else { UNCONFIRMED_SCORE }
    }
}

fn objects(tracks: &Tracks) -> impl Iterator<Item = TrackedObject> {
    tracks.eggs.iter().map(TrackedObject::of_egg).chain(tracks.hens.iter().map(TrackedObject::of_hen))
}
