//! Where the robot goes, why, and at what cost. Costs are in metres of walking.

use glam::DVec2;

use super::egg_map::EggId;

/// Why the robot goes to a goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// To pick up an egg from this many metres away.
    Collect { egg: EggId, reach: f64 },
    /// To look at an egg that was seen only briefly, or that cannot be reached at present.
    Inspect { egg: EggId },
    /// To look at floor that has not been seen.
    Explore { place: DVec2 },
    /// To look whether an obstacle is still there.
    CheckObstacle { place: DVec2 },
    /// To get away from a hen that stays near.
    GiveWay,
    /// To end the mission.
    Home,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub(super) purpose: Purpose,
    /// Where to stand.
    pub(super) position: DVec2,
    /// The point to face from there.
    pub(super) target: DVec2,
}

/// A goal that could be chosen.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) cost: f64,
    pub(super) goal: Goal,
}

/// Of candidates with equal costs, the first is chosen.
pub(super) fn cheapest(candidates: impl IntoIterator<Item = Candidate>) -> Option<Candidate> {
    candidates.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost))
}
