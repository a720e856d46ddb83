//! The arm's kinematics: a turret, two links, and soft jaws that a parallelogram keeps pointing down.

use glam::{DVec2, DVec3, dvec2};

use super::two_links;

/// The turret's angle counts to the left of straight ahead, the shoulder's up from level, the elbow's up from
/// straight, and the jaws' from closed. The jaws open across the arm's plane.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arm {
    /// On the turret's axis.
    pub shoulder: [f64; 3],
    /// To the elbow, to the wrist, and from that down to the middle of the pads.
    pub links: [f64; 3],
    /// How far each jaw moves in a radian of its servo.
    pub pinion: f64,
    /// How far from where they are sent the jaws really come down, as the camera sees it.
    pub offset: [f64; 3],
    /// The middle of the floor of each of the basket's padded pockets, in the order of filling.
    pub pockets: Vec<[f64; 3]>,
}

impl Default for Arm {
    fn default() -> Self {
        let pockets = [-0.11, -0.045, 0.02].into_iter().flat_map(|x| [[x, 0.043, 0.195], [x, -0.043, 0.195]]).collect();
        // The servos give under the arm's weight.
        let offset = [-0.004, 0.0, 0.0];
        Self { shoulder: [0.11, 0.0, 0.25], links: [0.16, 0.16, 0.07], pinion: 0.02, offset, pockets }
    }
}

/// Where the pads are, around the turret's axis, and how far each is from their middle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hand {
    pub(super) turn: f64,
    pub(super) radius: f64,
    pub(super) height: f64,
    pub(super) opening: f64,
}

impl Hand {
    pub(super) fn towards(self, other: Self, share: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            turn: mix(self.turn, other.turn),
            radius: mix(self.radius, other.radius),
            height: mix(self.height, other.height),
            opening: mix(self.opening, other.opening),
        }
    }
}

impl Arm {
    /// The jaws are sent so many metres below an egg's middle. The camera cannot tell that an egg lies in a hollow, and
    /// one that is held by its top may slip out only when it is high up. Pads that come too low merely touch the litter.
    pub const UNDERCUT: f64 = 0.006;

    /// The turret reaches the basket by its left side.
    pub(super) fn hand_at(&self, pads: DVec3, opening: f64) -> Hand {
        let from_axis = (pads - DVec3::from(self.shoulder)).truncate();
        let turn = std::f64::consts::FRAC_PI_2 + DVec2::Y.angle_to(from_axis);
        Hand { turn, radius: from_axis.length(), height: pads.z, opening }
    }

    pub(super) fn angles(&self, hand: Hand) -> [f64; 4] {
        let [upper, fore, drop] = self.links;
        let [shoulder, elbow] = two_links([upper, fore], [hand.radius, hand.height + drop - self.shoulder[2]]);
        [hand.turn, shoulder, elbow, hand.opening / self.pinion]
    }

    pub(super) fn hand(&self, [turn, shoulder, elbow, jaws]: [f64; 4]) -> Hand {
        let [upper, fore, drop] = self.links;
        let wrist = DVec2::from_angle(shoulder) * upper
            + DVec2::from_angle(shoulder + elbow) * fore
            + dvec2(0.0, self.shoulder[2]);
        Hand { turn, radius: wrist.x, height: wrist.y - drop, opening: jaws * self.pinion }
    }
}
