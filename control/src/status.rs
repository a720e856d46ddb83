//! What the controller says of itself, on `clutch/status` and `clutch/overview`.

use clutch_bus::messages::{Header, Overview, Status};
use clutch_bus::{Bus, BusError, OVERVIEW, Publisher, STATUS, Time};

use crate::State;
use crate::mission_log::MissionLog;
use crate::orders::{Role, Wakefulness};
use crate::supervisor::Machine;

/// The status is sent at least once in this many steps.
const MAX_STEPS_BETWEEN: u32 = 10;

/// The status's `reason`. `remark` is what the behaviour has to say of its last step.
pub(crate) fn reason(machine: &Machine, remark: String) -> String {
    let notice = || machine.situation.notice(&machine.saved).unwrap_or_default();
    match machine.state() {
        State::Faulted(fault) => fault.to_string(),
        State::Idle => notice(),
        State::Done(ending) if ending.reason().is_empty() => notice(),
        State::LyingDown(ending) | State::Done(ending) => ending.reason().into(),
        _ => remark,
    }
}

pub(crate) struct StatusPublisher {
    status_publisher: Publisher<Status>,
    overview_publisher: Publisher<Overview>,
    status: Status,
    overview: Overview,
    steps_since_sent: u32,
}

impl StatusPublisher {
    pub(crate) fn new(bus: &Bus) -> Result<Self, BusError> {
        Ok(Self {
            status_publisher: bus.publisher(&STATUS)?,
            overview_publisher: bus.publisher(&OVERVIEW)?,
            status: Status::default(),
            overview: Overview::default(),
            steps_since_sent: 0,
        })
    }

    /// Takes in the parts of the overview that the state machine has.
    pub(crate) fn observe(&mut self, Machine { situation, saved, .. }: &Machine) {
        let overview = &mut self.overview;
        if let Role::Collect { pockets, .. } = situation.role {
            overview.pockets = pockets;
            overview.used_pockets = saved.used_pockets.range(..pockets).count() as u8;
        }
        overview.battery = situation.battery.level;
        overview.charge = situation.battery.charge.map_or(f32::NAN, |charge| charge as f32);
        overview.charger = situation.charger;
        overview.at_home = saved.at_home;
        overview.standby = situation.wakefulness == Wakefulness::Standby;
        overview.flat = situation.should_power_off;
    }

    /// Sends both if the status has changed or is due, and gives the last that were sent. `fill` adds the details.
    pub(crate) fn publish(
        &mut self,
        state: &State,
        reason: String,
        log: &MissionLog,
        now: Time,
        fill: impl FnOnce(&mut Status),
    ) -> Result<(&Status, &Overview), BusError> {
        let Self { status, overview, .. } = self;
        self.steps_since_sent += 1;
        if self.steps_since_sent >= MAX_STEPS_BETWEEN || status.state != state.name() || status.reason != reason {
            self.steps_since_sent = 0;
            status.header = Header::new(now, "pen");
            status.state = state.name();
            status.reason = reason;
            fill(status);
            self.status_publisher.send(status)?;

            overview.status.clone_from(status);
            if !log.has_set_off() {
                overview.status.eggs.clear();
            }
            overview.mission.clone_from(log.summary());
            self.overview_publisher.send(overview)?;
        }
        Ok((status, overview))
    }
}
