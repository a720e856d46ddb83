//! Which way the body faces and leans, from its IMU: a complementary filter.

use glam::{DQuat, DVec3, EulerRot};

use crate::{Fault, ImuSample};

/// How fast gravity corrects the tilt, per second. The gain is lower while the steps shake the accelerometer.
const GAIN_AT_REST: f64 = 3.0;
const GAIN_IN_MOTION: f64 = 0.25;
/// After this many seconds at rest, what the gyroscope reads is its bias.
const SETTLING_TIME: f64 = 0.5;
/// The bias is averaged over at most this many seconds.
const MAX_BIAS_WINDOW: f64 = 10.0;
/// The robot is being carried if the gyroscope reads more than this, in radians a second.
const MAX_BIAS: f64 = 0.6;
/// The robot is also being carried if a reading is further than this from the mean of the last `RECENT_WINDOW` seconds.
const MAX_RATE_CHANGE: f64 = 0.05;
const RECENT_WINDOW: f64 = 0.1;
const GRAVITY: f64 = 9.81;

/// The angles of [`BodyPose::from_angles`](clutch_geometry::BodyPose::from_angles).
#[derive(Clone, Copy, Default)]
pub(super) struct Attitude {
    pub(super) heading: f64,
    pub(super) pitch: f64,
    pub(super) roll: f64,
}

#[derive(Default)]
pub(super) struct AttitudeFilter {
    /// `None` before the first reading.
    world_from_body: Option<DQuat>,
    gyro_bias: DVec3,
    /// The seconds of readings that the bias is the mean of.
    bias_window: f64,
    /// The mean of the gyroscope's last readings.
    recent_rate: DVec3,
    seconds_at_rest: f64,
}

impl AttitudeFilter {
    /// Takes a reading, `seconds` after the last. `is_moving` says whether the robot moves any of its own joints.
    pub(super) fn update(&mut self, sample: ImuSample, seconds: f64, is_moving: bool) {
        let rate = DVec3::from(sample.angular_velocity);
        self.update_bias(rate, seconds, is_moving);

        let measured_up = DVec3::from(sample.acceleration) / GRAVITY;
        let world_from_body = self
            .world_from_body
            .unwrap_or_else(|| DQuat::from_rotation_arc(measured_up.normalize_or(DVec3::Z), DVec3::Z));
        let estimated_up = world_from_body.inverse() * DVec3::Z;
        let gain = if self.is_at_rest() { GAIN_AT_REST } else { GAIN_IN_MOTION };
        let correction = measured_up.cross(estimated_up) * gain;
        let rotation = DQuat::from_scaled_axis((rate - self.gyro_bias + correction) * seconds);
        self.world_from_body = Some((world_from_body * rotation).normalize());
    }

    fn update_bias(&mut self, rate: DVec3, seconds: f64, is_moving: bool) {
        let is_carried = rate.length() > MAX_BIAS || rate.distance(self.recent_rate) > MAX_RATE_CHANGE;
        self.recent_rate = self.recent_rate.lerp(rate, (seconds / RECENT_WINDOW).min(1.0));
        self.seconds_at_rest = if is_moving || is_carried { 0.0 } else { self.seconds_at_rest + seconds };
        if self.is_at_rest() {
            self.bias_window = (self.bias_window + seconds).min(MAX_BIAS_WINDOW);
            self.gyro_bias = self.gyro_bias.lerp(rate, seconds / self.bias_window);
        }
    }

    fn is_at_rest(&self) -> bool {
        self.seconds_at_rest > SETTLING_TIME
    }

    pub(super) fn attitude(&self) -> Attitude {
        let (heading, pitch, roll) = self.world_from_body.unwrap_or_default().to_euler(EulerRot::ZYX);
        Attitude { heading, pitch, roll }
    }

    /// Fails if the angle between the body's up and the world's is greater than `max_tilt`.
    pub(super) fn check_tilt(&self, max_tilt: f64) -> Result<(), Fault> {
        let tilt = (self.world_from_body.unwrap_or_default() * DVec3::Z).angle_between(DVec3::Z);
        if tilt <= max_tilt {
            return Ok(());
        }
        Err(Fault(format!(
            "the body is tilted by {:.0}°; put it on its belly, and check the IMU's axes",
            tilt.to_degrees()
        )))
    }
}
