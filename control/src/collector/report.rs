//! What the collector tells the other programs.

use std::time::Duration;

use clutch_bus::messages::{Grasp, Header, JointState, OccupancyGrid, Odometry, Status};
use clutch_bus::{Bus, BusError, GRASP, JOINTS, MAP, ODOMETRY, Publisher, Time};

use super::Collector;
use crate::hold::Hold;
use crate::mission::Mission;
use crate::source_filter::SourceProblem;
use crate::{BatteryLevel, State};

const MAP_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Publishers {
    grasp: Publisher<Grasp>,
    odometry: Publisher<Odometry>,
    joints: Publisher<JointState>,
    map: Publisher<OccupancyGrid>,
    next_map: Time,
}

impl Publishers {
    pub(super) fn new(bus: &Bus) -> Result<Self, BusError> {
        Ok(Self {
            grasp: bus.publisher(&GRASP)?,
            odometry: bus.publisher(&ODOMETRY)?,
            joints: bus.publisher(&JOINTS)?,
            map: bus.bulk_publisher(&MAP)?,
            next_map: Time::default(),
        })
    }
}

impl Collector {
    /// Why it keeps still, or what else its owner should know.
    pub(super) fn remark(&self, state: &State, hold: Option<&Hold>, now: Time) -> String {
        match (state, hold) {
            (State::Paused | State::Stopped { .. }, _) if self.battery_level() == BatteryLevel::Empty => {
                Status::BATTERY.into()
            }
            (State::Paused | State::Stopped { .. }, _) => String::new(),
            (_, Some(hold)) => hold.reason(),
            _ if self.driver.is_blocked => "the way ahead is not known to be clear".into(),
            _ if self.mission.as_ref().is_some_and(Mission::has_just_stalled) => "stuck; it tries another way".into(),
            _ if self.inbox.lock().sources.is_refusing_replay(now) => SourceProblem::Replay.to_string(),
            _ => String::new(),
        }
    }

    /// Publishes the last step's grasp and odometry; and the joints and the map, if those are wanted.
    pub(crate) fn publish(&mut self, now: Time) -> Result<(), BusError> {
        if let Some(grasp) = self.command.grasp {
            self.publishers.grasp.send(&Grasp { hold: self.command.hold, ..grasp })?;
        }
        if let Some(body_pose) = self.body_state.base.body_pose
            && self.body.base.is_local()
        {
            self.publishers.odometry.send(&Odometry::new(now, body_pose))?;
        }
        if self.publishers.joints.has_subscribers()? {
            self.publishers.joints.send(&JointState { header: Header::new(now, ""), ..self.body.joint_positions() })?;
        }
        if now >= self.publishers.next_map && self.publishers.map.has_subscribers()? {
            self.publishers.next_map = now + MAP_PERIOD;
            let map = self.newest_mission().map_or_else(|| self.setup.map(), Mission::map);
            self.publishers.map.send(&OccupancyGrid { header: Header::new(now, "pen"), ..map })?;
        }
        Ok(())
    }

    /// Fills in the status's battery, pose, plan and eggs.
    pub(crate) fn describe(&self, status: &mut Status) {
        status.volts = self.body_state.base.battery.volts as f32;
        if let Some(mission) = self.newest_mission() {
            status.pose = mission.pose().into();
            status.plan = mission.path();
            status.eggs = mission.known_eggs();
        }
        if let Some(offset) = self.home_offset {
            status.pose = self.setup.parked_pose(offset).into();
        }
    }

    fn newest_mission(&self) -> Option<&Mission> {
        self.mission.as_ref().or(self.last_mission.as_ref())
    }
}
