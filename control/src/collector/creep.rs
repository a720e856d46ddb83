//! How a round base sets off among hens. One may have lain down against it, where the camera does not see her. So it
//! creeps at first, which makes her get up, and gives her the time to leave. Times are in seconds.

use clutch_bus::messages::Twist;

use crate::hens::CREEP_SPEED;

/// In this time at one place, a hen may have come up to the robot.
const SETTLING_TIME: f64 = 1.5;
const CREEP_TIME: f64 = 1.6;

#[derive(Default)]
pub(super) struct Creep {
    /// For how long the robot has stayed at one place. It may have turned there.
    staying: f64,
    /// For how much longer it must creep.
    remaining: f64,
}

impl Creep {
    /// Takes the velocity that the base had in one step.
    pub(super) fn update(&mut self, twist: Twist, seconds: f64) {
        if speed(twist) > CREEP_SPEED / 2.0 {
            self.staying = 0.0;
            self.remaining -= seconds;
            return;
        }
        self.staying += seconds;
        if self.staying > SETTLING_TIME {
            self.remaining = CREEP_TIME;
        }
    }

    pub(super) fn limit(&self, twist: &mut Twist) {
        if self.remaining > 0.0 {
            let excess = (speed(*twist) / CREEP_SPEED).max(1.0);
            twist.linear.x /= excess;
            twist.linear.y /= excess;
        }
    }
}

fn speed(twist: Twist) -> f64 {
    twist.linear.x.hypot(twist.linear.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_creeps_after_a_long_turn_on_the_spot_and_not_after_a_short_halt() {
        let mut creep = Creep::default();
        let mut travel = |wish: Twist, ticks: u32| {
            let mut distance = 0.0;
            for _ in 0..ticks {
                let mut twist = wish;
                creep.limit(&mut twist);
                creep.update(twist, 0.02);
                assert_eq!(twist.angular, wish.angular);
                distance += 0.02 * twist.linear.x;
            }
            distance
        };
        let ahead = Twist::planar(0.2, 0.1);
        travel(Twist::planar(0.0, 0.8), 100);
        assert!(travel(ahead, 75) < 0.025);
        assert!(travel(ahead, 50) > 0.17);
        travel(Twist::default(), 25);
        assert!(travel(ahead, 50) > 0.199);
    }
}
