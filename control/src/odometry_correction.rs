//! How a base's true motion differs from its odometry. The markers teach this, since it depends on the floor and the load.

use serde::{Deserialize, Serialize};

/// What must be done to a base's own odometry to make it true.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OdometryCorrection {
    /// The true length of one metre.
    #[serde(rename = "odometry_scale")]
    pub scale: f64,
    /// How fast a walker creeps forwards whenever it steps, even on the spot, in metres a second.
    #[serde(rename = "odometry_drift", default)]
    pub drift: f64,
}

impl Default for OdometryCorrection {
    /// None at all.
    fn default() -> Self {
        Self { scale: 1.0, drift: 0.0 }
    }
}

impl OdometryCorrection {
    /// The nearest correction that any robot could need.
    pub(crate) fn clamped(self) -> Self {
        Self { scale: self.scale.clamp(0.3, 2.5), drift: self.drift.clamp(-0.06, 0.06) }
    }
}
