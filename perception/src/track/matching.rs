//! Which sighting belongs to which track.
//!
//! Half a degree of sway moves a far egg by more than its neighbour's distance, but it moves them all alike.
//! So the shift that explains the most tracks is found first, and pairs are made with that taken out.

use nalgebra::{Matrix2, Vector2};

use super::MAX_TRACKS;
use super::belief::unlikeliness;

/// No pair is made beyond this square of standard deviations: a true one is that far off once in 8,000 frames.
pub(super) const GATE: f64 = 18.0;
/// So many pairs' offsets are tried as the shift.
const TRIALS: usize = 24;

/// A track and a sighting that could be the same thing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub(super) track: usize,
    pub(super) sighting: usize,
    pub(super) offset: Vector2<f64>,
    /// The covariance of the offset, without what all pairs share.
    pub(super) doubt: Matrix2<f64>,
    /// A track that is not confirmed yields to one that is.
    pub(super) confirmed: bool,
}

#[derive(Debug)]
pub(super) struct Matcher {
    pairs: Vec<(f64, Pair)>,
}

impl Default for Matcher {
    fn default() -> Self {
        Self { pairs: Vec::with_capacity(MAX_TRACKS * MAX_TRACKS) }
    }
}

impl Matcher {
    /// The track of each sighting. `sway` is the standard deviation of the shift, in radians.
    pub(super) fn assign(&mut self, pairs: impl Iterator<Item = Pair>, sway: f64) -> [Option<usize>; MAX_TRACKS] {
        self.pairs.clear();
        self.pairs.extend(pairs.map(|pair| (0.0, pair)));
        let shifts = self.pairs.iter().take(TRIALS).map(|(_, pair)| pair.offset).chain([Vector2::zeros()]);
        let costs = shifts.map(|shift| (self.cost_of(shift) + shift.norm_squared() / (sway * sway), shift));
        let shift = costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vector2::zeros(), |(_, shift)| shift);

        for (cost, pair) in &mut self.pairs {
            *cost = unlikeliness(pair.offset - shift, pair.doubt) + if pair.confirmed { 0.0 } else { GATE };
        }
        let order = |pair: &Pair| (pair.track, pair.sighting);
        self.pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(order(&a.1).cmp(&order(&b.1))));
        let (mut tracks, mut taken) = ([None; MAX_TRACKS], [false; MAX_TRACKS]);
        for &(_, Pair { track, sighting, .. }) in &self.pairs {
            if tracks[sighting].is_none() && !taken[track] {
                (tracks[sighting], taken[track]) = (Some(track), true);
            }
        }
        tracks
    }

    /// How badly a shift explains the tracks, each by its best sighting.
    fn cost_of(&self, shift: Vector2<f64>) -> f64 {
        let mut costs = [GATE; MAX_TRACKS];
        for (_, pair) in &self.pairs {
            costs[pair.track] = costs[pair.track].min(unlikeliness(pair.offset - shift, pair.doubt));
        }
        costs.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_eggs_that_sways_by_nearly_their_spacing_keeps_its_order() {
        let pairs = (0..3).flat_map(|track| {
            (0..3).map(move |sighting| {
                let offset = Vector2::new(0.0, 0.01 * (sighting as f64 - track as f64) + 0.008);
                Pair { track, sighting, offset, doubt: Matrix2::identity() * 4e-6, confirmed: true }
            })
        });
        assert_eq!(Matcher::default().assign(pairs, 0.009)[..4], [Some(0), Some(1), Some(2), None]);
    }
}
