//! The tables `[control]` and `[odometry]`: how the robot steers without a pen, and how well it knows its own motion.

use anyhow::Result;
use clutch_control::{MissionConfig, Steering};
use clutch_perception::Rig;
use serde::Deserialize;

use super::source::{Number, Source};

const ERROR_SHARE_RANGE: std::ops::RangeInclusive<f64> = 0.001..=1.0;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ControlTable {
    max_speed_m_s: Option<Number>,
    max_turn_rate_deg_s: Option<Number>,
    reach_m: Option<Number>,
    hen_clearance_m: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OdometryTable {
    error_share: Option<Number>,
    tilt_error_deg: Option<Number>,
}

impl ControlTable {
    pub(super) fn to_steering(&self, source: &Source) -> Result<Steering> {
        let mut steering = Steering::default();
        source.set(&mut steering.max_speed, &self.max_speed_m_s, 0.0..=2.0)?;
        let turn_rate =
            source.number_or(&self.max_turn_rate_deg_s, 1.0..=360.0, steering.max_turn_rate.to_degrees())?;
        steering.max_turn_rate = turn_rate.to_radians();
        source.set(&mut steering.reach, &self.reach_m, 0.02..=2.0)?;
        source.set(&mut steering.hen_clearance, &self.hen_clearance_m, 0.0..=5.0)?;
        Ok(steering)
    }
}

impl OdometryTable {
    pub(super) fn apply_to_mission(&self, source: &Source, mission: &mut MissionConfig) -> Result<()> {
        source.set(&mut mission.odometry_error, &self.error_share, ERROR_SHARE_RANGE)
    }

    pub(super) fn apply_to_rig(&self, source: &Source, rig: &mut Rig) -> Result<()> {
        source.set(&mut rig.odometry_error, &self.error_share, ERROR_SHARE_RANGE)?;
        source.set_angle(&mut rig.tilt_error, &self.tilt_error_deg, 0.01..=10.0)
    }
}
