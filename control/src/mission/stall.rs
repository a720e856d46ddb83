//! Noticing that the robot does not move as it is told to: it is caught on something, or a servo has failed.
//!
//! There are two tests. The odometry must follow the commands. A walker's odometry only counts its steps, though, and
//! wheels may spin, so markers and eggs must also pass by as the odometry says. A base with feedback may know sooner.

use std::collections::BTreeMap;

use clutch_bus::messages::Twist;
use glam::{DAffine2, DVec2};

use crate::TopSpeeds;

/// The odometry is judged after each period of this many seconds of driving.
const WINDOW: f64 = 6.0;
/// A base takes this many seconds to follow a command that has changed its direction.
const RESPONSE_TIME: f64 = 0.6;
/// A motion is judged only if it was asked for at this share of the top speed, on average. Backing away from a hen
/// is a little faster.
const MIN_DEMAND_SHARE: f64 = 0.15;
/// The robot has stalled if it makes less than this share of a motion.
const MIN_ACHIEVED_SHARE: f64 = 0.25;
/// A landmark is judged once the odometry has moved by this many metres, plus this share of the landmark's distance.
const MIN_BASELINE: f64 = 0.2;
const BASELINE_PER_METRE: f64 = 0.15;
/// After this many seconds, the heading may have drifted too far for a landmark to be compared.
const MAX_LANDMARK_AGE: f64 = 15.0;

/// Something that stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Landmark {
    Marker { id: u32 },
    Egg { track_id: u32 },
}

/// Vectors are along the axes of the odometry's frame.
struct Observation {
    robot: DVec2,
    to_landmark: DVec2,
    at: f64,
}

/// The motion along one axis, in the direction in which it was asked for.
#[derive(Debug, Default)]
struct Progress {
    demanded: f64,
    achieved: f64,
    last_command: f64,
    /// For how many seconds the command has kept its direction.
    steady_for: f64,
}

impl Progress {
    fn add(&mut self, command: f64, top_speed: f64, seconds: f64, motion: f64) {
        self.steady_for = if command * self.last_command > 0.0 { self.steady_for + seconds } else { 0.0 };
        self.last_command = command;
        if self.steady_for > RESPONSE_TIME {
            self.demanded += command.abs().min(top_speed) * seconds;
            self.achieved += motion * command.signum();
        }
    }

    fn lags(&self) -> bool {
        self.achieved < MIN_ACHIEVED_SHARE * self.demanded
    }

    fn has_stalled(&self, top_speed: f64) -> bool {
        self.demanded > MIN_DEMAND_SHARE * top_speed * WINDOW && self.lags()
    }

    /// A motion that lags goes on being counted, since it may be too slow or too brief to judge in one window.
    fn begin_window(&mut self) {
        if !self.lags() {
            *self = Self::default();
        }
    }
}

#[derive(Debug, Default)]
struct Window {
    seconds: f64,
    forward: Progress,
    turn: Progress,
}

pub(super) struct StallDetector {
    speeds: TopSpeeds,
    window: Window,
    last_pose: Option<DAffine2>,
    landmarks: BTreeMap<Landmark, Observation>,
    has_stalled: bool,
}

impl StallDetector {
    pub(super) fn new(speeds: TopSpeeds) -> Self {
        Self { speeds, window: Window::default(), last_pose: None, landmarks: BTreeMap::new(), has_stalled: false }
    }

    /// Takes one step's command, and the odometry at its end.
    pub(super) fn observe_step(&mut self, command: Twist, odometry_from_robot: DAffine2, seconds: f64) {
        let Some(last_pose) = self.last_pose.replace(odometry_from_robot) else { return };
        let motion = last_pose.inverse() * odometry_from_robot;
        let TopSpeeds { forward, turn, .. } = self.speeds;
        let window = &mut self.window;
        if command != Twist::default() {
            window.seconds += seconds;
        }
        window.forward.add(command.linear.x, forward, seconds, motion.translation.x);
        window.turn.add(command.angular.z, turn, seconds, motion.x_axis.to_angle());
        if window.seconds >= WINDOW {
            if window.forward.has_stalled(forward) || window.turn.has_stalled(turn) {
                tracing::debug!(?window, "the odometry does not follow the commands");
                self.has_stalled = true;
            }
            window.seconds = 0.0;
            window.forward.begin_window();
            window.turn.begin_window();
        }
    }

    /// Takes a landmark's position in the ground frame, and the odometry at the moment of capture.
    pub(super) fn observe_landmark(
        &mut self,
        landmark: Landmark,
        position: DVec2,
        odometry_from_robot: DAffine2,
        now: f64,
    ) {
        self.landmarks.retain(|_, first| now - first.at < MAX_LANDMARK_AGE);
        let observation = Observation {
            robot: odometry_from_robot.translation,
            to_landmark: odometry_from_robot.transform_vector2(position),
            at: now,
        };
        if let Some(first) = self.landmarks.get(&landmark) {
            let by_odometry = observation.robot - first.robot;
            if by_odometry.length() < MIN_BASELINE + BASELINE_PER_METRE * position.length() {
                return;
            }
            let by_sight = first.to_landmark - observation.to_landmark;
            if by_sight.dot(by_odometry) < MIN_ACHIEVED_SHARE * by_odometry.length_squared() {
                tracing::debug!(?landmark, %position, %by_sight, %by_odometry, "a landmark does not pass by");
                self.has_stalled = true;
            }
        }
        self.landmarks.insert(landmark, observation);
    }

    /// Takes the word of a base that has felt itself blocked.
    pub(super) fn observe_blockage(&mut self) {
        self.has_stalled = true;
    }

    /// Whether the robot has stalled since the last call. The next stall needs new evidence.
    pub(super) fn take_stall(&mut self) -> bool {
        let has_stalled = self.has_stalled;
        if has_stalled {
            *self = Self::new(self.speeds);
        }
        has_stalled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a minute of turning is taken for a stall. The base takes 0.5 s to reverse, and makes `share` of its turn.
    fn is_stalled(command_at: fn(u32) -> f64, share: f64) -> bool {
        let mut detector = StallDetector::new(TopSpeeds { forward: 0.2, sideways: 0.0, turn: 0.8 });
        let mut heading = 0.0;
        let mut rate: f64 = 0.0;
        for step in 0..3000 {
            detector.observe_step(Twist::planar(0.0, command_at(step)), DAffine2::from_angle(heading), 0.02);
            rate += (command_at(step) - rate).clamp(-0.064, 0.064);
            heading += share * rate * 0.02;
        }
        detector.take_stall()
    }

    #[test]
    fn a_base_that_lags_behind_quick_reversals_has_not_stalled() {
        assert!(!is_stalled(|step| if step / 15 % 2 == 0 { 0.8 } else { -0.8 }, 1.0));
        assert!(!is_stalled(|_| 0.8, 1.0));
        assert!(is_stalled(|_| 0.8, 0.1));
    }

    #[test]
    fn a_slow_motion_stalls_too() {
        assert!(is_stalled(|_| 0.12, 0.0));
        assert!(!is_stalled(|_| 0.12, 0.5));
        let in_bursts = |step| if step % 300 < 200 { 0.12 } else { 0.0 };
        assert!(is_stalled(in_bursts, 0.0) && !is_stalled(in_bursts, 0.5));
    }
}
