//! The conditions of a mission: the pen, what is in it, and what goes wrong. A seed fixes all that is random.

use std::ops::Range;

use clutch_control::body::{ArmKind, BaseKind, BodyConfig};
use clutch_control::{BlindSpots, HomePose, MissionConfig, Pen, PenMarker};
use clutch_dataset::synthetic::{Rng, Vec2, vec2};
use clutch_geometry::{Distortion, Intrinsics};
use clutch_image::Size;
use clutch_perception::{Lens, Rig, View};

use crate::coop::{Coop, EggPlacement, Envelope, FloorPlan, Reach, lay_apart, lay_as_hens_do};
use crate::planar_pose::PlanarPose;
use crate::render::WallMarker;

/// Where the robot starts and ends.
pub(super) const HOME: PlanarPose = PlanarPose { x: 0.45, y: 0.45, heading: 0.7 };
/// The sides of the large run, and the corner of it that is cut away. In metres.
const LARGE_SIZE: [f32; 2] = [10.0, 4.0];
const LARGE_CUT: Vec2 = vec2(6.0, 1.8);
/// The owner of a furnished coop hangs this many markers.
const MARKER_COUNT: u8 = 8;
/// That owner leaves the robot this share of a mission's time for its way home.
const HOMEWARD_SHARE: f64 = 0.1;
/// The side of a marker's black square, in metres.
const MARKER_SIDE: f32 = Pen::DEFAULT_MARKER_SIDE as f32;

/// How true to life a pen is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoopKind {
    /// An empty pen. Its eggs lie apart on firm litter, and its hens keep their distance.
    Bare,
    /// A pen with furniture, deep litter, clutches and bold hens.
    Furnished,
    /// An L-shaped run with all of those.
    Large,
}

/// Something that the simulator makes go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InjectedFault {
    /// The camera gives no images.
    CameraLost,
    /// The perception process is dead. Afterwards it restarts.
    PerceptionKilled,
    /// Perception's messages come 0.7 s after their frames.
    LateMessages,
    /// The front left knee or the left wheel does not move.
    StuckServo,
    /// The battery is low.
    LowBattery,
    /// The emergency stop is sent. Afterwards it is released.
    EmergencyStop,
    /// The controller is dead. Afterwards it restarts, and is told to start.
    ControllerKilled,
    /// The robot is put down somewhere else, at the start of the fault.
    Carried,
}

/// A fault, and when it happens.
#[derive(Clone, Debug)]
pub struct ScheduledFault {
    /// What goes wrong.
    pub kind: InjectedFault,
    /// When it is active, in simulated time.
    pub seconds: Range<f64>,
}

/// A pen, what is in it, and what happens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario {
    /// The seed of everything that is random.
    pub seed: u64,
    /// What kind of pen it is.
    pub coop: CoopKind,
    /// The depth of the litter, in metres. A bare pen takes no notice of it.
    pub litter_depth: f32,
    /// The pen's sides along x and y, in metres.
    pub size: [f32; 2],
    /// The number of eggs.
    pub eggs: u8,
    /// The number of hens.
    pub hens: u8,
    /// The simulated time after which the mission is cut off. The mapping gets as long again.
    pub max_seconds: f64,
    /// Whether the owner empties a basket that comes home full, and sends the robot out again.
    pub is_basket_emptied: bool,
    /// The robot. If its base is remote, its arm must be too: both then get only the controller's messages.
    pub body: BodyConfig,
    /// The controller's limits.
    pub mission: MissionConfig,
    /// What goes wrong, and when.
    pub faults: Vec<ScheduledFault>,
}

impl Scenario {
    /// The reference robot in a bare pen of 3 by 3 m, with 6 eggs, 4 hens and 10 minutes.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            coop: CoopKind::Bare,
            litter_depth: 0.025,
            size: [3.0; 2],
            eggs: 6,
            hens: 4,
            max_seconds: 600.0,
            is_basket_emptied: false,
            body: BodyConfig::default(),
            mission: MissionConfig::default(),
            faults: Vec::new(),
        }
    }

    /// The reference robot in this kind of pen, with that kind's usual size, flock, eggs and time.
    pub fn in_coop(seed: u64, coop: CoopKind) -> Self {
        let bare = Self::new(seed);
        let furnished = Self { coop, eggs: 8, hens: 6, max_seconds: 900.0, is_basket_emptied: true, ..bare.clone() };
        match coop {
            CoopKind::Bare => bare,
            CoopKind::Furnished => furnished,
            CoopKind::Large => Self { size: LARGE_SIZE, eggs: 12, hens: 12, max_seconds: 2400.0, ..furnished },
        }
    }

    pub(super) fn physical_body(&self) -> Option<&BodyConfig> {
        (self.body.base != BaseKind::Remote && self.body.arm != ArmKind::Remote).then_some(&self.body)
    }

    pub(super) fn is_bare(&self) -> bool {
        self.coop == CoopKind::Bare
    }

    /// When the owner calls home a robot that is still at work. In a bare pen that never happens.
    pub(super) fn call_home_seconds(&self) -> f64 {
        if self.is_bare() { f64::INFINITY } else { (1.0 - HOMEWARD_SHARE) * self.max_seconds }
    }

    /// The reference robot's camera: a wide-angle webcam at its nose.
    pub fn rig(&self) -> Rig {
        let egg_width = 0.044;
        let rig = Rig::new(Lens::Calibrated(self.intrinsics()), self.body.camera_mount(), egg_width);
        let odometry_error = MissionConfig::default().odometry_error;
        if self.body.base == BaseKind::LeKiwi { rig.slipping_by(odometry_error) } else { rig.on_legs(odometry_error) }
    }

    /// The lens sees 120° across. With 90°, a hen could stand unseen beside the robot, where a turn would lead
    /// into her.
    pub(super) fn intrinsics(&self) -> Intrinsics {
        let distortion = Distortion::Fisheye([0.0; 4]);
        if self.is_bare() {
            Intrinsics::with_distortion([640, 480], [305.0; 2], [319.5, 239.5], distortion)
        } else {
            Intrinsics::with_distortion([1280, 720], [610.0; 2], [639.5, 359.5], distortion)
        }
    }

    /// The controller's limits, with the blind spots of the simulated camera.
    pub(super) fn mission_config(&self) -> MissionConfig {
        let rig = self.rig();
        let [width, height] = self.intrinsics().resolution();
        let view = View::new(&rig, Size::new(width, height)).raised_by(self.body.posture().rise);
        let mut config = self.mission;
        config.blind_spots = BlindSpots::of_camera(|point| view.sees(point), config.radius);
        config
    }

    pub(super) fn pen_size(&self) -> Vec2 {
        self.size.into()
    }

    fn floor_plan(&self) -> FloorPlan {
        let inner_corner = (self.coop == CoopKind::Large).then(|| self.pen_size() - LARGE_CUT);
        FloorPlan { size: self.pen_size(), inner_corner }
    }

    /// The markers of a bare pen, which hang at even distances.
    fn evenly_spaced_markers(&self) -> Vec<WallMarker> {
        let per_wall = if self.pen_size().max_element() > 2.0 { 3 } else { 2 };
        WallMarker::around_pen(&self.floor_plan(), |_| per_wall, MARKER_SIDE, 0)
    }

    /// A bare pen, as its owner would describe it to the controller.
    pub(super) fn described_pen(&self) -> Pen {
        let home = HomePose { position: [HOME.x, HOME.y], heading: HOME.heading };
        let outline = self.floor_plan().corners().iter().map(|corner| corner.as_dvec2().into()).collect();
        let mut pen = Pen::new(outline, home);
        pen.markers = (self.evenly_spaced_markers().iter())
            .map(|marker| PenMarker { id: marker.id as u32, position: marker.centre.truncate().as_dvec2().into() })
            .collect();
        pen
    }

    /// Draws the furniture, the eggs and the markers.
    pub(super) fn lay_out(&self, rng: &mut Rng) -> Layout {
        let plan = self.floor_plan();
        if self.is_bare() {
            return self.with_eggs(Coop::bare(plan), self.evenly_spaced_markers(), rng);
        }
        let mut layout = self.with_eggs(Coop::furnished(plan, HOME.position(), rng), Vec::new(), rng);
        layout.markers = WallMarker::anywhere(&layout.coop, MARKER_COUNT, MARKER_SIDE, rng);
        layout
    }

    /// The same coop with other eggs, and with its bucket or its boot in another place.
    pub(super) fn on_another_day(&self, mut layout: Layout, rng: &mut Rng) -> Layout {
        layout.coop.shift_movable(HOME.position(), rng);
        self.with_eggs(layout.coop, layout.markers, rng)
    }

    fn with_eggs(&self, coop: Coop, markers: Vec<WallMarker>, rng: &mut Rng) -> Layout {
        let home = HOME.position();
        // A remote body has no dimensions of its own, so it gets the walker's.
        let envelope = Envelope::of(self.physical_body().unwrap_or(&BodyConfig::default()));
        let reach = Reach::new(&coop, &envelope, home);
        let eggs = if self.is_bare() {
            lay_apart(&coop.plan, self.eggs.into(), home, rng)
        } else {
            lay_as_hens_do(&coop, &reach, self.eggs.into(), self.litter_depth, home, rng)
        };
        let is_reachable = eggs.iter().map(|egg| reach.includes(egg.position)).collect();
        Layout { coop, markers, eggs, is_reachable }
    }

    /// Whether a fault is active, `seconds` into the mission.
    pub(super) fn has(&self, fault: InjectedFault, seconds: f64) -> bool {
        self.faults.iter().any(|scheduled| scheduled.kind == fault && scheduled.seconds.contains(&seconds))
    }
}

/// A scenario's coop at its start.
pub(super) struct Layout {
    pub(super) coop: Coop,
    pub(super) markers: Vec<WallMarker>,
    pub(super) eggs: Vec<EggPlacement>,
    /// For each egg, whether the robot could get it.
    pub(super) is_reachable: Vec<bool>,
}
