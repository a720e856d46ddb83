//! Who takes over from whom, and how a recipe changes as it is handed on.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use crate::recipe::Recipe;

/// The first members' numbers are up to this many times the recipe's, or that much smaller.
const FIRST_SPREAD: f64 = 2.5;
/// An heir's are so many times its parent's.
const LATER_SPREAD: f64 = 1.5;
/// One member in so many is weak, and as many are strong.
const ONE_IN: usize = 4;

/// What one member does in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The member whose weights it begins with; mostly itself.
    pub parent: usize,
    pub recipe: Recipe,
    /// `None` until the turn is over.
    pub score: Option<f64>,
}

/// A round depends only on the seed and the scores before it, so every rank plans the same, also after a resume.
fn dice(seed: u64, round: usize) -> Pcg64 {
    Pcg64::seed_from_u64(seed ^ (round as u64) << 32)
}

/// Member 0 keeps the recipe as it is. Each has scenes of its own.
pub fn first_round(recipe: &Recipe, size: usize) -> Vec<Turn> {
    let dice = &mut dice(recipe.seed, 0);
    let turn = |member: usize| {
        let recipe = if member == 0 { recipe.clone() } else { mutated(recipe, FIRST_SPREAD, dice) };
        Turn { parent: member, recipe: Recipe { seed: recipe.seed ^ (member as u64) << 40, ..recipe }, score: None }
    };
    (0..size).map(turn).collect()
}

/// Round number `round`, after `last`. The strongest member is never replaced.
pub fn next_round(last: &[Turn], round: usize) -> Vec<Turn> {
    let (dice, few) = (&mut dice(last[0].recipe.seed, round), (last.len() / ONE_IN).max(1));
    let mut ranking: Vec<usize> = (0..last.len()).collect();
    ranking.sort_by(|&a, &b| last[b].score.unwrap_or(0.0).total_cmp(&last[a].score.unwrap_or(0.0)));
    let turn = |(member, own): (usize, &Turn)| match ranking[..few]
        .choose(dice)
        .filter(|_| ranking[last.len() - few..].contains(&member))
    {
        Some(&parent) => Turn {
            parent,
            recipe: Recipe { seed: own.recipe.seed, ..mutated(&last[parent].recipe, LATER_SPREAD, dice) },
            score: None,
        },
        None => Turn { parent: member, recipe: own.recipe.clone(), score: None },
    };
    last.iter().enumerate().map(turn).collect()
}

/// What is switched off stays off.
fn mutated(recipe: &Recipe, spread: f64, dice: &mut Pcg64) -> Recipe {
    let (mut new, mut factor) = (recipe.clone(), || spread.powf(dice.random_range(-1.0..1.0)));
    new.rate = (new.rate * factor()).min(1.0);
    let (loss, odds) = (&mut new.loss, &mut new.augmentation);
    for weight in [&mut loss.cross_entropy, &mut loss.focal, &mut loss.dice, &mut loss.jaccard, &mut loss.core] {
        *weight *= factor();
    }
    let all = [
        &mut odds.photo,
        &mut odds.eggs,
        &mut odds.drawn,
        &mut odds.paste,
        &mut odds.decoys,
        &mut odds.mistakes,
        &mut odds.litter,
    ];
    for chance in all.into_iter().chain([&mut odds.bad_light, &mut odds.bad_camera]) {
        // Its odds are scaled, so that it stays a probability.
        let weighted = *chance * factor() as f32;
        *chance = weighted / (weighted + (1.0 - *chance));
    }
    new
}

#[test]
fn only_the_weak_take_over_and_only_from_the_strong_and_each_recipe_stays_usable() {
    for seed in 0..40 {
        let (size, scores) = (2 + seed as usize % 11, &mut dice(seed, 99));
        let mut turns = first_round(&Recipe { seed, ..Recipe::default() }, size);
        for round in 1..30 {
            turns.iter_mut().for_each(|turn| turn.score = Some(scores.random()));
            let (next, few) = (next_round(&turns, round), (size / 4).max(1));
            let place = |member: usize| turns.iter().filter(|other| other.score > turns[member].score).count();
            for (member, Turn { parent, recipe, .. }) in next.iter().enumerate() {
                let old = &turns[*parent].recipe;
                let has_changed = recipe.loss != old.loss && recipe.augmentation != old.augmentation;
                assert_eq!([*parent != member, has_changed], [place(member) >= size - few; 2]);
                assert!(
                    (*parent == member || place(*parent) < few) && recipe.check().is_ok() && recipe.loss.jaccard == 0.0
                );
            }
            turns = next;
        }
    }
}
