//! How missions went, for people and for programs.

use anyhow::Result;
use clutch_sim::{Outcome, Tally};
use serde_json::{Value, json};

use crate::output::{self, rounded};

/// The eggs, those collected and those broken; the contacts with hens, the falls, and the seconds.
fn totals(outcomes: &[Outcome]) -> ([usize; 5], f64) {
    let counts =
        |one: &Outcome| [one.eggs, one.collected, one.broken.len(), one.hen_contacts as usize, one.falls as usize];
    (
        std::array::from_fn(|at| outcomes.iter().map(|one| counts(one)[at]).sum()),
        outcomes.iter().map(|one| one.seconds).sum(),
    )
}

pub fn in_words(outcomes: &[Outcome]) -> String {
    let ([eggs, collected, broken, contacts, falls], seconds) = totals(outcomes);
    format!(
        "{collected} of {eggs} eggs collected, {broken} broken, {contacts} contacts with hens, {falls} falls, in {seconds:.0} s"
    )
}

pub fn print(outcomes: &[Outcome], mut line: Value, json: bool, name: &str) -> Result<()> {
    if !json {
        return output::line(format_args!("{name}: {}", in_words(outcomes)));
    }
    let (counts, seconds) = totals(outcomes);
    ["eggs", "collected", "broken", "hen_contacts", "falls"]
        .into_iter()
        .zip(counts)
        .for_each(|(key, count)| line[key] = json!(count));
    line["contacts"] = outcomes.iter().flat_map(|one| one.contacts.clone()).collect();
    (line["seconds"], line["breaks"]) =
        (json!(rounded(seconds, 2)), outcomes.iter().flat_map(|one| one.broken.clone()).collect());
    line["network"] = network(outcomes.iter().map(|one| one.network).collect());
    output::line(line)
}

/// How the real network did; null where it was modelled.
fn network(tallies: Vec<Tally>) -> Value {
    let sum = |count: &dyn Fn(&Tally) -> u32| f64::from(tallies.iter().map(count).sum::<u32>());
    let shares = |kind: fn(&Tally) -> [[u32; 2]; 4]| {
        [0, 1, 2, 3].map(|at| rounded(sum(&|one| kind(one)[at][0]) / sum(&|one| kind(one)[at][1]), 3))
    };
    let (frames, found) = (sum(&|one| one.frames), sum(&|one| one.eggs.iter().map(|range| range[0]).sum()));
    let pixels = (tallies.iter().map(|one| one.squared_pixels).sum::<f64>() / found / 2.0).sqrt();
    json!((frames > 0.0).then(|| json!({
        "frames": frames, "eggs_found": shares(|one| one.eggs), "hens_found": shares(|one| one.hens),
        "false_eggs_a_frame": rounded(sum(&|one| one.false_eggs) / frames, 4), "error_px": rounded(pixels, 2),
    })))
}
