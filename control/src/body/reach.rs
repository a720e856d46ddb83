//! The way of the jaws through a grasp: straight down on the egg, up, round to a pocket, and back.

use std::collections::VecDeque;

use clutch_bus::messages::Grasp;
use clutch_geometry::{Point, Stance};
use glam::DVec3;

use super::arm::Hand;
use super::{Arm, ease};

/// Each jaw's distance from their middle: to pass the longest egg, to let it go, and to hold the narrowest.
/// The pads' foam turns that last into a grip of 2 to 8 N.
const WIDE: f64 = 0.045;
const LOOSE: f64 = 0.042;
const SHUT: f64 = 0.01;
/// Jaws that are closer may hold an egg. It is put down this many radians to the left, and this far out.
const GRIPPING: f64 = 0.036;
const ASIDE: [f64; 2] = [0.4, 0.18];
/// The jaws pause this far above an egg or a pocket. An egg is let go this far above the pocket's floor.
const HOVER: f64 = 0.065;
const LAST_DROP: f64 = 0.008;
/// No egg's middle is taken to be nearer to the floor.
const LOWEST: f64 = 0.021;
/// Between grasps the jaws are this far out from the shoulder and above it: clear of the basket, and out of view.
const CARRIED: [f64; 2] = [0.1, 0.04];

pub(super) struct Reach {
    /// Where the leg of the way that it is on began, and the seconds since.
    from: Hand,
    seconds: f64,
    /// The ends of the legs that are left, each with its seconds.
    way: VecDeque<(Hand, f64)>,
    is_withdrawing: bool,
    /// The last request that it took up, and the last that it finished.
    begun: u32,
    pub(super) finished: u32,
}

fn carried(arm: &Arm, opening: f64) -> Hand {
    Hand { turn: 0.0, radius: CARRIED[0], height: arm.shoulder[2] + CARRIED[1], opening }
}

impl Reach {
    pub(super) fn resting(arm: &Arm) -> Self {
        Self::new(carried(arm, LOOSE))
    }

    pub(super) fn new(hand: Hand) -> Self {
        Self { from: hand, seconds: 0.0, way: VecDeque::new(), is_withdrawing: false, begun: 0, finished: 0 }
    }

    pub(super) fn hand(&self) -> Hand {
        self.way.front().map_or(self.from, |&(to, seconds)| self.from.towards(to, ease(self.seconds / seconds)))
    }

    pub(super) fn is_idle(&self) -> bool {
        self.way.is_empty()
    }

    pub(super) fn is_about_to_close(&self) -> bool {
        self.way.front().is_some_and(|(to, _)| self.from.opening == WIDE && to.opening == SHUT)
    }

    /// Breaks off, and comes up and back. What it may hold, it first lays on the floor, which is at this height.
    pub(super) fn withdraw(&mut self, arm: &Arm, floor: f64) {
        let (now, rest) = (self.hand(), carried(arm, LOOSE));
        if (now.opening < GRIPPING
            || (now.height - rest.height).abs() + (now.radius - rest.radius).abs() + now.turn.abs() > 0.02
            || !self.is_idle())
            && !self.is_withdrawing
        {
            (self.from, self.seconds, self.is_withdrawing) = (now, 0.0, true);
            self.way = [
                (Hand { height: rest.height, ..now }, 1.2),
                (Hand { opening: now.opening, ..rest }, 0.6 + 0.5 * now.turn.abs()),
            ]
            .into();
            if now.opening < GRIPPING {
                let shut =
                    Hand { turn: ASIDE[0], radius: ASIDE[1], height: floor + LOWEST + LAST_DROP, opening: now.opening };
                let [open, above] = [0.0, HOVER].map(|up| Hand { opening: LOOSE, height: shut.height + up, ..shut });
                self.way.extend([
                    (Hand { opening: now.opening, ..above }, 1.1),
                    (shut, 0.8),
                    (open, 0.6),
                    (above, 0.6),
                ]);
            }
            self.way.push_back((rest, 0.9));
        }
    }

    /// Takes up a request, unless it has already or is busy. `stance` says how the body leans.
    pub(super) fn begin(&mut self, grasp: &Grasp, arm: &Arm, stance: Stance) {
        if grasp.id == self.begun || !self.is_idle() {
            return;
        }
        let above = |hand: Hand| Hand { height: hand.height + HOVER, ..hand };
        let way = match (grasp.action, arm.pockets.get(usize::from(grasp.pocket))) {
            (Grasp::PICK, _) => {
                let pads = stance.sway().inverse()
                    * Point::new(grasp.position.x, grasp.position.y, grasp.position.z.max(LOWEST) - Arm::UNDERCUT);
                let open = arm.hand_at(DVec3::from(<[f64; 3]>::from(pads)) - DVec3::from(arm.offset), WIDE);
                let shut = Hand { opening: SHUT, ..open };
                vec![(above(open), 1.1), (open, 0.8), (shut, 0.7), (above(shut), 0.6), (carried(arm, SHUT), 0.9)]
            }
            (Grasp::STOW, Some(&pocket)) => {
                let shut =
                    arm.hand_at(DVec3::from(pocket) + DVec3::Z * (f64::from(grasp.width) / 2.0 + LAST_DROP), SHUT);
                let open = Hand { opening: LOOSE, ..shut };
                vec![(above(shut), 1.7), (shut, 0.7), (open, 0.6), (above(open), 0.5), (carried(arm, LOOSE), 1.2)]
            }
            _ => vec![(carried(arm, LOOSE), 0.4)],
        };
        (self.way, self.begun) = (way.into(), grasp.id);
    }

    pub(super) fn advance(&mut self, seconds: f64) {
        self.seconds += seconds;
        if let Some((end, _)) = self.way.pop_front_if(|&mut (_, takes)| self.seconds >= takes) {
            (self.from, self.seconds) = (end, 0.0);
        }
        if self.is_idle() {
            (self.finished, self.seconds, self.is_withdrawing) = (self.begun, 0.0, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::Body;

    #[test]
    fn every_way_stays_within_the_servos_limits_and_passes_through_its_egg() {
        let Body { arm, limits, joint_speed, .. } = Body::default();
        let (mut reach, mut id) = (Reach::resting(&arm), 0);
        for (pocket, [x, y]) in
            (0..).zip([[0.26, 0.06], [0.26, -0.06], [0.34, 0.06], [0.34, -0.06], [0.3, 0.0], [0.26, 0.0]])
        {
            let mut nearest = f64::MAX;
            for action in [Grasp::PICK, Grasp::STOW] {
                id += 1;
                let grasp = Grasp {
                    id,
                    action,
                    pocket,
                    position: Point::<()>::new(x, y, 0.022).into(),
                    width: 0.044,
                    ..Grasp::default()
                };
                reach.begin(&grasp, &arm, Stance::from_angles(Point::new(0.0, 0.0, 0.02), 1.0, 0.0, 0.0));
                while reach.finished != id {
                    let before = arm.angles(reach.hand());
                    reach.advance(0.02);
                    let (angles, hand) = (arm.angles(reach.hand()), arm.hand(arm.angles(reach.hand())));
                    assert!(
                        (0..4).all(|at| limits[12 + at].contains(&angles[at])
                            && (angles[at] - before[at]).abs() < 0.02 * joint_speed),
                        "{angles:?}"
                    );
                    let pads = (glam::DVec2::from_angle(hand.turn) * hand.radius).extend(hand.height + 0.02)
                        + DVec3::X * arm.shoulder[0]
                        + DVec3::from(arm.offset);
                    nearest = nearest.min(pads.distance([x, y, 0.022 - Arm::UNDERCUT].into()));
                }
            }
            assert!(nearest < 1e-6);
        }
    }
}
