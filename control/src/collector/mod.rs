//! The behaviour in a pen: perception's messages go into a mission, and its commands go out to a body.
//!
//! Start reading at [`Collector::decide`], which says what the body does in each state.

mod creep;
mod driving;
mod hen_speed_limit;
mod inbox;
mod nudging;
mod report;
mod standby;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{ChargerState, Grasp, Order, Twist};
use clutch_bus::{Bus, BusError, Clock, Time};
use creep::Creep;
use driving::Driver;
use hen_speed_limit::HenSpeedLimit;
use inbox::{Inbox, View};
use nudging::NudgeTimer;
use parking_lot::Mutex;
use report::Publishers;
use standby::Standby;
use waits::Waits;

use crate::body::{ArmState, Body, BodyCommand, BodyState};
use crate::hens::NearHens;
use crate::hold::Hold;
use crate::mission::{Mission, MissionCommand, MissionInput, MissionKind, MissionSetup, OdometryStep, planar_pose};
use crate::node::{Action, Tick};
use crate::orders::Phase;
use crate::safety::JumpDetector;
use crate::saved_state::HomeOffset;
use crate::supervisor::Machine;
use crate::{
    Activity, BatteryLevel, CONTROL_PERIOD, Ending, Event, Fault, MissionConfig, Pen, Recall, Scheduling, State,
};

/// A robot whose basket is emptied within this time goes on with its search. Later, the hens may have laid anywhere.
const SEARCH_MEMORY: Duration = Duration::from_secs(300);

pub(crate) struct Collector {
    setup: MissionSetup,
    body: Body,
    inbox: Arc<Mutex<Inbox>>,
    hens: NearHens,
    jumps: JumpDetector,
    waits: Waits,
    nudging: NudgeTimer,
    creep: Creep,
    hen_speed_limit: HenSpeedLimit,
    /// It begins once the robot stands and sees.
    mission: Option<Mission>,
    /// The mission before, whose eggs the status still lists.
    last_mission: Option<Mission>,
    /// When a mission was last stepped.
    last_worked: Time,
    /// The stamp of the last frame that the mission saw.
    last_frame: Time,
    /// What the body was last told.
    command: BodyCommand,
    /// What it answered.
    body_state: BodyState,
    /// Where the robot stands, while it is at home.
    home_offset: Option<HomeOffset>,
    driver: Driver,
    standby: Standby,
    publishers: Publishers,
}

/// What the robot does in one step.
#[derive(Clone, Copy)]
enum Decision {
    Command(BodyCommand),
    /// Lie down, and stay in the same state.
    LieDown,
    /// End the mission, and lie down.
    End(Ending),
    /// Keep still, until the next order.
    Pause,
}

impl Decision {
    /// Stay up and keep still, with the arm at its request.
    fn wait(grasp: Option<Grasp>) -> Self {
        Self::Command(BodyCommand { up: true, ..BodyCommand::freeze(grasp) })
    }
}

impl Collector {
    pub(crate) fn new(
        kind: MissionKind,
        pen: Pen,
        mut config: MissionConfig,
        body: Body,
        scheduling: Scheduling,
        bus: &Bus,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, BusError> {
        let inbox = Arc::<Mutex<Inbox>>::default();
        config.arm = body.arm.abilities(config.reach, body.base.posture());
        config.is_round = body.base.is_round();
        Ok(Self {
            driver: Driver::subscribe(bus, clock.clone())?,
            standby: Standby::new(inbox.clone(), bus, clock)?,
            setup: MissionSetup::new(kind, pen, config, body.base.top_speeds(), scheduling),
            body,
            inbox,
            hens: NearHens::new(config),
            jumps: JumpDetector::new(&config),
            waits: Waits::default(),
            nudging: NudgeTimer::default(),
            creep: Creep::default(),
            hen_speed_limit: HenSpeedLimit::new(config),
            mission: None,
            last_mission: None,
            last_worked: Time::default(),
            last_frame: Time::default(),
            command: BodyCommand::default(),
            body_state: BodyState::default(),
            home_offset: None,
            publishers: Publishers::new(bus)?,
        })
    }

    /// Takes in what perception has sent, decides, and drives the body.
    pub(crate) fn act(&mut self, machine: &mut Machine, tick: Tick) -> Action {
        // The owner has carried the robot home, so nothing that its mission knows still holds.
        if machine.saved.at_home {
            self.end_mission();
        }
        let sight = self.look(tick.now);
        let can_see = sight.is_ok();
        let hold = machine.situation.charger_hold().or(sight.and_then(|()| self.check_saved(machine)).err());
        let hold = hold.or(self.must_hold_for_hen(tick.now).then_some(Hold::Hen));
        let driven = self.drive(machine, hold.as_ref(), tick);
        let event = self.update_power(machine, can_see, tick.now).and(driven).unwrap_or_else(|fault| {
            self.end_mission();
            self.command = BodyCommand::freeze(None);
            self.body_state = BodyState::default();
            Event::Fault(fault)
        });
        let remark = self.remark(machine.state(), hold.as_ref(), tick.now);
        self.home_offset = machine.saved.at_home.then_some(machine.saved.home_offset);
        machine.situation.phase = self.mission.as_ref().map_or(Phase::NoMission, Mission::phase);
        machine.situation.is_using_arm = self.mission.as_ref().map(Mission::activity) == Some(Activity::Grasping);
        machine.situation.hold = hold;
        Action { velocity: self.body_state.twist, event, remark }
    }

    /// Lets the camera rest while the robot does, and says when the battery can no longer feed the computer.
    fn update_power(&mut self, machine: &mut Machine, can_see: bool, now: Time) -> Result<(), Fault> {
        let state = machine.state();
        let is_resting = !state.is_moving() && (self.body_state.is_down() || state.fault().is_some());
        let situation = &mut machine.situation;
        situation.battery = self.body_state.base.battery;
        situation.should_power_off =
            is_resting && situation.battery.is_flat && situation.charger != ChargerState::PluggedIn;
        let needs_frames = std::mem::take(&mut situation.wants_frames) || !is_resting;
        situation.wakefulness =
            self.standby.update(needs_frames, can_see, now).map_err(|error| Fault(error.to_string()))?;
        Ok(())
    }

    /// Bold hens gather round a robot that stands. So an arm that has its egg goes on wherever it cannot touch them.
    fn must_hold_for_hen(&self, now: Time) -> bool {
        let ArmState { finished_grasp, is_gripping, .. } = self.body_state.arm;
        match self.command.grasp {
            None => self.hens.is_any_near(now) || self.hens.is_any_close(now),
            Some(_) if !self.body.arm.is_local() => self.hens.is_any_near(now),
            // From the end of a pick, our own arm stays above the trunk.
            Some(grasp) if grasp.action != Grasp::PICK || grasp.id == finished_grasp => false,
            Some(_) if is_gripping => self.hens.is_any_near(now) && self.hens.is_any_close(now),
            Some(_) => self.hens.is_any_near(now),
        }
    }

    /// Gives the mission what is new, unless the robot cannot see.
    fn look(&mut self, now: Time) -> Result<(), Hold> {
        let inbox = &mut *self.inbox.lock();
        inbox.sources.set_under_way(self.mission.is_some(), now);
        let markers = inbox.markers.take();
        let View { tracks, floor } = inbox.view(now)?;
        let odometry_from_robot = planar_pose(tracks.pose.into());
        let hens = self.hens.update(
            &tracks.hens,
            odometry_from_robot,
            self.command.grasp,
            self.body_state.arm.is_gripping,
            now,
        );
        if !tracks.posed || self.body_state.base.body_pose.is_none() {
            return Err(Hold::NoOdometry);
        }
        let Some(mission) = &mut self.mission else { return Ok(()) };
        if let Some(markers) = &markers {
            mission.observe_markers(markers);
        }
        let stamp = Time::from(tracks.header.stamp);
        if floor.header.stamp == tracks.header.stamp && stamp != self.last_frame {
            self.last_frame = stamp;
            mission.observe_frame(tracks, &hens, floor);
            self.hen_speed_limit.observe(&hens, odometry_from_robot, stamp);
        }
        Ok(())
    }

    /// The robot leaves home, and the arm goes to a pocket, only once a power cut would not make it forget that.
    fn check_saved(&self, machine: &Machine) -> Result<(), Hold> {
        let saved = &machine.saved;
        let is_written = machine.written.as_ref().is_some_and(|written| {
            (saved.at_home || !written.at_home) && saved.used_pockets.is_subset(&written.used_pockets)
        });
        if is_written { Ok(()) } else { Err(machine.save_error.clone().map_or(Hold::Saving, Hold::CannotSave)) }
    }

    fn drive(&mut self, machine: &mut Machine, hold: Option<&Hold>, tick: Tick) -> Result<Event, Fault> {
        let decision = self.decide(machine, hold, tick)?;
        if let Decision::End(ending) = decision {
            self.record_ending(ending, machine);
        }
        self.command = match decision {
            Decision::Command(command) => command,
            Decision::Pause => BodyCommand::freeze(None),
            Decision::LieDown | Decision::End(_) => self.lie_down(tick),
        };
        self.body_state = self.body.step(&self.command, tick.elapsed)?;
        self.nudging.update(&self.command, &self.body_state.base, tick.elapsed.as_secs_f64());
        self.creep.update(self.body_state.twist, tick.elapsed.as_secs_f64());
        self.hen_speed_limit.update(self.body_state.twist, tick.elapsed.as_secs_f64());
        let has_jumped = self.observe_odometry(tick);

        Ok(match (decision, machine.state()) {
            (Decision::End(ending), _) => Event::Finished(ending),
            (Decision::Pause, _) => Event::Order(Order::Pause),
            _ if has_jumped => Event::Finished(Ending::OdometryJumped),
            (_, &State::LyingDown(ending)) if self.body_state.is_down() => Event::AtRest(ending),
            _ => Event::Progress(self.mission.as_ref().map_or(Activity::Searching, Mission::activity)),
        })
    }

    fn decide(&mut self, machine: &mut Machine, hold: Option<&Hold>, tick: Tick) -> Result<Decision, Fault> {
        let battery = self.battery_level();
        let freeze = Decision::Command(BodyCommand::freeze(self.command.grasp));
        if *machine.state() != State::Driving {
            self.driver.reset();
        }
        Ok(match machine.state() {
            State::Idle | State::LyingDown(_) | State::Done(_) | State::Faulted(_) => Decision::LieDown,
            // Servos without power would let the robot fall.
            State::Stopped { .. } if battery == BatteryLevel::Empty => Decision::LieDown,
            State::Stopped { .. } => freeze,
            _ if machine.situation.is_shutting_down => Decision::LieDown,
            State::Paused => {
                let has_stood_enough = self.waits.count_pause(tick.elapsed.as_secs_f64());
                if has_stood_enough || battery >= BatteryLevel::Low { Decision::LieDown } else { freeze }
            }
            _ if battery == BatteryLevel::Empty => Decision::End(Ending::BatteryEmpty),
            State::Returning if machine.saved.at_home => Decision::End(Ending::AtHome(Recall::Ordered)),
            State::Driving => self.drive_by_hand(machine, hold, tick),
            State::Searching | State::Approaching | State::Grasping | State::Returning => {
                self.work(machine, hold, tick)?
            }
        })
    }

    /// For the states in which the robot was told to move.
    fn work(&mut self, machine: &mut Machine, hold: Option<&Hold>, tick: Tick) -> Result<Decision, Fault> {
        if let Some(ending) = self.waits.count_work(hold, tick.elapsed.as_secs_f64()) {
            return Ok(Decision::End(ending));
        }
        self.update_recall(machine);
        let is_picking = self.command.grasp.is_some_and(|grasp| grasp.action == Grasp::PICK);
        if self.waits.count_arm(is_picking, hold == Some(&Hold::Hen), tick.elapsed.as_secs_f64()) {
            self.withdraw_empty_jaws();
        }
        let grasp = self.command.grasp;
        let wait = Decision::wait(grasp);
        let nudge = Decision::Command(BodyCommand { nudge: true, ..BodyCommand::stand() });
        match hold {
            None => {}
            Some(Hold::Hen) if grasp.is_some() => return Ok(wait),
            // A round base goes on, as slowly as the hens demand.
            Some(Hold::Hen) if self.setup.config.is_round => {}
            // A hen that a nudge has not moved may be cornered, so the robot then turns away from her.
            Some(Hold::Hen) if self.hens.is_any_close(tick.now) && !self.nudging.has_just_nudged() => {
                return Ok(if self.nudging.may_begin() { nudge } else { wait });
            }
            Some(Hold::Hen) if self.waits.should_give_way() => {}
            Some(_) => return Ok(wait),
        }
        let input = match self.prepare_mission(machine, tick) {
            Ok(input) => input,
            Err(decision) => return Ok(decision),
        };
        let Some(mission) = &mut self.mission else { return Ok(wait) };
        let config = &self.setup.config;
        let may_nudge = config.is_round && self.hen_speed_limit.may_nudge();
        let hens_in_the_way = if may_nudge { &[] } else { self.hens.near() };
        let MissionCommand { mut twist, grasp } = mission.step(&input.with_hens(hens_in_the_way))?;
        if let Some(ending) = mission.ending() {
            return Ok(Decision::End(ending));
        }
        // A near hen lets the robot turn away, but not begin a pick.
        if hold.is_some() && grasp.is_some() {
            return Ok(Decision::wait(grasp));
        }
        if let Some(Grasp { action: Grasp::STOW, pocket, .. }) = grasp
            && machine.saved.used_pockets.insert(pocket)
        {
            return Ok(wait);
        }
        if twist != Twist::default() && self.hens.may_be_at_its_side(tick.now) {
            if self.setup.config.is_round {
                self.creep.limit(&mut twist);
            } else if self.nudging.is_due() {
                return Ok(nudge);
            }
        }
        if config.is_round {
            self.hen_speed_limit.limit(&mut twist);
        } else if hold.is_some() && twist == Twist::default() && self.nudging.may_begin() {
            return Ok(nudge);
        }
        tick.speed_limit.apply(&mut twist, config.max_speed, config.max_turn_rate);
        Ok(Decision::Command(BodyCommand { twist, grasp, ..BodyCommand::stand() }))
    }

    /// The mission's input, once the robot stands and has a mission. Until then, this gives what it does instead.
    fn prepare_mission(&mut self, machine: &mut Machine, tick: Tick) -> Result<MissionInput<'static>, Decision> {
        let grasp = self.command.grasp;
        let (Some(body_pose), true) = (self.body_state.base.body_pose, self.body_state.is_up()) else {
            return Err(Decision::Command(BodyCommand { grasp, ..BodyCommand::stand() }));
        };
        if self.mission.is_none() {
            let mut mission = Mission::new(&self.setup, body_pose, &machine.saved);
            if let Some(earlier) =
                self.last_mission.as_ref().filter(|_| tick.now.since(self.last_worked) < SEARCH_MEMORY)
            {
                mission.take_over(earlier);
            }
            self.mission = Some(mission);
            machine.saved.at_home = false;
            self.update_recall(machine);
            return Err(Decision::wait(grasp));
        }
        self.last_worked = tick.now;
        Ok(MissionInput {
            seconds: tick.elapsed.min(2 * CONTROL_PERIOD).as_secs_f64(),
            body_pose,
            last_twist: self.body_state.twist,
            finished_grasp: self.body_state.arm.finished_grasp,
            grasp_result: self.body_state.arm.result,
            free_pocket: machine.saved.free_pocket(self.setup.config.pockets),
            near_hens: &[],
            are_hens_tame: self.hens.are_tame(),
        })
    }

    /// Gives a pick up, so that the robot can make way. Only our own arm is known to go straight up from there.
    fn withdraw_empty_jaws(&mut self) {
        if let Some(mission) = &mut self.mission
            && self.body.arm.is_local()
            && self.body_state.arm.can_leave_egg()
        {
            mission.postpone_grasp();
            self.command.grasp = None;
        }
    }

    /// Sends the mission home, or back to its search, as the state, the battery and the hens demand.
    fn update_recall(&mut self, machine: &Machine) {
        let battery = self.battery_level();
        let Some(mission) = &mut self.mission else { return };
        match machine.state() {
            // A mission that turned home by itself also gets here, and keeps its own reason.
            State::Returning => mission.recall(Recall::Ordered),
            _ => mission.cancel_ordered_recall(),
        }
        if battery >= BatteryLevel::Low {
            mission.recall(Recall::BatteryLow);
        }
        if let Some(recall) = self.waits.recall() {
            mission.recall(recall);
        }
    }

    /// The robot lies down even when it is blind. A hen that it sees gets some time to step aside.
    fn lie_down(&mut self, tick: Tick) -> BodyCommand {
        if let Some(mission) = &mut self.mission {
            mission.abort_grasp();
        }
        let is_hen_in_the_way = !self.body_state.is_down() && self.hens.is_any_near(tick.now);
        if is_hen_in_the_way && !self.waits.count_hen_before_lying_down(tick.elapsed.as_secs_f64()) {
            return BodyCommand::freeze(None);
        }
        BodyCommand::lie_down()
    }

    /// Passes the base's odometry to the mission. If it has jumped, this ends the mission and returns true.
    fn observe_odometry(&mut self, tick: Tick) -> bool {
        let Some(body_pose) = self.body_state.base.body_pose else { return false };
        let has_jumped = self.jumps.has_jumped(body_pose, tick.now);
        let Some(mission) = &mut self.mission else { return false };
        if has_jumped {
            self.end_mission();
            self.command = BodyCommand::freeze(None);
            self.body_state.twist = Twist::default();
        } else {
            if self.body_state.base.is_blocked {
                mission.observe_blockage();
            }
            let applied = self.body.base.odometry_correction();
            let stepping_seconds = if self.body_state.base.is_stepping { tick.elapsed.as_secs_f64() } else { 0.0 };
            mission.observe_odometry(&OdometryStep { body_pose, applied, stepping_seconds });
            let mut learnt = mission.odometry_correction();
            // A map is solved for one scale, so that must not change while the pen is explored.
            if self.setup.kind == MissionKind::Explore {
                learnt.scale = applied.scale;
            }
            self.body.base.set_odometry_correction(learnt);
        }
        has_jumped
    }

    fn record_ending(&mut self, ending: Ending, machine: &mut Machine) {
        if let (Ending::AtHome(_), Some(mission)) = (ending, &self.mission) {
            machine.saved.at_home = true;
            machine.saved.home_offset = mission.home_offset();
            machine.saved.odometry = mission.odometry_correction();
        }
        self.waits.end_mission();
        self.end_mission();
    }

    fn end_mission(&mut self) {
        if let Some(mut mission) = self.mission.take() {
            mission.abandon();
            self.last_mission = Some(mission);
            self.command.grasp = None;
            self.waits.end_mission();
        }
    }

    fn battery_level(&self) -> BatteryLevel {
        self.body_state.base.battery.level
    }

    /// Whether the program may end, and leave the robot as it is.
    pub(crate) fn may_be_left(&self, state: &State) -> bool {
        let is_held_by_stop = state.is_stopped() && self.battery_level() != BatteryLevel::Empty;
        self.body_state.is_down() || is_held_by_stop || state.fault().is_some()
    }
}
