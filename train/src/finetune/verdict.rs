//! What the scores of two models allow to be said: which is better, on what evidence, and how surely.

use std::fmt;

use clutch_dataset::{CHICKEN, ClassMetrics, Evaluator, FLOOR, format_ratio};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

/// How far a score may fall by chance on the user's photos.
const TOLERANCE: f64 = 0.02;
/// How far a score may fall by chance on drawn scenes.
const DRAWN_TOLERANCE: f64 = 0.06;
/// The groups of photos are drawn again this many times, for the bootstrap's interval.
const RESAMPLES: usize = 400;
/// The share of the resamples that lies outside the interval, at each of its ends.
const TAIL: f64 = 0.05;
/// The bootstrap of fewer groups gives an interval that is far too narrow.
const MIN_GROUPS_FOR_INTERVAL: usize = 5;

/// What a score was measured on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// Real photos with the user's labels, which were not trained on. Only these can show that a model is better.
    HeldBack,
    /// Real photos without eggs, which were not trained on. They show false eggs, but not whether eggs are found.
    Empty,
    /// The photos that were trained on, because there were too few to hold any back.
    TrainedOn,
    /// Real photos, with labels that a model made.
    ModelLabelled,
    /// Eggs that were pasted into the user's frames, just as in training.
    Pasted,
    /// Drawn scenes of other coops, which show what the new model has forgotten.
    Drawn,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HeldBack => "real photos that were held back",
            Self::Empty => "real photos without eggs",
            Self::TrainedOn => "photos that were trained on",
            Self::ModelLabelled => "model-labelled photos",
            Self::Pasted => "photos with pasted eggs",
            Self::Drawn => "drawn scenes",
        })
    }
}

/// The figure by which a row is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyMetric {
    F1,
    /// Hens overlap each other, so what counts for them is whether they are seen, and not how many are detected.
    ShareSeen,
    Iou,
    ObstacleRecall,
    FalsePerPhoto,
}

impl KeyMetric {
    /// Each gets a row.
    pub fn all_for(class: &str, evidence: Evidence) -> &'static [Self] {
        match class {
            // Only the path that the robot walked is labelled, and no obstacle.
            FLOOR if evidence == Evidence::Empty => &[Self::Iou],
            _ if evidence == Evidence::Empty => &[Self::FalsePerPhoto],
            CHICKEN => &[Self::ShareSeen],
            FLOOR => &[Self::Iou, Self::ObstacleRecall],
            _ => &[Self::F1],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F1 => "F1",
            Self::ShareSeen => "share seen",
            Self::Iou => "IoU",
            Self::ObstacleRecall => "obstacle recall",
            Self::FalsePerPhoto => "false per photo",
        }
    }

    pub fn of(self, metrics: &ClassMetrics) -> Option<f64> {
        match self {
            Self::F1 => metrics.f1,
            Self::ShareSeen => metrics.large_recall,
            Self::Iou => metrics.iou,
            Self::ObstacleRecall => metrics.recall,
            Self::FalsePerPhoto => metrics.false_per_empty_photo,
        }
    }

    fn change(self, old: &ClassMetrics, new: &ClassMetrics) -> Option<f64> {
        Some(self.of(new)? - self.of(old)?)
    }
}

/// The results of both models on one test set. Each group of near-duplicates is a source of its own.
pub struct PairedResults {
    pub groups: Vec<String>,
    pub old: Evaluator,
    pub new: Evaluator,
}

impl PairedResults {
    /// The old and the new metrics over some of the groups.
    fn metrics(&self, class: usize, name: &str, groups: &[&str]) -> [ClassMetrics; 2] {
        [&self.old, &self.new].map(|evaluator| class_metrics(&evaluator.merged(groups.iter().copied()), class, name))
    }

    /// The range that holds 90% of the changes, when the groups are drawn again with replacement.
    fn interval(&self, class: usize, name: &str, metric: KeyMetric) -> Option<[f64; 2]> {
        if self.groups.len() < MIN_GROUPS_FOR_INTERVAL {
            return None;
        }
        let rng = &mut Pcg64Mcg::seed_from_u64(0);
        let mut changes = Vec::new();
        for _ in 0..RESAMPLES {
            let groups: Vec<&str> =
                self.groups.iter().filter_map(|_| Some(self.groups.choose(rng)?.as_str())).collect();
            let [old, new] = self.metrics(class, name, &groups);
            changes.extend(metric.change(&old, &new));
        }
        changes.sort_by(f64::total_cmp);
        let tail = (changes.len() as f64 * TAIL) as usize;
        Some([*changes.get(tail)?, changes[changes.len() - 1 - tail]])
    }
}

/// The metrics of a class of objects, or those of the floor, whose `recall` is that of obstacles.
pub fn class_metrics(evaluator: &Evaluator, class: usize, name: &str) -> ClassMetrics {
    if name != FLOOR {
        return evaluator.overall(class);
    }
    let floor = evaluator.floor();
    ClassMetrics {
        photos: floor.photos,
        objects: floor.photos,
        iou: floor.iou,
        recall: floor.obstacle_recall,
        ..ClassMetrics::default()
    }
}

/// The results of both models for one class on one test set.
pub struct Row {
    pub set: String,
    pub class: String,
    pub evidence: Evidence,
    pub metric: KeyMetric,
    pub old: ClassMetrics,
    pub new: ClassMetrics,
    /// The 90% interval of the key metric's change. `None` if the photos are too few.
    pub interval: Option<[f64; 2]>,
}

impl Row {
    /// `class` is the index of the class `name`.
    pub fn new(
        set: &str,
        evidence: Evidence,
        class: usize,
        name: &str,
        metric: KeyMetric,
        results: &PairedResults,
    ) -> Self {
        let [old, new] = results.metrics(class, name, &results.groups.iter().map(String::as_str).collect::<Vec<_>>());
        let interval = results.interval(class, name, metric);
        Self { set: set.into(), class: name.into(), evidence, metric, old, new, interval }
    }

    pub fn is_regression(&self) -> bool {
        let tolerance = match (self.evidence, self.metric) {
            (Evidence::Drawn, _) => DRAWN_TOLERANCE,
            (_, KeyMetric::ShareSeen) => 0.0,
            _ => TOLERANCE,
        };
        let Some(change) = self.metric.change(&self.old, &self.new) else { return false };
        if self.metric == KeyMetric::FalsePerPhoto { change > tolerance } else { change < -tolerance }
    }

    fn is_sure_gain(&self) -> bool {
        self.evidence == Evidence::HeldBack && self.interval.is_some_and(|[lowest, _]| lowest > 0.0)
    }

    pub fn to_json(&self) -> serde_json::Value {
        let Self { set, class, evidence, metric, old, new, interval } = self;
        serde_json::json!({
            "set": set, "class": class, "metric": metric.name(), "measured_on": evidence.to_string(), "photos": old.photos,
            "before": metric.of(old), "after": metric.of(new), "interval": interval, "worse": self.is_regression(),
        })
    }

    /// How sure the change is, in words.
    pub fn certainty(&self) -> String {
        match self.interval {
            Some([lowest, highest]) => format!("90% interval of the change: {lowest:+.3} to {highest:+.3}"),
            None => "too few or too alike to say how sure that is".into(),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { set, class, evidence, metric, .. } = self;
        let old = format_ratio(metric.of(&self.old), 3);
        let new = format_ratio(metric.of(&self.new), 3);
        write!(f, "{set}: {class} {} from {old} to {new}, ", metric.name())?;
        write!(f, "on {} {evidence} ({})", self.old.photos, self.certainty())
    }
}

/// The new model, compared with the old.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Worse,
    /// No score is worse, but none shows a gain on real photos that is more than chance.
    Unproven,
    Better,
}

impl Verdict {
    pub fn of(rows: &[Row]) -> Self {
        if rows.iter().any(Row::is_regression) {
            Self::Worse
        } else if rows.iter().any(Row::is_sure_gain) {
            Self::Better
        } else {
            Self::Unproven
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Worse => "It is worse than the old model",
            Self::Unproven => {
                "No score is worse than the old model's, but it is not shown to be better: \
                 that takes a clear gain on labelled real photos"
            }
            Self::Better => "It is better than the old model, on real photos that were held back",
        })
    }
}

#[cfg(test)]
mod tests {
    use clutch_dataset::EGG;

    use super::*;

    fn row(class: &str, evidence: Evidence, [old, new]: [Option<f64>; 2], interval: Option<[f64; 2]>) -> Row {
        let metrics = |value| ClassMetrics {
            photos: 8,
            f1: value,
            large_recall: value,
            false_per_empty_photo: value,
            ..ClassMetrics::default()
        };
        let metric = KeyMetric::all_for(class, evidence)[0];
        Row { set: "set".into(), class: class.into(), evidence, metric, old: metrics(old), new: metrics(new), interval }
    }

    #[test]
    fn only_a_sure_gain_on_real_held_back_photos_is_called_better() {
        let verdict = |evidence, interval| Verdict::of(&[row(EGG, evidence, [Some(0.7), Some(0.9)], interval)]);
        assert_eq!(verdict(Evidence::HeldBack, Some([0.1, 0.3])), Verdict::Better);
        assert_eq!(verdict(Evidence::HeldBack, Some([-0.01, 0.4])), Verdict::Unproven);
        assert_eq!(verdict(Evidence::HeldBack, None), Verdict::Unproven);
        for evidence in [Evidence::Pasted, Evidence::Drawn, Evidence::TrainedOn, Evidence::ModelLabelled] {
            assert_eq!(verdict(evidence, Some([0.1, 0.3])), Verdict::Unproven, "{evidence}");
        }
        assert_eq!(verdict(Evidence::Empty, Some([0.1, 0.3])), Verdict::Worse, "more false eggs");
    }

    #[test]
    fn hens_that_are_all_too_small_to_judge_get_no_figure() {
        let row = row(CHICKEN, Evidence::HeldBack, [None; 2], None);
        let expected = "set: chicken share seen from n/a to n/a, on 8 real photos that were held back";
        assert!(row.to_string().starts_with(expected), "{row}");
        assert!(!row.is_regression());
    }
}
