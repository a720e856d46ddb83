//! The task of turning once on the spot, and of finding the robot's place from the markers that it saw meanwhile.

use clutch_bus::messages::Twist;

use super::pose_filter::Fix;
use super::{Mission, Task};
use crate::Ending;

/// A robot that has to find its place again more often than this is lost for good.
const MAX_RELOCALISATIONS: u8 = 4;

impl Mission {
    pub(super) fn look_around(&mut self) -> Twist {
        let Task::LookAround { remaining_angle, started_at } = self.task else { return Twist::default() };
        if self.world.now - started_at > self.limits().look_around {
            self.end(Ending::Stuck);
        } else if remaining_angle > 0.0 {
            return self.world.config.limited_twist(0.0, self.world.config.max_turn_rate);
        } else {
            self.finish_looking_around();
        }
        Twist::default()
    }

    fn finish_looking_around(&mut self) {
        match self.world.pose_filter.relocalise(self.is_localised) {
            Fix::None if !self.is_localised => self.end(Ending::Lost),
            Fix::None | Fix::Confirmed if self.is_localised => self.set_task(Task::SelectGoal),
            _ if self.relocalisations >= MAX_RELOCALISATIONS => self.end(Ending::Lost),
            fix => {
                self.is_localised = true;
                self.relocalisations += 1;
                self.set_task(Task::SelectGoal);
                if fix == Fix::Elsewhere {
                    self.world.clear_maps();
                    self.set_task(Task::look_around(self.world.now));
                }
            }
        }
    }
}
