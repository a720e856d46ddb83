//! The gripper's trajectory through a grasp: straight down on the egg, up, round to a pocket, and back.
//!
//! The body crouches for a pick. The arm then reaches further, and its elbow stays under the roof of a nest box.

use std::collections::VecDeque;
use std::f64::consts::FRAC_PI_2;

use clutch_bus::messages::Grasp;
use clutch_geometry::{BodyPose, Point};
use glam::{DVec3, dvec3};

use super::ArmModel;
use super::arm::GripperPose;
use super::grip::{holding_opening, passing_opening};
use crate::body::arm::EggWidth;
use crate::body::kinematics::smoothstep;

/// The opening that passes the longest egg.
const WIDE_OPENING: f64 = 0.045;
/// The opening that lets an egg go.
const RELEASE_OPENING: f64 = 0.042;
/// Jaws that are closer than this may hold an egg.
const MAX_HOLDING_OPENING: f64 = 0.036;
/// After an aborted grasp, the egg is put down at this angle to the left and this distance from the turret.
const PUT_DOWN_AZIMUTH: f64 = 0.4;
const PUT_DOWN_RADIUS: f64 = 0.18;
/// The jaws pause this far above an egg or a pocket.
const HOVER_HEIGHT: f64 = 0.065;
/// Above an egg on the floor they also stay this much nearer to the robot, since the arm sways, and a wall may be behind it.
const HOVER_SETBACK: f64 = 0.02;
/// An egg is let go this far above the surface under it.
const RELEASE_HEIGHT: f64 = 0.008;
/// No egg's middle is taken to be nearer to the floor than this.
const MIN_EGG_HEIGHT: f64 = 0.021;
/// Between grasps the jaws are this far out from the shoulder and above it: clear of the basket, out of view, and
/// within the circle in which the body turns.
const CARRY_RADIUS: f64 = 0.06;
const CARRY_HEIGHT: f64 = 0.035;
/// The arm is at rest while its errors in metres and radians add up to no more than this.
const REST_TOLERANCE: f64 = 0.02;

/// The end of one segment of a trajectory.
#[derive(Clone, Copy)]
struct Waypoint {
    pose: GripperPose,
    /// The seconds from the waypoint before.
    duration: f64,
    /// Whether the segment that ends here is the one in which a pick closes the jaws.
    is_closing: bool,
}

impl Waypoint {
    fn new(pose: GripperPose, duration: f64) -> Self {
        Self { pose, duration, is_closing: false }
    }
}

pub(super) struct ArmTrajectory {
    /// Where the present segment began. With no waypoints, the gripper is there.
    segment_start: GripperPose,
    /// The seconds since it began.
    segment_time: f64,
    waypoints: VecDeque<Waypoint>,
    is_withdrawing: bool,
    is_gripping: bool,
    /// The width of the egg that was last picked.
    egg_width: EggWidth,
    /// The id of the last request that was begun.
    begun_request: u32,
    finished_request: u32,
}

impl ArmTrajectory {
    pub(super) fn at_rest(arm: &ArmModel) -> Self {
        Self::at(carry_pose(arm, RELEASE_OPENING))
    }

    /// An idle arm in this pose.
    pub(super) fn at(pose: GripperPose) -> Self {
        Self {
            segment_start: pose,
            segment_time: 0.0,
            waypoints: VecDeque::new(),
            is_withdrawing: false,
            is_gripping: false,
            egg_width: EggWidth::TYPICAL,
            begun_request: 0,
            finished_request: 0,
        }
    }

    /// Where the gripper is to be now.
    pub(super) fn pose(&self) -> GripperPose {
        match self.waypoints.front() {
            Some(next) => self.segment_start.lerp(next.pose, smoothstep(self.segment_time / next.duration)),
            None => self.segment_start,
        }
    }

    /// The id of the last request that was finished.
    pub(super) fn finished_request(&self) -> u32 {
        self.finished_request
    }

    pub(super) fn is_idle(&self) -> bool {
        self.waypoints.is_empty()
    }

    pub(super) fn is_about_to_close(&self) -> bool {
        self.waypoints.front().is_some_and(|next| next.is_closing)
    }

    /// Whether a pick has begun to close the jaws. That lasts until the next request begins, or a withdrawal has ended.
    pub(super) fn is_gripping(&self) -> bool {
        self.is_gripping
    }

    /// Begins a request, unless it was begun before or the arm is busy. `body_pose` says how the body leans.
    ///
    /// A pick with an impossible width goes through its motions with the jaws open, and so misses.
    pub(super) fn begin(&mut self, grasp: &Grasp, arm: &ArmModel, crouch: f64, body_pose: BodyPose) {
        if grasp.id == self.begun_request || !self.is_idle() {
            return;
        }
        self.is_gripping = false;
        let pocket = arm.pockets.get(usize::from(grasp.pocket));
        if grasp.action == Grasp::PICK {
            let width = EggWidth::new(grasp.width);
            self.egg_width = width.unwrap_or(EggWidth::TYPICAL);
            self.waypoints.extend(pick_waypoints(grasp, width, arm, crouch, body_pose));
        } else if grasp.action == Grasp::STOW
            && let Some(&pocket) = pocket
        {
            self.waypoints.extend(stow_waypoints(self.egg_width, self.segment_start.opening, arm, pocket.into()));
        } else {
            self.waypoints.push_back(Waypoint::new(carry_pose(arm, RELEASE_OPENING), 0.4));
        }
        self.begun_request = grasp.id;
    }

    /// Aborts the trajectory, and brings the arm up and back to rest. Whatever the jaws may hold is laid on the floor
    /// first.
    pub(super) fn withdraw(&mut self, arm: &ArmModel, floor_height: f64) {
        let pose = self.pose();
        let rest = carry_pose(arm, RELEASE_OPENING);
        let may_hold_egg = may_hold_egg(pose);
        let error =
            (pose.height - rest.height).abs() + (pose.radius - rest.radius).abs() + pose.azimuth.abs() + pose.crouch;
        let is_at_rest = self.is_idle() && !may_hold_egg && error <= REST_TOLERANCE;
        if is_at_rest || self.is_withdrawing {
            return;
        }
        self.segment_start = pose;
        self.segment_time = 0.0;
        self.is_withdrawing = true;
        // The jaws may be in a nest box, so they rise only as far as they must before they come back.
        let is_over_basket = pose.azimuth.abs() > FRAC_PI_2;
        let hover = floor_height + pose.crouch + MIN_EGG_HEIGHT + HOVER_HEIGHT;
        let rise = (if is_over_basket { rest.height } else { hover } - pose.height).max(0.0);
        let tucked = GripperPose { opening: pose.opening, ..rest };
        self.waypoints = VecDeque::from([
            Waypoint::new(
                GripperPose { height: pose.height + rise, ..pose },
                0.7 * (rise / HOVER_HEIGHT).sqrt().max(0.01),
            ),
            Waypoint::new(GripperPose { crouch: pose.crouch, ..tucked }, 1.0 + 0.5 * pose.azimuth.abs()),
            Waypoint::new(tucked, 0.5),
        ]);
        if may_hold_egg {
            self.waypoints.extend(put_down_waypoints(pose.opening, floor_height));
        }
        self.waypoints.push_back(Waypoint::new(rest, 0.9));
    }

    pub(super) fn advance(&mut self, seconds: f64) {
        self.segment_time += seconds;
        if let Some(reached) = self.waypoints.pop_front_if(|next| self.segment_time >= next.duration) {
            self.segment_start = reached.pose;
            self.segment_time = 0.0;
            if let Some(next) = self.waypoints.front().filter(|next| next.is_closing) {
                self.is_gripping = may_hold_egg(next.pose);
                if !self.is_gripping {
                    tracing::warn!("the jaws stay open, since no egg has the width that the grasp gives");
                }
            }
        }
        if self.is_idle() {
            self.finished_request = self.begun_request;
            self.segment_time = 0.0;
            self.is_gripping &= !self.is_withdrawing;
            self.is_withdrawing = false;
        }
    }
}

fn may_hold_egg(pose: GripperPose) -> bool {
    pose.opening < MAX_HOLDING_OPENING
}

fn carry_pose(arm: &ArmModel, opening: f64) -> GripperPose {
    GripperPose {
        azimuth: 0.0,
        radius: CARRY_RADIUS,
        height: arm.shoulder_height() + CARRY_HEIGHT,
        opening,
        crouch: 0.0,
    }
}

fn above(pose: GripperPose) -> GripperPose {
    GripperPose { height: pose.height + HOVER_HEIGHT, ..pose }
}

fn pick_waypoints(
    grasp: &Grasp,
    width: Option<EggWidth>,
    arm: &ArmModel,
    crouch: f64,
    body_pose: BodyPose,
) -> [Waypoint; 7] {
    let egg = grasp.position;
    let in_ground = Point::new(egg.x + ArmModel::GRASP_LEAD, egg.y, egg.z.max(MIN_EGG_HEIGHT) - ArmModel::GRASP_DEPTH);
    let in_body = body_pose.ground_from_body().inverse() * in_ground;
    let pads = dvec3(in_body.x, in_body.y, in_body.z + crouch) - DVec3::from(arm.offset);
    let wide_open = GripperPose { crouch, ..arm.gripper_at(pads, WIDE_OPENING) };
    let egg_angle = f64::from(grasp.heading) - wide_open.azimuth;
    // Jaws that are no wider than they must be fit into a corner, and between the eggs of a clutch.
    let passing = width.map_or(WIDE_OPENING, |width| passing_opening(width, egg_angle));
    let open = GripperPose { opening: passing.clamp(MAX_HOLDING_OPENING, WIDE_OPENING), ..wide_open };
    let opening = width.map_or(WIDE_OPENING, |width| holding_opening(arm, width, egg_angle));
    let closed = GripperPose { opening, ..open };
    let hover = |pose: GripperPose| GripperPose { radius: pose.radius - HOVER_SETBACK, ..above(pose) };
    [
        Waypoint::new(GripperPose { crouch, ..carry_pose(arm, WIDE_OPENING) }, 0.6),
        Waypoint::new(hover(open), 1.0),
        Waypoint::new(open, 0.8),
        Waypoint { is_closing: true, ..Waypoint::new(closed, 0.7) },
        Waypoint::new(hover(closed), 0.6),
        Waypoint::new(GripperPose { crouch, ..carry_pose(arm, opening) }, 0.9),
        Waypoint::new(carry_pose(arm, opening), 0.6),
    ]
}

fn stow_waypoints(egg_width: EggWidth, opening: f64, arm: &ArmModel, pocket: DVec3) -> [Waypoint; 7] {
    let closed = arm.gripper_at(pocket + DVec3::Z * (egg_width.radius() + RELEASE_HEIGHT), opening);
    let open = GripperPose { opening: RELEASE_OPENING, ..closed };
    // The arm stays drawn in until it has turned past whatever the robot faces.
    let at_the_side = |opening| GripperPose { azimuth: FRAC_PI_2, ..carry_pose(arm, opening) };
    [
        Waypoint::new(at_the_side(opening), 0.9),
        Waypoint::new(above(closed), 1.2),
        Waypoint::new(closed, 0.7),
        Waypoint::new(open, 0.6),
        Waypoint::new(above(open), 0.5),
        Waypoint::new(at_the_side(RELEASE_OPENING), 0.9),
        Waypoint::new(carry_pose(arm, RELEASE_OPENING), 0.7),
    ]
}

fn put_down_waypoints(opening: f64, floor_height: f64) -> [Waypoint; 4] {
    let height = floor_height + MIN_EGG_HEIGHT + RELEASE_HEIGHT;
    let closed = GripperPose { azimuth: PUT_DOWN_AZIMUTH, radius: PUT_DOWN_RADIUS, height, opening, crouch: 0.0 };
    let open = GripperPose { opening: RELEASE_OPENING, ..closed };
    [
        Waypoint::new(above(closed), 1.1),
        Waypoint::new(closed, 0.8),
        Waypoint::new(open, 0.6),
        Waypoint::new(above(open), 0.6),
    ]
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::Vector3;
    use glam::DVec2;

    use super::*;
    use crate::body::spotmicro::SpotMicro;
    use crate::body::spotmicro::joints::FIRST_ARM_JOINT;

    const STEP_SECONDS: f64 = 0.02;
    /// How much higher the body stands than when its ground frame was measured.
    const BODY_LIFT: f64 = 0.02;

    /// Runs a request to its end, checking the joints' limits, and gives each position of the pads in the ground frame.
    fn run(trajectory: &mut ArmTrajectory, grasp: &Grasp, body: &SpotMicro) -> Vec<DVec3> {
        let arm = &body.arm;
        let mut positions = Vec::new();
        trajectory.begin(
            grasp,
            arm,
            body.posture().max_crouch,
            BodyPose::from_angles(Point::new(0.0, 0.0, BODY_LIFT), 1.0, 0.0, 0.0),
        );
        while trajectory.finished_request() != grasp.id {
            let before = arm.inverse_kinematics(trajectory.pose());
            trajectory.advance(STEP_SECONDS);
            let angles = arm.inverse_kinematics(trajectory.pose());
            for (joint, angle) in angles.iter().enumerate() {
                assert!(body.limits[FIRST_ARM_JOINT + joint].contains(angle), "{angles:?}");
                assert!((angle - before[joint]).abs() < STEP_SECONDS * body.joint_speed, "{angles:?}");
            }
            let pose = arm.forward_kinematics(angles);
            let on_floor = DVec3::from(arm.shoulder).truncate() + DVec2::from_angle(pose.azimuth) * pose.radius;
            positions
                .push(on_floor.extend(pose.height + BODY_LIFT - trajectory.pose().crouch) + DVec3::from(arm.offset));
        }
        positions
    }

    #[test]
    fn every_trajectory_stays_within_the_joint_limits_and_passes_through_its_egg() {
        let body = SpotMicro::default();
        let mut trajectory = ArmTrajectory::at_rest(&body.arm);
        let eggs = [[0.26, 0.06], [0.26, -0.06], [0.34, 0.06], [0.34, -0.06], [0.3, 0.0], [0.26, 0.0]];
        for (pocket, [x, y]) in (0..).zip(eggs) {
            let id = trajectory.finished_request() + 1;
            let position = Vector3 { x, y, z: 0.022 };
            let pick = Grasp { id, action: Grasp::PICK, pocket, position, width: 0.044, ..Grasp::default() };
            let target = dvec3(x + ArmModel::GRASP_LEAD, y, position.z - ArmModel::GRASP_DEPTH);
            assert!(run(&mut trajectory, &pick, &body).iter().any(|pads| pads.distance(target) < 1e-6));
            let stow = run(&mut trajectory, &Grasp { id: id + 1, action: Grasp::STOW, ..pick }, &body);
            let ahead = stow.iter().filter(|pads| pads.x > body.arm.shoulder[0]);
            assert!(ahead.map(|pads| pads.truncate().length()).all(|distance| distance < 0.17), "pocket {pocket}");
        }
    }

    fn pick(width: f32, heading: f32) -> Grasp {
        let position = Vector3 { x: 0.3, y: 0.0, z: 0.022 };
        Grasp { id: 1, action: Grasp::PICK, position, width, heading, ..Grasp::default() }
    }

    fn after_pick(width: f32, heading: f32, body: &SpotMicro) -> ArmTrajectory {
        let mut trajectory = ArmTrajectory::at_rest(&body.arm);
        run(&mut trajectory, &pick(width, heading), body);
        trajectory
    }

    #[test]
    fn a_successor_puts_down_what_any_grip_may_hold() {
        let mut body = SpotMicro::default();
        body.arm.spring_stiffness = *ArmModel::SPRING_STIFFNESS_RANGE.end();
        for width in [0.021, 0.044, 0.069] {
            for heading in [0.0, 1.57, f32::NAN] {
                let holding = after_pick(width, heading, &body).pose();
                let mut successor = ArmTrajectory::at(holding);
                successor.withdraw(&body.arm, 0.0);
                while successor.pose().opening == holding.opening {
                    assert!(!successor.is_idle(), "{width} {heading}");
                    successor.advance(STEP_SECONDS);
                }
                assert!(successor.pose().height < 0.03, "{width} {heading}");
            }
        }
    }

    #[test]
    fn it_is_gripping_from_the_closing_of_the_jaws_until_the_next_request_or_the_end_of_a_withdrawal() {
        let body = SpotMicro::default();
        let level = BodyPose::from_angles(Point::new(0.0, 0.0, 0.0), 0.0, 0.0, 0.0);
        let mut trajectory = ArmTrajectory::at_rest(&body.arm);
        trajectory.begin(&pick(0.044, 0.0), &body.arm, 0.0, level);
        while !trajectory.is_about_to_close() {
            assert!(!trajectory.is_gripping());
            trajectory.advance(STEP_SECONDS);
        }
        while !trajectory.is_idle() {
            assert!(trajectory.is_gripping());
            trajectory.advance(STEP_SECONDS);
        }
        assert!(trajectory.is_gripping());
        trajectory.begin(&Grasp { id: 2, action: Grasp::STOW, ..Grasp::default() }, &body.arm, 0.0, level);
        assert!(!trajectory.is_gripping());

        let mut trajectory = after_pick(0.044, 0.0, &body);
        trajectory.withdraw(&body.arm, 0.0);
        while !trajectory.is_idle() {
            assert!(trajectory.is_gripping());
            trajectory.advance(STEP_SECONDS);
        }
        assert!(!trajectory.is_gripping());
        assert!(!after_pick(0.0, 0.0, &body).is_gripping());
    }

    #[test]
    fn a_pick_without_a_width_is_about_to_close_once_it_is_down() {
        let body = SpotMicro::default();
        let mut trajectory = ArmTrajectory::at_rest(&body.arm);
        trajectory.begin(
            &pick(0.0, 0.0),
            &body.arm,
            0.05,
            BodyPose::from_angles(Point::new(0.0, 0.0, 0.0), 0.0, 0.0, 0.0),
        );
        while !trajectory.is_about_to_close() {
            assert!(!trajectory.is_idle());
            trajectory.advance(STEP_SECONDS);
        }
        assert_eq!(trajectory.pose().opening, WIDE_OPENING);
        assert!((trajectory.pose().height - 0.05 - (0.022 - ArmModel::GRASP_DEPTH)).abs() < 1e-9);
    }
}
