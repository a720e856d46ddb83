//! The SO-101 as an [`Arm`]: it works through the steps of a motion, and feels how each goes.

use std::collections::VecDeque;

use clutch_bus::messages::Grasp;
use clutch_geometry::BodyPose;

use super::joints::Joints;
use super::kinematics::{HandPose, forward_kinematics};
use super::motions::{GRASP_DEPTH, REST, Step, egg_height};
use super::segment::Segment;
use super::{Angles, JAW, So101};
use crate::body::arm::{EggWidth, spare_reach};
use crate::body::{Arm, ArmAbilities, ArmCommand, ArmState, ArmTask, GraspResult, Posture};
use crate::drivers::feetech::ARM_SERVOS;
use crate::{Fault, SharedServoBus};

/// The hand's mean speeds, in metres a second: in the open, near an egg, and at an egg.
const TRAVEL_SPEED: f64 = 0.16;
const DESCENT_SPEED: f64 = 0.05;
const CLOSING_SPEED: f64 = 0.015;
/// How fast the base crouches, in metres a second, and how fast the jaw moves, in radians a second.
const CROUCH_SPEED: f64 = 0.04;
const JAW_SPEED: f64 = 0.33;

/// A motion waits for a joint that is this many radians behind. One that stays so for this many seconds is blocked.
const MAX_LAG: f64 = 0.1;
const BLOCKED_TIME: f64 = 0.3;
/// A hand that is this many metres above where it should be has touched something.
const TOUCH_LAG: f64 = 0.009;
/// If that was further than this from the end of its descent, it was not the floor or a pocket's padding. Jaws that closed
/// there would get only an egg's top, and jaws that opened would drop theirs.
const MAX_SHORTFALL: f64 = 0.013;
/// The arm has settled once each joint is within this many radians, and the jaw within this many; or after this many seconds.
const SETTLED_ERROR: f64 = 0.005;
const SETTLED_JAW_ERROR: f64 = 0.04;
const MAX_SETTLING_TIME: f64 = 0.6;

/// A gripping jaw is sent this many radians past where it is, which is enough for all of its limited torque.
const SQUEEZE: f64 = 0.1;
/// It has met something once it has been held back for this many seconds.
const GRIP_TIME: f64 = 0.15;
/// Jaws that are closer than this many metres hold no egg.
const MIN_EGG_WIDTH: f64 = 0.022;
/// Jaws that stop this many metres further apart than the egg is wide have caught on something else.
const WIDTH_TOLERANCE: f64 = 0.008;
/// Gripping jaws close no further than this, unless they are to hold a card.
const SHUT_WIDTH: f64 = 0.01;

/// What the steps that are left are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Pick,
    Stow,
    Withdraw,
    Park,
    Show,
}

/// Where the arm is while it has no steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stand {
    Off,
    /// A controller before this one has left the servos on.
    Abandoned,
    Elsewhere,
    AtRest,
}

/// The arm on its servos.
pub struct So101Arm {
    model: So101,
    joints: Joints,
    /// Where the joints are to be now, and where they are.
    target: Angles,
    measured: Angles,
    stand: Stand,
    is_up: bool,

    steps: VecDeque<Step>,
    purpose: Purpose,
    /// The motion of the first step, if that has one and has begun; and the seconds since it began.
    segment: Option<Segment>,
    step_time: f64,
    /// For how many seconds a joint has lagged, and for how many the jaw has been held back.
    lagging_for: f64,
    pressing_for: f64,
    /// Whether the hand has come down, and has not yet risen.
    is_down_at_egg: bool,
    /// How far above its end the last descent stopped.
    shortfall: f64,

    jaw_goal: f64,
    /// The angle that the jaws were last opened to, and the one that gripping jaws close to.
    open_angle: f64,
    shut_angle: f64,
    crouch: f64,
    crouch_goal: f64,

    /// The last egg's width, and the height above the floor at which it was held.
    egg_width: f64,
    egg_height: f64,
    is_gripping: bool,
    begun_request: u32,
    finished_request: u32,
    result: GraspResult,
}

impl So101Arm {
    /// Takes the servos over as they are, and moves nothing.
    pub fn new(model: So101, bus: SharedServoBus) -> Result<Self, Fault> {
        let mut joints = Joints::new(bus, &model)?;
        let measured = joints.measure(&model)?;
        Ok(Self {
            stand: if joints.is_any_on() { Stand::Abandoned } else { Stand::Off },
            shut_angle: model.jaw_angle(SHUT_WIDTH, GRASP_DEPTH),
            model,
            joints,
            target: measured,
            measured,
            is_up: false,
            steps: VecDeque::new(),
            purpose: Purpose::Withdraw,
            segment: None,
            step_time: 0.0,
            lagging_for: 0.0,
            pressing_for: 0.0,
            is_down_at_egg: false,
            shortfall: 0.0,
            jaw_goal: measured[JAW],
            open_angle: measured[JAW],
            crouch: 0.0,
            crouch_goal: 0.0,
            egg_width: EggWidth::TYPICAL.0,
            egg_height: EggWidth::TYPICAL.radius(),
            is_gripping: false,
            begun_request: 0,
            finished_request: 0,
            result: GraspResult::Empty,
        })
    }

    pub(super) fn measured(&self) -> Angles {
        self.measured
    }

    /// Begins to move to a pose, with the jaws open by some metres, or shut on a card.
    pub(super) fn show(&mut self, pose: HandPose, opening: Option<f64>) {
        let jaw = opening.map_or(*self.model.limits(JAW).start(), |width| self.model.jaw_angle(width, GRASP_DEPTH));
        let steps = self.model.show(pose, self.stand == Stand::AtRest);
        self.begin(Purpose::Show, [Step::Jaw(jaw)].into_iter().chain(steps).collect());
        self.shut_angle = *self.model.limits(JAW).start();
    }

    /// Goes on with the motion that is under way.
    pub(super) fn go_on(&mut self, seconds: f64) -> Result<ArmState, Fault> {
        self.run(seconds, Posture::default(), |_| Ok(true))
    }

    /// One control period, in which `decide` may begin a motion, and says whether to move.
    fn run(
        &mut self,
        seconds: f64,
        posture: Posture,
        decide: impl FnOnce(&mut Self) -> Result<bool, Fault>,
    ) -> Result<ArmState, Fault> {
        self.measured = self.joints.measure(&self.model)?;
        let before = self.target;
        if decide(self)? && self.is_on() {
            self.advance(posture, seconds)?;
        }
        if self.is_on() {
            self.joints.drive(&self.model, &self.target)?;
        }
        Ok(ArmState {
            is_up: self.is_up,
            is_down: self.stand == Stand::Off,
            is_working: !self.steps.is_empty(),
            has_moved: self.target != before,
            crouch: self.crouch,
            finished_grasp: self.finished_request,
            result: Some(self.result),
            is_about_to_close: self.is_about_to_close(),
            is_gripping: self.is_gripping,
        })
    }

    fn is_on(&self) -> bool {
        matches!(self.stand, Stand::Elsewhere | Stand::AtRest)
    }

    fn is_about_to_close(&self) -> bool {
        self.is_down_at_egg && matches!(self.steps.front(), Some(Step::Grip(_) | Step::FreeJaw(_)))
    }

    fn follow(&mut self, task: ArmTask, posture: Posture) -> Result<(), Fault> {
        if !self.is_on() && (task != ArmTask::Park || self.stand == Stand::Abandoned) {
            self.target = self.joints.switch_on(&self.model)?;
            self.jaw_goal = self.target[JAW];
            self.withdraw(posture);
        }
        let is_idle = self.steps.is_empty();
        let is_busy_for = |purpose| !is_idle && self.purpose == purpose;
        match task {
            _ if !self.is_on() || is_busy_for(Purpose::Withdraw) => {}
            ArmTask::Park if is_busy_for(Purpose::Park) => {}
            ArmTask::Grasp { .. } if is_busy_for(Purpose::Pick) || is_busy_for(Purpose::Stow) => {}
            _ if self.stand != Stand::AtRest => self.withdraw(posture),
            ArmTask::Grasp { grasp, .. } if grasp.id == self.begun_request => {}
            ArmTask::Grasp { grasp, .. } if grasp.action == Grasp::STOW => self.begin_stow(&grasp, posture),
            // The jaws open only over a pocket or the floor.
            _ if self.has_egg() => self.withdraw(posture),
            ArmTask::Grasp { grasp, body_pose } => self.begin_pick(&grasp, body_pose, posture),
            ArmTask::Park => self.begin(Purpose::Park, self.model.park()),
            ArmTask::Rest | ArmTask::Hold => {}
        }
        Ok(())
    }

    /// Any request but a pick of a possible egg is finished at once, with nothing in the jaws.
    fn begin_pick(&mut self, grasp: &Grasp, body_pose: BodyPose, posture: Posture) {
        self.begun_request = grasp.id;
        self.is_gripping = false;
        self.result = GraspResult::Empty;
        let Some(width) = EggWidth::new(grasp.width).filter(|_| grasp.action == Grasp::PICK) else { return };
        self.egg_width = width.0;
        self.egg_height = egg_height(grasp);
        match self.model.pick(grasp, width, body_pose, posture) {
            Some(steps) => self.begin(Purpose::Pick, steps),
            None => self.result = GraspResult::Obstructed,
        }
    }

    fn begin_stow(&mut self, grasp: &Grasp, posture: Posture) {
        self.begun_request = grasp.id;
        self.is_gripping = false;
        self.result = GraspResult::Obstructed;
        match self.model.stow(grasp.pocket.into(), self.egg_height) {
            Some(steps) => self.begin(Purpose::Stow, steps),
            None => self.withdraw(posture),
        }
    }

    fn withdraw(&mut self, posture: Posture) {
        // Jaws that went on closing as they rose would get only an egg's top.
        let open_again = self.is_about_to_close().then_some([Step::Jaw(self.open_angle), Step::Settle]);
        let steps = open_again.into_iter().flatten().chain(self.model.withdraw(&self.target, posture));
        self.begin(Purpose::Withdraw, steps.collect());
    }

    fn begin(&mut self, purpose: Purpose, steps: Vec<Step>) {
        self.purpose = purpose;
        self.steps = steps.into();
        self.stand = Stand::Elsewhere;
        self.is_up &= purpose != Purpose::Park;
        self.segment = None;
        self.step_time = 0.0;
        self.shortfall = 0.0;
    }

    /// Whether the jaw presses on something as wide as an egg.
    fn has_egg(&self) -> bool {
        self.measured[JAW] - self.target[JAW] > SQUEEZE / 2.0
            && self.model.held_width(self.measured[JAW], GRASP_DEPTH) > MIN_EGG_WIDTH
    }

    fn has_closed(&self) -> bool {
        self.pressing_for > GRIP_TIME || self.target[JAW] == self.jaw_goal
    }

    /// Whether a closing jaw has stopped well short of the egg.
    fn is_jaw_caught(&self) -> bool {
        self.has_egg() && self.model.held_width(self.measured[JAW], GRASP_DEPTH) > self.egg_width + WIDTH_TOLERANCE
    }

    fn advance(&mut self, posture: Posture, seconds: f64) -> Result<(), Fault> {
        self.move_jaw_and_base(seconds);
        if !self.is_down_at_egg {
            self.joints.learn_sag(&self.target, &self.measured, seconds);
        }
        let lagging = (0..JAW).find(|&joint| (self.target[joint] - self.measured[joint]).abs() > MAX_LAG);
        self.lagging_for = if lagging.is_some() && !self.steps.is_empty() { self.lagging_for + seconds } else { 0.0 };
        match (lagging, self.steps.front()) {
            (Some(joint), _) if self.lagging_for > BLOCKED_TIME => self.give_way(joint, posture)?,
            (None, Some(&step)) => {
                self.step_time += seconds;
                if self.carry_out(step, posture, seconds) {
                    self.finish_step()?;
                }
            }
            _ => {}
        }
        if self.steps.is_empty() {
            self.finished_request = self.begun_request;
        }
        Ok(())
    }

    fn move_jaw_and_base(&mut self, seconds: f64) {
        let towards = |from: f64, to: f64, speed: f64| from + (to - from).clamp(-speed * seconds, speed * seconds);
        self.crouch = towards(self.crouch, self.crouch_goal, CROUCH_SPEED);
        let wanted = towards(self.target[JAW], self.jaw_goal, JAW_SPEED);
        let least = self.measured[JAW] - SQUEEZE;
        self.pressing_for = if wanted < least { self.pressing_for + seconds } else { 0.0 };
        self.target[JAW] = wanted.max(least);
    }

    /// A blocked arm stops pressing, and goes back. If it is blocked on its way back too, it needs its owner.
    fn give_way(&mut self, joint: usize, posture: Posture) -> Result<(), Fault> {
        if !matches!(self.purpose, Purpose::Pick | Purpose::Stow) {
            return Err(Fault(format!("{} is blocked; free the arm", ARM_SERVOS[joint])));
        }
        tracing::debug!("{} is blocked, so the arm goes back", ARM_SERVOS[joint]);
        self.target[..JAW].copy_from_slice(&self.measured[..JAW]);
        self.joints.forget_sag();
        self.result = GraspResult::Obstructed;
        self.withdraw(posture);
        Ok(())
    }

    /// Works on a step, and says whether it is done.
    fn carry_out(&mut self, step: Step, posture: Posture, seconds: f64) -> bool {
        let here = forward_kinematics(&self.target);
        match step {
            Step::Jaw(angle) => [self.jaw_goal, self.open_angle] = [angle; 2],
            Step::Shut => self.jaw_goal = self.shut_angle,
            Step::Crouch(metres) => self.crouch_goal = metres,
            Step::Move(pose) => return self.move_hand(pose, TRAVEL_SPEED, seconds),
            Step::Turn(angles) => {
                let segment = self.segment.get_or_insert_with(|| Segment::to_angles(&self.model, &self.target, angles));
                return segment.advance(&self.model, &mut self.target, seconds);
            }
            Step::Settle => return self.has_settled(),
            Step::Rest => {
                let may_stay = self.purpose == Purpose::Pick && self.segment.is_none() && self.has_egg();
                return (may_stay || self.move_hand(REST, TRAVEL_SPEED, seconds)) && self.crouch == self.crouch_goal;
            }
            Step::Descend(metres) => return self.descend(metres, seconds),
            Step::Rise(metres) => {
                let has_risen = self.move_hand(here.raised(metres), 2.0 * DESCENT_SPEED, seconds);
                self.is_down_at_egg &= !has_risen;
                return has_risen;
            }
            Step::Grip(_) if self.shortfall > MAX_SHORTFALL => {}
            Step::Grip(shift) => {
                self.jaw_goal = self.shut_angle;
                self.is_gripping |= self.purpose == Purpose::Pick;
                let has_shifted = shift == 0.0 || self.move_hand(here.shifted(shift), CLOSING_SPEED, seconds);
                return has_shifted && self.has_closed();
            }
            Step::FreeJaw(metres) if self.segment.is_some() || self.is_jaw_caught() => {
                return self.move_hand(here.raised(metres), CLOSING_SPEED, seconds) && self.has_closed();
            }
            Step::FreeJaw(_) => {}
            Step::Release if self.purpose == Purpose::Stow && self.shortfall > MAX_SHORTFALL => {
                self.withdraw(posture);
                return false;
            }
            Step::Release => {
                if self.purpose == Purpose::Stow {
                    self.result = if self.has_egg() { GraspResult::Held } else { GraspResult::Empty };
                }
                self.jaw_goal = self.model.release_angle(self.measured[JAW]);
            }
            Step::PutDown if self.has_egg() => {
                let width = self.model.held_width(self.measured[JAW], GRASP_DEPTH);
                self.steps.extend(self.model.put_down(width, posture));
            }
            Step::PutDown => {}
        }
        true
    }

    /// The pose counts only when the step begins.
    fn move_hand(&mut self, pose: HandPose, speed: f64, seconds: f64) -> bool {
        let segment = self.segment.get_or_insert_with(|| Segment::to_pose(&self.model, &self.target, pose, speed));
        segment.advance(&self.model, &mut self.target, seconds)
    }

    fn descend(&mut self, metres: f64, seconds: f64) -> bool {
        let before = forward_kinematics(&self.target);
        if self.segment.is_none() {
            self.is_down_at_egg = true;
            self.shortfall = metres;
        }
        let lag = forward_kinematics(&self.measured).height - before.height;
        if lag > TOUCH_LAG {
            self.shortfall += lag;
            self.target[..JAW].copy_from_slice(&self.model.angles_for(before.raised(lag))[..JAW]);
            return true;
        }
        let has_arrived = self.move_hand(before.raised(-metres), DESCENT_SPEED, seconds);
        self.shortfall -= before.height - forward_kinematics(&self.target).height;
        has_arrived
    }

    fn has_settled(&mut self) -> bool {
        let is_jaw_sent = self.target[JAW] == self.jaw_goal || self.pressing_for > 0.0;
        if !is_jaw_sent || self.crouch != self.crouch_goal {
            self.step_time = 0.0;
            return false;
        }
        let error = |joint: usize| (self.target[joint] - self.measured[joint]).abs();
        let is_arm_there = self.is_down_at_egg || (0..JAW).all(|joint| error(joint) < SETTLED_ERROR);
        let is_jaw_there = error(JAW) < SETTLED_JAW_ERROR || self.pressing_for > GRIP_TIME;
        (is_arm_there && is_jaw_there) || self.step_time > MAX_SETTLING_TIME
    }

    fn finish_step(&mut self) -> Result<(), Fault> {
        self.steps.pop_front();
        self.segment = None;
        self.step_time = 0.0;
        if !self.steps.is_empty() {
            return Ok(());
        }
        match self.purpose {
            Purpose::Park => {
                self.stand = Stand::Off;
                return self.joints.switch_off();
            }
            Purpose::Show => return Ok(()),
            Purpose::Pick => {
                self.is_gripping = self.has_egg();
                self.result = if self.has_egg() { GraspResult::Held } else { GraspResult::Empty };
            }
            Purpose::Withdraw => self.is_gripping = false,
            Purpose::Stow => {}
        }
        self.stand = Stand::AtRest;
        self.is_down_at_egg = false;
        self.is_up = true;
        Ok(())
    }
}

impl Arm for So101Arm {
    fn step(&mut self, &ArmCommand { task, posture }: &ArmCommand, seconds: f64) -> Result<ArmState, Fault> {
        self.run(seconds, posture, |arm| {
            if task != ArmTask::Hold {
                arm.follow(task, posture)?;
            }
            Ok(task != ArmTask::Hold)
        })
    }

    fn switch_off(&mut self) {
        self.steps.clear();
        self.is_up = false;
        self.is_gripping = false;
        self.is_down_at_egg = false;
        self.crouch = 0.0;
        self.crouch_goal = 0.0;
        self.finished_request = self.begun_request;
        self.stand = Stand::Off;
        self.joints.cut_torque();
    }

    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        ARM_SERVOS.iter().map(|servo| servo.name).zip(self.measured).collect()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn abilities(&self, reach: f64, posture: Posture) -> ArmAbilities {
        let spare_reach = spare_reach(reach, |distance| self.model.reaches_floor(distance, posture));
        ArmAbilities { spare_reach, turns_jaws: true }
    }
}
