//! A mission that a person steers. It keeps its maps and its place, and can go on by itself afterwards.

use clutch_bus::messages::Twist;

use super::{Mission, MissionInput, StallDetector, collision, planar_pose};

impl Mission {
    /// The safe part of a wanted velocity. The robot never backs, since it cannot see behind it.
    pub(crate) fn steer(&mut self, wanted: Twist, input: &MissionInput) -> Twist {
        self.world.now += input.seconds;
        self.last_progress = self.world.now;
        self.stalls = StallDetector::new(self.speeds);
        self.reconsider();

        let may_advance = self.is_localised && collision::is_floor_ahead_clear(&self.world);
        let forward = if may_advance { wanted.linear.x.max(0.0) } else { 0.0 };
        let twist = self.world.config.limited_twist(forward, wanted.angular.z);
        let eggs = self.last_frame.eggs_seen_from(input.body_pose);
        let twist = collision::avoid(twist, &eggs, input.near_hens, &self.world);
        // The guard may turn the robot to look for a hen, but only while the driver asks for motion.
        let guarded = self.blind_spot.filter(twist, planar_pose(input.body_pose), &self.world.config);
        if twist.linear.x > 0.0 { guarded } else { twist }
    }
}
