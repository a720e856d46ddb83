//! Whether a body can walk and grasp, judged by putting its own kinematics through the motions.

use clutch_bus::messages::Twist;
use clutch_geometry::polygon;
use glam::{DQuat, DVec2, DVec3, dvec3};

use super::arm::GripperPose;
use super::arm_trajectory::ArmTrajectory;
use super::gait::GaitGenerator;
use super::joints::{FIRST_ARM_JOINT, JAWS_JOINT, LEG_COUNT, leg_angles};
use super::{JOINT_COUNT, LegLinks, SpotMicro};
use crate::body::Posture;
use crate::body::attitude::Attitude;
use crate::drivers::Channel;
use crate::{CONTROL_PERIOD, MissionConfig};

/// A foot needs this many seconds for its swing.
const MIN_SWING_TIME: f64 = 0.06;
/// The hips may stand at most this share of a straight leg above the floor.
const MAX_LEG_EXTENSION: f64 = 0.9;
/// The body's centre must be this many metres inside the four feet.
const MIN_STABILITY_MARGIN: f64 = 0.01;
/// The joints' limits may keep a foot this many metres from where the gait wants it.
const STEP_TOLERANCE: f64 = 0.005;
/// They may keep it this many metres from where it lies, which is how far the body drops when it goes limp.
const LYING_TOLERANCE: f64 = 0.04;
/// A step may ask for this many times the joints' speed at its fastest moment. A joint that lags rounds the step off.
const MAX_SPEED_EXCESS: f64 = 3.0;
/// Each motion is tried for this many seconds, in which the gait gets up to speed, and for two more periods.
const START_TIME: f64 = 1.5;
/// Each jaw must open this many metres from the middle.
const MIN_JAW_OPENING: f64 = 0.04;
/// The jaws must get this many metres above the floor, and this many above the floor of each pocket.
const PICK_HEIGHT: f64 = 0.02;
const STOW_HEIGHT: f64 = 0.03;
/// The jaws must get within this many metres of an egg or a pocket, and within this many of where they rest.
const GRASP_TOLERANCE: f64 = 0.001;
const REST_TOLERANCE: f64 = 0.03;
/// For a pick, the hips come down by up to this many metres, but no lower than this. The elbow then fits under the roof
/// of a nest box.
const MAX_CROUCH: f64 = 0.08;
const CROUCHING_HEIGHT: f64 = 0.1;
/// The legs in the order that goes round the body.
const CLOCKWISE_LEGS: [usize; LEG_COUNT] = [0, 1, 3, 2];

/// What keeps a body from walking, or from picking up an egg and stowing it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum BodyProblem {
    /// A foot has less than the seconds that it needs for its swing.
    SwingTooShort { min_seconds: f64 },
    /// The gait is higher than the legs can walk.
    GaitTooHigh { max_height: f64 },
    /// The height at which the camera's mount was measured is more than the legs' length.
    MeasuredTooHigh { max_height: f64 },
    /// The body's centre is not over its feet.
    Unbalanced,
    /// A step puts one foot on another.
    FeetCollide,
    /// A foot cannot get to its place. If no joint's limit is in the way, its links cannot.
    FootOutOfReach { motion: LegMotion, excess: Option<JointExcess> },
    /// The steps need joints of at least this many radians a second.
    JointsTooSlow { min_speed: f64 },
    /// The jaws open less than they must, from pad to pad.
    JawsTooNarrow { opening: f64, min_opening: f64 },
    /// The jaws cannot get to a target. If no joint's limit is in the way, the links cannot.
    JawsOutOfReach { target: ArmTarget, excess: Option<JointExcess> },
}

/// What the legs are to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LegMotion {
    /// To stand at the gait's height.
    Stand,
    /// To take the gait's steps.
    Step,
    /// To lay the body on the floor.
    Lie,
}

/// Where the jaws are to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmTarget {
    /// To an egg at the mission's reach.
    Egg,
    /// To where the arm's offset sends them for that egg.
    OffsetEgg,
    /// To the pocket with this index.
    Pocket(usize),
    /// To where they are carried between grasps.
    Rest,
}

/// An angle that a joint would need, and that its limits forbid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointExcess {
    /// The joint's index.
    pub joint: usize,
    /// In radians.
    pub angle: f64,
}

impl SpotMicro {
    /// This body with its limits narrowed to the angles that its servos' pulses can give.
    pub fn within_travel_of(mut self, channels: &[Channel; JOINT_COUNT]) -> Self {
        for (limits, channel) in self.limits.iter_mut().zip(channels) {
            let reachable = |angle: f64| channel.angle(channel.pulse(angle));
            *limits = reachable(*limits.start())..=reachable(*limits.end());
        }
        self
    }

    /// Checks that the legs can stand, take the gait's steps at its top speed, and lie down.
    pub fn check_legs(&self) -> Result<(), BodyProblem> {
        if self.gait.period * (1.0 - self.gait.duty) < MIN_SWING_TIME {
            return Err(BodyProblem::SwingTooShort { min_seconds: MIN_SWING_TIME });
        }
        let LegLinks { thigh, shin, .. } = self.legs.links;
        let length = thigh + shin;
        if self.gait.height > MAX_LEG_EXTENSION * length {
            return Err(BodyProblem::GaitTooHigh { max_height: MAX_LEG_EXTENSION * length });
        }
        if self.legs.height > length {
            return Err(BodyProblem::MeasuredTooHigh { max_height: length });
        }

        let standing = self.standing_soles();
        let support = CLOCKWISE_LEGS.map(|leg| [standing[leg].x, standing[leg].y]);
        if polygon::signed_distance(&support, [0.0; 2]) < MIN_STABILITY_MARGIN {
            return Err(BodyProblem::Unbalanced);
        }
        self.check_soles(standing, LegMotion::Stand, STEP_TOLERANCE)?;
        self.check_steps()?;
        let angles = self.lying_angles();
        let lying = std::array::from_fn(|leg| self.legs.forward_kinematics(leg, leg_angles(&angles, leg)));
        self.check_soles(lying, LegMotion::Lie, LYING_TOLERANCE)
    }

    /// Checks that the arm can pick up an egg that is `reach` ahead, and stow it in every pocket.
    pub fn check_arm(&self, reach: f64, posture: Posture) -> Result<(), BodyProblem> {
        let opening = *self.jaw_gaps().end();
        if opening < 2.0 * MIN_JAW_OPENING {
            return Err(BodyProblem::JawsTooNarrow { opening, min_opening: 2.0 * MIN_JAW_OPENING });
        }
        let check_pads = |pads, target| self.check_gripper(self.arm.gripper_at(pads, 0.0), target, GRASP_TOLERANCE);
        let egg = dvec3(reach, 0.0, PICK_HEIGHT - posture.rise + posture.max_crouch);
        check_pads(egg, ArmTarget::Egg)?;
        check_pads(egg - DVec3::from(self.arm.offset), ArmTarget::OffsetEgg)?;
        for (index, &[x, y, z]) in self.arm.pockets.iter().enumerate() {
            check_pads(dvec3(x, y, z + STOW_HEIGHT), ArmTarget::Pocket(index))?;
        }
        self.check_gripper(ArmTrajectory::at_rest(&self.arm).pose(), ArmTarget::Rest, REST_TOLERANCE)
    }

    /// How high it holds an arm when it walks with its gait.
    pub fn posture(&self) -> Posture {
        let max_crouch = (self.gait.height - CROUCHING_HEIGHT).clamp(0.0, MAX_CROUCH);
        Posture { rise: self.gait.height - self.legs.height, max_crouch }
    }

    /// The least and the greatest distance between the pads that the jaws' limits allow.
    pub fn jaw_gaps(&self) -> std::ops::RangeInclusive<f64> {
        let limits = &self.limits[JAWS_JOINT];
        let gap = |angle: &f64| 2.0 * angle * self.arm.pinion;
        gap(limits.start())..=gap(limits.end())
    }

    /// The radius of the circle that holds the standing body's hips, knees and feet, its resting arm and its pockets.
    pub fn radius(&self) -> f64 {
        let mut points = vec![DVec3::from(self.arm.shoulder), self.pads(ArmTrajectory::at_rest(&self.arm).pose())];
        points.extend(self.arm.pockets.iter().copied().map(DVec3::from));
        for (leg, sole) in self.standing_soles().into_iter().enumerate() {
            let [hip_angle, thigh_angle, _] = self.legs.inverse_kinematics(leg, sole);
            let [hip_link, thigh, _] = self.legs.link_vectors(leg).map(DVec3::from);
            let hip = DVec3::from(self.legs.hip(leg));
            let knee =
                hip + DQuat::from_rotation_x(hip_angle) * (hip_link + DQuat::from_rotation_y(thigh_angle) * thigh);
            points.extend([hip, knee, sole]);
        }
        points.into_iter().map(|point| point.truncate().length()).fold(0.0, f64::max)
    }

    /// Each sole's position, from the middle of the hips.
    fn soles(&self, generator: &GaitGenerator) -> [DVec3; LEG_COUNT] {
        generator.soles().map(|sole| sole - DVec3::Z * (self.gait.height + self.legs.sag))
    }

    fn standing_soles(&self) -> [DVec3; LEG_COUNT] {
        self.soles(&GaitGenerator::new(self.gait, &self.legs))
    }

    /// The soles at each tick of a walk forward, a turn to each side, and a halt.
    fn trial_walk(&self) -> Vec<[DVec3; LEG_COUNT]> {
        let seconds = CONTROL_PERIOD.as_secs_f64();
        let ticks = ((START_TIME + 2.0 * self.gait.period) / seconds) as usize;
        let turn_rate = MissionConfig::default().max_turn_rate;
        let forward = Twist::planar(self.gait.speed, 0.0);
        let mut generator = GaitGenerator::new(self.gait, &self.legs);
        let mut soles = Vec::new();
        for twist in [forward, Twist::planar(0.0, turn_rate), Twist::planar(0.0, -turn_rate), Twist::default()] {
            for _ in 0..ticks {
                generator.advance(&twist, Attitude::default(), seconds);
                soles.push(self.soles(&generator));
            }
        }
        soles
    }

    fn check_steps(&self) -> Result<(), BodyProblem> {
        let mut largest_change: f64 = 0.0;
        for [before, soles] in self.trial_walk().array_windows() {
            self.check_soles(*soles, LegMotion::Step, STEP_TOLERANCE)?;
            for leg in 0..LEG_COUNT {
                if soles[..leg].iter().any(|other| other.distance(soles[leg]) < self.legs.foot_radius) {
                    return Err(BodyProblem::FeetCollide);
                }
                let angles = |sole| DVec3::from(self.legs.inverse_kinematics(leg, sole));
                largest_change = largest_change.max((angles(soles[leg]) - angles(before[leg])).abs().max_element());
            }
        }
        let min_speed = largest_change / CONTROL_PERIOD.as_secs_f64() / MAX_SPEED_EXCESS;
        if self.joint_speed < min_speed { Err(BodyProblem::JointsTooSlow { min_speed }) } else { Ok(()) }
    }

    fn check_soles(&self, soles: [DVec3; LEG_COUNT], motion: LegMotion, tolerance: f64) -> Result<(), BodyProblem> {
        for (leg, sole) in soles.into_iter().enumerate() {
            let angles = self.legs.inverse_kinematics(leg, sole);
            let gets_there = |angles| self.legs.forward_kinematics(leg, angles).distance(sole) <= tolerance;
            let (limited, excess) = self.limit(leg * angles.len(), angles);
            if !gets_there(limited) {
                return Err(BodyProblem::FootOutOfReach { motion, excess: excess.filter(|_| gets_there(angles)) });
            }
        }
        Ok(())
    }

    fn check_gripper(&self, gripper: GripperPose, target: ArmTarget, tolerance: f64) -> Result<(), BodyProblem> {
        let [turret, shoulder, elbow, jaws] = self.arm.inverse_kinematics(gripper);
        let angles = [turret, shoulder, elbow];
        let gets_there = |[turret, shoulder, elbow]: [f64; 3]| {
            let reached = self.arm.forward_kinematics([turret, shoulder, elbow, jaws]);
            self.pads(reached).distance(self.pads(gripper)) <= tolerance
        };
        let (limited, excess) = self.limit(FIRST_ARM_JOINT, angles);
        if gets_there(limited) {
            return Ok(());
        }
        Err(BodyProblem::JawsOutOfReach { target, excess: excess.filter(|_| gets_there(angles)) })
    }

    /// The position of the middle of the pads.
    fn pads(&self, gripper: GripperPose) -> DVec3 {
        let from_axis = DVec2::from_angle(gripper.azimuth) * gripper.radius;
        (DVec3::from(self.arm.shoulder).truncate() + from_axis).extend(gripper.height)
    }

    /// The angles of three joints in a row, within their limits; and the one that was furthest beyond them.
    fn limit(&self, first_joint: usize, angles: [f64; 3]) -> ([f64; 3], Option<JointExcess>) {
        let limited: [f64; 3] = std::array::from_fn(|index| {
            let limits = &self.limits[first_joint + index];
            angles[index].clamp(*limits.start(), *limits.end())
        });
        let excess = |index: usize| (angles[index] - limited[index]).abs();
        let furthest = (0..3).filter(|&index| excess(index) > 0.0).max_by(|&a, &b| excess(a).total_cmp(&excess(b)));
        (limited, furthest.map(|index| JointExcess { joint: first_joint + index, angle: angles[index] }))
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::body::spotmicro::Gait;

    #[test]
    fn the_reference_body_works_with_each_gait_and_fits_the_default_radius() {
        let mission = MissionConfig::default();
        for gait in [Gait::default(), Gait::WALK, Gait::INITIAL_TROT] {
            let body = SpotMicro { gait, ..SpotMicro::default() };
            assert_eq!(body.check_legs(), Ok(()), "{gait:?}");
            assert_eq!(body.check_arm(mission.reach, body.posture()), Ok(()), "{gait:?}");
            assert!((body.radius() - mission.radius).abs() < 0.02, "{}", body.radius());
        }
    }

    #[test]
    fn a_leg_joint_that_can_hardly_move_is_named() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..40 {
            let mut body = SpotMicro { gait: Gait::WALK, ..SpotMicro::default() };
            let joint = rng.random_range(0..FIRST_ARM_JOINT);
            let angle = rng.random_range(body.limits[joint].clone());
            body.limits[joint] = angle..=angle + 0.02;
            let problem = body.check_legs();
            let Err(BodyProblem::FootOutOfReach { excess: Some(excess), .. }) = problem else { panic!("{problem:?}") };
            assert_eq!(excess.joint, joint);
            assert!(!body.limits[joint].contains(&excess.angle));
        }
    }
}
