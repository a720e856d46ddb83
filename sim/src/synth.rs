//! Training images of simulated coops, each with the mask of every egg and hen, and of the floor.

use clutch_dataset::synthetic::{Egg, Noise, Rng, Sampling, Vec2, vec2};
use clutch_geometry::{Intrinsics, Mount, Optical, Point, Pose, World};
use clutch_image::Image;
use glam::{Quat, Vec3A};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng as _, SeedableRng};

use crate::coop::{Catalogue, FloorPlan, Piece, Solid, furnish};
use crate::physics::EggSize;
use crate::planar_pose::PlanarPose;
use crate::render::{
    Exposure, HenAppearance, HenPose, InstanceId, Lighting, Ovoid, Renderer, Room, Scene, WallMarker, add_arm,
    add_debris, add_straws_over,
};
use crate::skeleton::ArmSkeleton;

/// Each coop is used for several views, because its litter is slow to draw.
const VIEWS_PER_COOP: u64 = 4;
/// One coop in this many is bare, and so is the first. The others have furniture, deep litter and any light.
const BARE_COOP_INTERVAL: u64 = 4;
/// The robot keeps this far from the walls, and hens keep this far from the robot. In metres.
const ROBOT_CLEARANCE: f32 = 0.2;
/// Between the centres of neighbouring eggs, in a bare and in a furnished coop. No two are much nearer. In metres.
const CLUSTER_SPACING: f32 = 0.06;
const TOUCHING_SPACING: f32 = 0.05;
const SPACING_TOLERANCE: f32 = 0.005;
/// The probability that an egg lies in or under a piece of furniture.
const NEST_PROBABILITY: f32 = 0.3;
/// The probability that an egg lies right beside the one before. It is twice this in a furnished coop.
const CLUSTER_PROBABILITY: f32 = 0.25;
/// The probability that the robot's own arm is in a view.
const ARM_PROBABILITY: f32 = 0.2;
const EGG_SECTOR: Sector = Sector { min_distance: 0.12, max_distance: 2.4, half_angle: 0.75, wall_margin: 0.035 };
const HEN_SECTOR: Sector = Sector { min_distance: 0.22, max_distance: 3.0, half_angle: 1.0, wall_margin: 0.15 };

/// The part of the floor ahead of the robot in which objects are put. In metres and radians.
struct Sector {
    min_distance: f32,
    max_distance: f32,
    half_angle: f32,
    wall_margin: f32,
}

/// What there is to find in a coop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoopContents {
    /// Up to eight eggs and three hens in each view.
    EggsAndHens,
    /// Hens, but never an egg.
    HensOnly,
}

/// One view, and what each of its pixels shows.
#[derive(Debug)]
#[non_exhaustive]
pub struct SyntheticSample {
    /// The view, at 640x480.
    pub image: Image,
    /// For each pixel, its object's index in `is_hen` plus one, or 0 for the background.
    pub instance_ids: Vec<u16>,
    /// For each object, whether it is a hen rather than an egg. Some objects may be out of view.
    pub is_hen: Vec<bool>,
    /// For each pixel, whether it shows the floor.
    pub is_floor: Vec<bool>,
}

impl SyntheticSample {
    /// An endless series of views. The same seed gives the same series.
    pub fn views(seed: u64) -> impl Iterator<Item = Self> {
        Self::views_with(seed, VIEWS_PER_COOP, CoopContents::EggsAndHens)
    }

    /// An endless series with `views_per_coop` views of each coop. The first coop depends only on the seed.
    pub fn views_with(seed: u64, views_per_coop: u64, contents: CoopContents) -> impl Iterator<Item = Self> {
        let mut seeds = Rng::seed_from_u64(seed);
        let coops = (0u64..).map(move |index| {
            let coop = Coop::random(Rng::seed_from_u64(seeds.random()), contents);
            Coop { is_furnished: !index.is_multiple_of(BARE_COOP_INTERVAL), ..coop }
        });
        coops.flat_map(move |mut coop| (0..views_per_coop).map(move |_| coop.next_view()))
    }
}

/// A room and a lens, which several views share.
struct Coop {
    size: Vec2,
    room: Room,
    renderer: Renderer,
    contents: CoopContents,
    is_furnished: bool,
    rng: Rng,
}

impl Coop {
    fn random(mut rng: Rng, contents: CoopContents) -> Self {
        let size = vec2(rng.uniform(1.6, 4.0), rng.uniform(1.6, 4.0));
        let mut room = Room::random(&mut rng, Vec2::ZERO, size);
        let marker_side = rng.uniform(0.1, 0.2);
        let first_marker = rng.random_range(0..500);
        room.markers = WallMarker::around_pen(&FloorPlan::rectangle(size), |_| 2, marker_side, first_marker);
        let focal = f64::from(rng.uniform(260.0, 520.0));
        let barrel = f64::from(rng.uniform(-0.08, 0.02));
        let intrinsics = Intrinsics::calibrated([640, 480], [focal; 2], [319.5, 239.5], [barrel, 0.01, 0.0, 0.0, 0.0]);
        // A coop without eggs is seen from other places, so that the two sets share no view.
        if contents == CoopContents::HensOnly {
            rng = Rng::seed_from_u64(rng.random());
        }
        Self { size, room, renderer: Renderer::new(intrinsics), contents, is_furnished: false, rng }
    }

    fn next_view(&mut self) -> SyntheticSample {
        let rng = &mut self.rng;
        let mut layout = Layout::new(self.size, rng);
        if self.is_furnished {
            layout.furnish(rng);
        }
        // The count is drawn for a coop without eggs too.
        let egg_count = rng.random_range(0..9);
        if self.contents == CoopContents::EggsAndHens {
            for _ in 0..egg_count {
                layout.try_add_egg(rng);
            }
        }
        let hen_count = rng.random_range(0..4);
        for _ in 0..hen_count {
            layout.try_add_hen(rng);
        }
        if rng.chance(ARM_PROBABILITY) {
            layout.add_arm(rng);
        }
        let camera = layout.random_camera(rng);
        let exposure = Exposure {
            motion_blur: Vec2::from_angle(rng.angle()) * rng.log_uniform(0.3, 5.0),
            noise: rng.uniform(0.5, 4.0),
            seed: rng.random(),
        };
        let lighting = if self.is_furnished { Lighting::of_any_hour(rng) } else { Lighting::random(rng) };
        if let Some(furniture) = &layout.furniture {
            let sun_patches = rng.chance(0.3).then(|| Noise::smooth(rng, 0.6));
            self.room.furnish(solids_of(furniture).copied().collect(), lighting, sun_patches);
        }
        let scene = Scene { room: &self.room, lighting, objects: &layout.objects };
        let mut image = Image::default();
        self.renderer.render(scene, camera, exposure, &mut image);
        SyntheticSample {
            image,
            instance_ids: self.renderer.instance_ids().collect(),
            is_hen: layout.is_hen,
            is_floor: self.renderer.floor_mask().collect(),
        }
    }
}

fn solids_of(furniture: &[Piece]) -> impl Iterator<Item = &Solid> {
    furniture.iter().flat_map(|piece| &piece.solids)
}

/// Where the robot, the eggs and the hens are in one view.
struct Layout {
    coop_size: Vec2,
    robot_position: Vec2,
    robot_heading: f32,
    /// `None` in a bare coop.
    furniture: Option<Vec<Piece>>,
    objects: Vec<Ovoid>,
    egg_positions: Vec<Vec2>,
    /// One entry for each instance.
    is_hen: Vec<bool>,
}

impl Layout {
    fn new(coop_size: Vec2, rng: &mut Rng) -> Self {
        Self {
            coop_size,
            robot_position: rng.point(coop_size - 2.0 * ROBOT_CLEARANCE) + ROBOT_CLEARANCE,
            robot_heading: rng.angle(),
            furniture: None,
            objects: Vec::new(),
            egg_positions: Vec::new(),
            is_hen: Vec::new(),
        }
    }

    fn furnish(&mut self, rng: &mut Rng) {
        let mut pieces = Catalogue::Training.fixtures(rng);
        pieces.push(Catalogue::Training.movable(rng));
        pieces.shuffle(rng);
        let plan = FloorPlan::rectangle(self.coop_size);
        let furniture = self.furniture.insert(furnish(&plan, pieces, self.robot_position, rng));
        // The robot often goes up to a piece, and looks at it.
        if let Some(piece) = furniture.choose(rng)
            && rng.chance(0.6)
        {
            let towards = piece.solids[0].centre().truncate() - self.robot_position;
            let nearer = self.robot_position + towards * rng.uniform(0.0, 0.8);
            self.robot_heading = towards.to_angle() + rng.uniform(-0.6, 0.6);
            if self.is_clear(nearer.extend(0.2).into(), 0.12) {
                self.robot_position = nearer;
            }
        }
        for _ in 0..rng.random_range(0..25) {
            add_debris(self.random_position(&EGG_SECTOR, rng), rng, &mut self.objects);
        }
    }

    /// Whether a ball is clear of the furniture.
    fn is_clear(&self, centre: Vec3A, radius: f32) -> bool {
        solids_of(self.furniture.as_deref().unwrap_or_default()).all(|solid| solid.distance(centre) > radius)
    }

    fn next_instance(&self) -> InstanceId {
        self.is_hen.len() as InstanceId + 1
    }

    fn random_position(&self, sector: &Sector, rng: &mut Rng) -> Vec2 {
        let direction = Vec2::from_angle(self.robot_heading + rng.uniform(-sector.half_angle, sector.half_angle));
        let position = self.robot_position + direction * rng.log_uniform(sector.min_distance, sector.max_distance);
        position.clamp(Vec2::splat(sector.wall_margin), self.coop_size - sector.wall_margin)
    }

    /// Adds an egg, unless it would overlap another.
    fn try_add_egg(&mut self, rng: &mut Rng) {
        let is_furnished = self.furniture.is_some();
        let spacing = if is_furnished { TOUCHING_SPACING } else { CLUSTER_SPACING };
        let nests: Vec<Vec2> = self.furniture.iter().flatten().flat_map(|piece| piece.nests.clone()).collect();
        let position = if let Some(&last) = self.egg_positions.last()
            && rng.chance(if is_furnished { 2.0 * CLUSTER_PROBABILITY } else { CLUSTER_PROBABILITY })
        {
            last + Vec2::from_angle(rng.angle()) * spacing
        } else if !nests.is_empty() && rng.chance(NEST_PROBABILITY) {
            nests[rng.random_range(0..nests.len())]
        } else {
            self.random_position(&EGG_SECTOR, rng)
        };
        let width = rng.uniform(0.035, 0.05);
        if self.egg_positions.iter().any(|other| other.distance(position) <= spacing - SPACING_TOLERANCE) {
            return;
        }
        let depth_in_litter = rng.uniform(0.0, if is_furnished { 0.4 * width } else { 0.004 });
        let centre = position.extend(width / 2.0 - depth_in_litter);
        if !self.is_clear(centre.into(), width / 2.0) {
            return;
        }
        if is_furnished {
            add_straws_over(Vec3A::from(centre) + Vec3A::Z * width / 2.0, rng, &mut self.objects);
        }
        let size = EggSize { width, length: width * rng.uniform(1.22, 1.42) };
        let rotation = Quat::from_rotation_z(rng.angle());
        self.objects.push(Ovoid::egg(centre.into(), size, rotation, Egg::random(rng), self.next_instance()));
        self.is_hen.push(false);
        self.egg_positions.push(position);
    }

    /// Adds a hen, unless she would stand in the robot or in furniture.
    fn try_add_hen(&mut self, rng: &mut Rng) {
        let position = self.random_position(&HEN_SECTOR, rng);
        let is_pecking = rng.chance(0.4);
        let is_sitting = rng.chance(0.25);
        let pose = HenPose {
            position,
            pecking: if is_pecking && !is_sitting { rng.uniform(0.2, 1.0) } else { 0.0 },
            heading: rng.angle(),
            stride: rng.uniform(-1.0, 1.0),
            sitting: is_sitting.into(),
        };
        if position.distance(self.robot_position) > ROBOT_CLEARANCE && self.is_clear(position.extend(0.15).into(), 0.12)
        {
            let breed = if self.furniture.is_some() { HenAppearance::of_any_breed } else { HenAppearance::random };
            breed(rng).add_to(pose, self.next_instance(), &mut self.objects);
            self.is_hen.push(true);
        }
    }

    /// Adds the robot's arm, reaching down in front of the camera.
    fn add_arm(&mut self, rng: &mut Rng) {
        let direction = Vec2::from_angle(self.robot_heading + rng.uniform(-0.25, 0.25));
        let pad_height = rng.uniform(0.02, 0.2);
        let half_opening = rng.uniform(0.012, 0.047);
        let in_world = |forward: f32, left: f32, z: f32| {
            Vec3A::from((self.robot_position + direction * forward + direction.perp() * left).extend(z))
        };
        let arm = ArmSkeleton {
            palm: None,
            shoulder: in_world(-0.04, 0.0, 0.27),
            elbow: in_world(0.11, 0.0, 0.24 + 0.6 * pad_height),
            wrist: in_world(0.15, 0.0, pad_height + 0.07),
            left_pad: in_world(0.15, half_opening, pad_height),
            right_pad: in_world(0.15, -half_opening, pad_height),
        };
        add_arm(&arm, &mut self.objects);
    }

    fn random_camera(&self, rng: &mut Rng) -> Pose<World, Optical> {
        let mount = Mount {
            position: Point::new(0.0, 0.0, rng.random_range(0.17..0.26)),
            yaw: 0.0,
            pitch: rng.random_range(0.2..0.65),
            roll: rng.random_range(-0.05..0.05),
        };
        let [x, y] = self.robot_position.as_dvec2().to_array();
        let robot = PlanarPose { x, y, heading: self.robot_heading.into() };
        robot.level().world_from_body() * mount.ground_from_optical()
    }
}
