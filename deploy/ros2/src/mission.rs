//! How the robot fares: its status, its map, its battery, and the health of its nodes.

use clutch_bus::messages::{ChargerState, Header, Health, OccupancyGrid, Overview, Sight, StateName, Status};
use clutch_bus::ros2::messages::{BatteryState, DiagnosticArray, DiagnosticStatus};
use clutch_bus::ros2::{self, Node, Publisher};
use clutch_bus::{BusError, HEALTH, MAP, OVERVIEW};

use crate::frames::Frames;
use crate::inbox::{Event, Inbox};

pub(crate) struct MissionTopics {
    status: Publisher<Status>,
    map: Publisher<OccupancyGrid>,
    battery: Publisher<BatteryState>,
    diagnostics: Publisher<DiagnosticArray>,
    state: StateName,
}

impl MissionTopics {
    pub(crate) fn new(node: &Node) -> Result<Self, BusError> {
        Ok(Self {
            status: node.publisher(&node.resolve("status"))?,
            map: node.latched_publisher(&node.resolve("map"))?,
            battery: node.publisher(&node.resolve("battery_state"))?,
            diagnostics: node.publisher(&node.resolve("/diagnostics"))?,
            state: StateName::Unknown,
        })
    }

    pub(crate) fn follow(&self, inbox: &mut Inbox) -> Result<(), BusError> {
        inbox.follow(&OVERVIEW, Event::Overview, true)?;
        inbox.follow(&MAP, Event::Map, self.map.is_wanted())?;
        inbox.follow(&HEALTH, Event::Health, self.diagnostics.is_wanted())
    }

    pub(crate) fn publish_overview(&mut self, overview: Overview, frames: &mut Frames) {
        self.state = overview.status.state;
        let header = frames.header(&overview.status.header, frames.map);
        self.battery.send_if_wanted(|| battery(Header { stamp: header.stamp, ..Header::default() }, &overview));
        self.status.send_if_wanted(|| Status { header, ..overview.status });
    }

    pub(crate) fn publish_map(&self, map: OccupancyGrid, frames: &mut Frames) {
        self.map.send(&OccupancyGrid { header: frames.header(&map.header, frames.map), ..map });
    }

    pub(crate) fn publish_health(&self, health: &Health) {
        let is_seeing = [Sight::Clear, Sight::Standby].iter().any(|sight| health.state == sight.to_string());
        let level = match (health.part == Health::CONTROL, self.state) {
            (true, StateName::Fault) => DiagnosticStatus::ERROR,
            (true, StateName::Stopped) => DiagnosticStatus::WARN,
            (false, _) if !is_seeing => DiagnosticStatus::ERROR,
            (false, _) if health.pace < 1.0 => DiagnosticStatus::WARN,
            _ => DiagnosticStatus::OK,
        };
        let mut values = vec![
            ("rate_hz", format!("{:.1}", health.rate)),
            ("delay_ms", format!("{:.1}", 1e3 * health.delay)),
            ("worst_delay_ms", format!("{:.1}", 1e3 * health.worst_delay)),
            ("dropped", health.dropped.to_string()),
        ];
        values.extend(health.temperature.is_finite().then(|| ("temperature_c", format!("{:.1}", health.temperature))));
        values.extend((!health.engine.is_empty()).then(|| ("engine", health.engine.clone())));
        let name = format!("clutch: {}", health.part);
        let status =
            DiagnosticStatus { level, name, message: health.state.clone(), hardware_id: "clutch".into(), values };
        // A health report keeps to real time, also in a simulation.
        self.diagnostics.send(&DiagnosticArray { header: Header::new(ros2::date(), ""), status: vec![status] });
    }
}

fn battery(header: Header, overview: &Overview) -> BatteryState {
    let is_measured = overview.status.volts > 0.0;
    BatteryState {
        header,
        voltage: if is_measured { overview.status.volts } else { f32::NAN },
        temperature: f32::NAN,
        current: f32::NAN,
        charge: f32::NAN,
        capacity: f32::NAN,
        design_capacity: f32::NAN,
        percentage: overview.charge,
        power_supply_status: match overview.charger {
            ChargerState::Unknown => BatteryState::STATUS_UNKNOWN,
            ChargerState::PluggedIn => BatteryState::STATUS_CHARGING,
            ChargerState::Unplugged => BatteryState::STATUS_DISCHARGING,
        },
        present: is_measured,
        ..BatteryState::default()
    }
}
