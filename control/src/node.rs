//! The control node: the one loop body that the robot and the simulator both run.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{Order, Overview, Purpose, Receipt, Status, Twist};
use clutch_bus::{Bus, BusError, CMD_VEL, Clock, Publisher, Time};

use crate::body::Body;
use crate::collector::Collector;
use crate::follower::Follower;
use crate::mission::{MIN_MARKERS_FOR_FIX, MissionKind};
use crate::mission_log::MissionLog;
use crate::orders::Role;
use crate::safety::SpeedLimit;
use crate::status::{self, StatusPublisher};
use crate::{Event, FollowerReport, MissionConfig, Pen, Scheduling, State, Steering, Supervisor, SupervisorDevices};

/// How often [`ControlNode::step`] must be called.
pub const CONTROL_PERIOD: Duration = Duration::from_millis(20);

/// What a control node is for.
pub enum Job {
    /// Run missions in a pen.
    Collect {
        /// Where.
        pen: Pen,
        /// Within what limits.
        config: MissionConfig,
        /// On what body.
        body: Body,
    },
    /// Walk through all of a pen and back home, so that a [`Mapper`](crate::mapping::Mapper) on the bus sees it.
    Explore {
        /// An earlier description of the pen, whose keep-out zones still hold.
        earlier: Option<Pen>,
        /// Within what limits.
        config: MissionConfig,
        /// On what body.
        body: Body,
    },
    /// With no pen: publish a velocity towards the nearest egg in view, and drive no servo.
    Follow(Steering),
}

impl Job {
    fn role(&self) -> Role {
        match self {
            Self::Collect { pen, config, .. } => {
                Role::Collect { pockets: config.pockets, has_markers: pen.markers.len() >= MIN_MARKERS_FOR_FIX }
            }
            Self::Explore { config, .. } => Role::Collect { pockets: config.pockets, has_markers: false },
            Self::Follow(_) => Role::Follow,
        }
    }

    fn purpose(&self) -> Purpose {
        match self {
            Self::Collect { .. } => Purpose::Collect,
            Self::Explore { .. } => Purpose::Explore,
            Self::Follow(_) => Purpose::Move,
        }
    }
}

/// What one step did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The last status that was published.
    pub status: &'a Status,
    /// The same for the overview.
    pub overview: &'a Overview,
    /// For [`Job::Follow`]: what it saw, and where it steers.
    pub following: Option<FollowerReport>,
}

enum Behaviour {
    Collect(Box<Collector>),
    Follow(Box<Follower>),
}

/// What a behaviour is told of one step.
#[derive(Clone, Copy)]
pub(crate) struct Tick<'a> {
    pub(crate) now: Time,
    /// The time since the last step.
    pub(crate) elapsed: Duration,
    pub(crate) speed_limit: &'a SpeedLimit,
}

/// What a behaviour did in one step.
pub(crate) struct Action {
    pub(crate) velocity: Twist,
    pub(crate) event: Event,
    /// Why it keeps still, or what else its owner should know.
    pub(crate) remark: String,
}

/// Orders and perception's messages in, motion out. Dropping it publishes a last velocity of zero.
pub struct ControlNode {
    supervisor: Supervisor,
    behaviour: Behaviour,
    speed_limit: SpeedLimit,
    velocity: Publisher<Twist>,
    status: StatusPublisher,
    log: MissionLog,
    clock: Arc<dyn Clock>,
    last_step: Time,
    /// After the last step.
    state: State,
}

impl ControlNode {
    /// Joins the bus. The robot does not move until it is told to.
    pub fn new(
        job: Job,
        devices: SupervisorDevices,
        scheduling: Scheduling,
        bus: &Bus,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, BusError> {
        let mut supervisor = Supervisor::new(job.role(), devices, scheduling, bus)?;
        let speed_limit = SpeedLimit::subscribe(bus)?;
        let velocity = bus.publisher(&CMD_VEL)?;
        let status = StatusPublisher::new(bus)?;
        let log = MissionLog::new(job.purpose());
        let collect = |kind, pen, config, body| {
            let collector = Collector::new(kind, pen, config, body, scheduling, bus, clock.clone())?;
            Ok::<_, BusError>(Behaviour::Collect(Box::new(collector)))
        };
        let behaviour = match job {
            Job::Collect { pen, config, body } => collect(MissionKind::Collect, pen, config, body)?,
            Job::Explore { earlier, config, body } => {
                collect(MissionKind::Explore, Pen::unexplored(earlier), config, body)?
            }
            Job::Follow(steering) => Behaviour::Follow(Box::new(Follower::new(steering, bus, clock.clone())?)),
        };
        let state = supervisor.poll();
        Ok(Self { supervisor, behaviour, speed_limit, velocity, status, log, last_step: clock.now(), clock, state })
    }

    /// Reads the state, acts on it, advances it by what happened, and publishes the result.
    pub fn step(&mut self) -> Result<Report<'_>, BusError> {
        let now = self.clock.now();
        let tick = Tick { now, elapsed: now.since(self.last_step), speed_limit: &self.speed_limit };
        self.last_step = now;
        let (velocity, reason) = self.supervisor.step(|machine| {
            let action = match &mut self.behaviour {
                Behaviour::Collect(collector) => collector.act(machine, tick),
                Behaviour::Follow(follower) => follower.act(machine, tick),
            };
            machine.apply(action.event);
            self.state.clone_from(machine.state());
            self.log.update(&self.state, machine.situation.phase, now);
            self.status.observe(machine);
            (action.velocity, status::reason(machine, action.remark))
        });
        self.velocity.send(&velocity)?;
        let (collector, following) = match &mut self.behaviour {
            Behaviour::Collect(collector) => {
                collector.publish(now)?;
                (Some(collector), None)
            }
            Behaviour::Follow(follower) => (None, Some(follower.report())),
        };
        let describe = |status: &mut Status| collector.into_iter().for_each(|collector| collector.describe(status));
        let (status, overview) = self.status.publish(&self.state, reason, &self.log, now, describe)?;
        Ok(Report { status, overview, following })
    }

    /// Obeys an order from within the program.
    pub fn obey(&self, order: Order) -> Receipt {
        self.supervisor.obey(order)
    }

    /// Keeps the camera from resting for another minute, or wakes it.
    pub fn keep_awake(&mut self) {
        self.supervisor.step(|machine| machine.situation.wants_frames = true);
    }

    /// Makes the robot lie down over the next steps, for the program to end. It is true once no more steps are
    /// needed. A robot that was stopped stays as it is.
    pub fn shut_down(&mut self) -> bool {
        let had_begun =
            self.supervisor.step(|machine| std::mem::replace(&mut machine.situation.is_shutting_down, true));
        match &self.behaviour {
            // The base gets at least one more step.
            Behaviour::Collect(collector) => had_begun && collector.may_be_left(&self.state),
            Behaviour::Follow(_) => true,
        }
    }
}

impl Drop for ControlNode {
    fn drop(&mut self) {
        if let Err(error) = self.velocity.send(&Twist::default()) {
            tracing::error!("the last stop was not sent: {error}");
        }
    }
}
