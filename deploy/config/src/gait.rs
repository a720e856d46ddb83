//! The table `[gait]`: how the robot walks.

use anyhow::Result;
use clutch_control::body::spotmicro::{FootOffset, Gait};
use serde::Deserialize;

use super::source::{Number, Source};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GaitTable {
    style: Option<StyleName>,
    speed_m_s: Option<Number>,
    period_s: Option<Number>,
    duty: Option<Number>,
    lift_m: Option<Number>,
    height_m: Option<Number>,
    stance_m: Option<[Number; 2]>,
    levelling_hz: Option<Number>,
    travel: Option<Number>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StyleName {
    Walk,
    Trot,
}

impl GaitTable {
    pub(super) fn to_gait(&self, source: &Source) -> Result<Gait> {
        let style = self.style.unwrap_or(StyleName::Trot);
        let default = match style {
            StyleName::Walk => Gait::WALK,
            StyleName::Trot => Gait::default(),
        };
        let mut gait = default;
        let duty_range = match style {
            StyleName::Walk => 0.8..=0.95,
            StyleName::Trot => 0.5..=0.85,
        };
        source.set(&mut gait.duty, &self.duty, duty_range)?;
        // A period or a speed that is left out follows the keys that are given, so that the legs need not swing faster
        // or reach further than in the style's default.
        gait.period *= (default.swing_time() / gait.swing_time()).max(1.0);
        source.set(&mut gait.period, &self.period_s, 0.3..=6.0)?;
        gait.speed *= (default.stride() / gait.stride()).min(1.0);
        source.set(&mut gait.speed, &self.speed_m_s, 0.005..=0.5)?;
        source.set(&mut gait.lift, &self.lift_m, 0.005..=0.08)?;
        source.set(&mut gait.height, &self.height_m, 0.08..=0.6)?;
        let FootOffset { forward, outward } = &mut gait.foot_offset;
        source.set_each([forward, outward], &self.stance_m, -0.06..=0.06)?;
        source.set(&mut gait.levelling, &self.levelling_hz, 0.0..=5.0)?;
        source.set(&mut gait.odometry_scale, &self.travel, 0.3..=1.5)?;
        Ok(gait)
    }
}
