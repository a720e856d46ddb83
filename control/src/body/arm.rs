//! What takes an egg: it gets a grasp, and says when that is done.

use std::ops::RangeInclusive;

use clutch_bus::messages::Grasp;
use clutch_geometry::BodyPose;

use super::Posture;
use crate::Fault;

/// From a quail's egg to a goose's.
const POSSIBLE_WIDTHS: RangeInclusive<f64> = 0.02..=0.07;
/// An arm stretches by the first of these that it can, in metres, with this much left for a robot that stops short.
const SPARE_REACHES: [f64; 6] = [0.1, 0.085, 0.07, 0.05, 0.035, 0.02];
const REACH_PLAY: f64 = 0.015;

/// What an arm is to do in the next control period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArmTask {
    /// Keep the present pose.
    Hold,
    /// Go to the pose in which it is carried, and lay whatever the jaws hold on the floor.
    Rest,
    /// The same, and then switch the servos off.
    Park,
    /// Carry a request out, unless it has done so already.
    Grasp {
        /// The request.
        grasp: Grasp,
        /// How the body leans.
        body_pose: BodyPose,
    },
}

/// What is asked of an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmCommand {
    /// What to do.
    pub task: ArmTask,
    /// That of the base under it.
    pub posture: Posture,
}

/// What an arm with feedback has felt of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraspResult {
    /// After a pick, the jaws hold something. In a stow, they held it until they opened over the pocket.
    Held,
    /// They do not, or did not.
    Empty,
    /// The arm could not get there.
    Obstructed,
}

/// What an arm reports after a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ArmState {
    /// Whether it can take a request.
    pub is_up: bool,
    /// Whether it may be left as it is.
    pub is_down: bool,
    /// Whether it is in the middle of a motion.
    pub is_working: bool,
    /// Whether this step has moved it.
    pub has_moved: bool,
    /// How far it wants the base to lower itself.
    pub crouch: f64,
    /// The id of the last request that it has finished.
    pub finished_grasp: u32,
    /// How that request went; `None` if the arm cannot feel that.
    pub result: Option<GraspResult>,
    /// Whether a pick has come down with the jaws still open.
    pub is_about_to_close: bool,
    /// Whether the jaws are known to have begun to close on an egg, and the arm has had no request, and felt no miss, since.
    pub is_gripping: bool,
}

impl ArmState {
    /// Whether a pick can be given up with the egg left where it lies. Jaws that feel can open again until they have it.
    pub(crate) fn can_leave_egg(&self) -> bool {
        !self.is_gripping || (self.is_about_to_close && self.result.is_some())
    }
}

/// What a mission may count on, beyond taking an egg that lies straight ahead at its reach.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ArmAbilities {
    /// How many metres further it can stretch.
    pub spare_reach: f64,
    /// Whether it turns its jaws across a grasp's heading.
    pub turns_jaws: bool,
}

/// An arm with its jaws and its basket.
pub trait Arm: Send {
    /// Acts on a command for some seconds.
    fn step(&mut self, command: &ArmCommand, seconds: f64) -> Result<ArmState, Fault>;

    /// Switches its servos off at once, after a fault.
    fn switch_off(&mut self);

    /// Whether this program drives the arm, and so knows the way that it takes.
    fn is_local(&self) -> bool;

    /// The name and the position of each joint: as measured, or else as last commanded.
    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }

    /// For a mission that picks at `reach`, on a base with this posture.
    fn abilities(&self, _reach: f64, _posture: Posture) -> ArmAbilities {
        ArmAbilities::default()
    }
}

/// How much further than `reach` an arm can take an egg, if it gets to the distances for which `reaches` is true.
pub(super) fn spare_reach(reach: f64, reaches: impl Fn(f64) -> bool) -> f64 {
    SPARE_REACHES.into_iter().find(|spare| reaches(reach + spare + REACH_PLAY)).unwrap_or(0.0)
}

/// An egg's width, which is known to be possible.
#[derive(Clone, Copy)]
pub(super) struct EggWidth(pub(super) f64);

impl EggWidth {
    pub(super) const TYPICAL: Self = Self(0.044);

    pub(super) fn new(metres: f32) -> Option<Self> {
        let metres = f64::from(metres);
        POSSIBLE_WIDTHS.contains(&metres).then_some(Self(metres))
    }

    pub(super) fn radius(self) -> f64 {
        self.0 / 2.0
    }
}
