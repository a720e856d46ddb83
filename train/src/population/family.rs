//! All members with their history, in one safetensors file, so that it is replaced whole.

use std::sync::Arc;

use anyhow::{Context, Result};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::genes::{self, Turn};
use crate::checkpoint::{file_of, header_of};
use crate::recipe::Recipe;

const FORMAT: u32 = 1;
const CHAMPION: &str = "champion";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Family {
    format: u32,
    /// As the user gave it.
    pub recipe: Recipe,
    /// Each member's turn, in each round so far. Only the last round may be unfinished.
    pub rounds: Vec<Vec<Turn>>,
    /// Each member's checkpoint, as bytes: only the one whose turn it is need be on the device.
    #[serde(skip)]
    pub members: Vec<Arc<[u8]>>,
    /// That of the best turn ever. It is kept apart, since its member may get worse and be replaced.
    #[serde(skip)]
    pub champion: Arc<[u8]>,
}

impl Family {
    pub fn new(recipe: &Recipe, size: usize, ancestor: Arc<[u8]>) -> Self {
        let rounds = vec![genes::first_round(recipe, size)];
        Self {
            format: FORMAT,
            recipe: recipe.clone(),
            rounds,
            members: vec![ancestor.clone(); size],
            champion: ancestor,
        }
    }

    /// The round in hand.
    pub fn turns(&self) -> &[Turn] {
        self.rounds.last().map_or(&[], Vec::as_slice)
    }

    /// The round, the member and the score of the best turn; the earliest, of equals.
    pub fn best(&self) -> Option<(usize, usize, f64)> {
        let turns = self
            .rounds
            .iter()
            .enumerate()
            .flat_map(|(round, turns)| turns.iter().enumerate().map(move |(member, turn)| (round, member, turn)));
        turns
            .filter_map(|(round, member, turn)| Some((round, member, turn.score?)))
            .rev()
            .max_by(|a, b| a.2.total_cmp(&b.2))
    }

    /// The best score of each finished round.
    pub fn peaks(&self) -> impl Iterator<Item = f64> {
        self.rounds.iter().filter_map(|turns| turns.iter().try_fold(0.0, |peak: f64, turn| Some(peak.max(turn.score?))))
    }

    /// Ends a member's turn. True if it is the new champion.
    pub fn score(&mut self, member: usize, score: f64) -> bool {
        let is_best = self.best().is_none_or(|(_, _, best)| score > best);
        self.rounds.last_mut().into_iter().for_each(|turns| turns[member].score = Some(score));
        if is_best {
            self.champion = self.members[member].clone();
        }
        is_best
    }

    pub fn begin_round(&mut self) {
        let turns = genes::next_round(self.turns(), self.rounds.len());
        self.members = turns.iter().map(|turn| self.members[turn.parent].clone()).collect();
        self.rounds.push(turns);
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let all = self
            .members
            .iter()
            .enumerate()
            .map(|(member, bytes)| (member.to_string(), bytes))
            .chain([(CHAMPION.into(), &self.champion)]);
        let views = all.map(|(name, bytes)| Ok((name, TensorView::new(Dtype::U8, vec![bytes.len()], bytes)?)));
        file_of(self, views.collect::<Result<_>>()?)
    }

    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        let (family, file): (Self, _) = (header_of(bytes, name, FORMAT)?, SafeTensors::deserialize(bytes)?);
        let part = |part: &str| {
            let view = file
                .tensor(part)
                .with_context(|| format!("{name} lacks a member; restore it, or start again in another folder"));
            view.map(|view| view.data().into())
        };
        let members = (0..family.turns().len()).map(|member| part(&member.to_string())).collect::<Result<_>>()?;
        Ok(Self { members, champion: part(CHAMPION)?, ..family })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Member 1 wins the first round, and is replaced after the second.
    fn family() -> Family {
        let mut family = Family::new(&Recipe::default(), 2, [0].into());
        for (round, scores) in (1..).zip([[0.5, 0.9], [0.7, 0.6]]) {
            for (member, score) in scores.into_iter().enumerate() {
                family.members[member] = [round, member as u8].into();
                family.score(member, score);
            }
            family.begin_round();
        }
        family
    }

    #[test]
    fn the_best_member_outlives_its_replacement_and_the_first_format_opens_whole() {
        let stored = include_bytes!("../../../tests/fixtures/population-v1.safetensors");
        for family in [&family().to_bytes().unwrap()[..], stored].map(|bytes| Family::from_bytes(bytes, "it").unwrap())
        {
            assert_eq!((&*family.champion, family.best()), (&[1, 1][..], Some((0, 1, 0.9))));
            assert!(family.members.iter().all(|bytes| **bytes == [2, 0]) && family.peaks().eq([0.9, 0.7]));
            assert_eq!((family.rounds[1][0].parent, family.turns()[1].parent, family.recipe.rate), (1, 0, 0.006));
        }
    }
}
