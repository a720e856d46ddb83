//! The order of the joints: three for each of the four legs, and then four for the arm.

pub(super) const LEG_COUNT: usize = 4;
const JOINTS_PER_LEG: usize = 3;
const ARM_JOINT_COUNT: usize = 4;
/// The joints before this one are those of the legs.
pub const FIRST_ARM_JOINT: usize = LEG_COUNT * JOINTS_PER_LEG;
pub(super) const JAWS_JOINT: usize = JOINT_COUNT - 1;
pub(crate) const JOINT_COUNT: usize = FIRST_ARM_JOINT + ARM_JOINT_COUNT;

/// The joints' names, in the order of [`JointAngles`].
pub const JOINT_NAMES: [&str; JOINT_COUNT] = [
    "front_left_hip",
    "front_left_thigh",
    "front_left_knee",
    "front_right_hip",
    "front_right_thigh",
    "front_right_knee",
    "rear_left_hip",
    "rear_left_thigh",
    "rear_left_knee",
    "rear_right_hip",
    "rear_right_thigh",
    "rear_right_knee",
    "arm_turn",
    "arm_shoulder",
    "arm_elbow",
    "jaws",
];

/// An angle for each servo. [`Legs`](super::Legs) and [`ArmModel`](super::ArmModel) say where each is 0, and which way it counts.
pub type JointAngles = [f64; JOINT_COUNT];
pub(super) type LegAngles = [[f64; JOINTS_PER_LEG]; LEG_COUNT];
pub(super) type ArmAngles = [f64; ARM_JOINT_COUNT];

/// One value for each joint, from those of the legs and those of the arm.
pub(crate) fn join_limbs<T: Clone>(
    legs: [[T; JOINTS_PER_LEG]; LEG_COUNT],
    arm: [T; ARM_JOINT_COUNT],
) -> [T; JOINT_COUNT] {
    let legs = legs.as_flattened();
    std::array::from_fn(|joint| {
        if joint < FIRST_ARM_JOINT { legs[joint].clone() } else { arm[joint - FIRST_ARM_JOINT].clone() }
    })
}

/// The angles of one leg's hip, thigh and knee.
pub(super) fn leg_angles(angles: &JointAngles, leg: usize) -> [f64; JOINTS_PER_LEG] {
    std::array::from_fn(|joint| angles[leg * JOINTS_PER_LEG + joint])
}

/// The angles of the arm's turret, shoulder, elbow and jaws.
pub(super) fn arm_angles(angles: &JointAngles) -> ArmAngles {
    std::array::from_fn(|joint| angles[FIRST_ARM_JOINT + joint])
}
