//! Scoring weights on photos that they were not trained on, through the same detector as the robot's.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use clutch_dataset::{CHICKEN, Composer, Entry, Labelled, Material, Scorecard};
use clutch_network::{Detections, Detector, Engine, EngineError, Graph, LOGIT_SCALE};
use clutch_picture::{Picture, Size, contact_sheet};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::architecture::{CELL, INPUT};
use crate::gradient::share_out;
use crate::interruption::{self, Interrupted};
use crate::net::{self, Weights};
use crate::recipe::Recipe;

/// Everything from this score up is reported while judging, so that each higher threshold can be tried.
pub const LOWEST_THRESHOLD: f32 = 0.4;
/// Held-out photos are as easy as the training photos. Scenes composed from them add the hard cases.
const MOST_COMPOSED: usize = 96;
const LEAST_GAIN: f64 = 0.001;
pub const SHEET_TILE: Size = Size::new(320, 240);
const SHEET_COLUMNS: usize = 6;
const SHEET_TILES: usize = 30;

/// How good some weights are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    /// The mean of F1 and IoU over the classes that the held-out photos have.
    pub score: f64,
    pub classes: Vec<ClassVerdict>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClassVerdict {
    pub name: String,
    pub threshold: f32,
    pub f1: f64,
    pub iou: f64,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "score {:.3}", self.score)?;
        self.classes.iter().try_for_each(|class| write!(f, ", {} F1 {:.3} IoU {:.3}", class.name, class.f1, class.iou))
    }
}

/// Whether the last `patience` of these scores have brought no gain.
pub fn have_levelled(scores: impl IntoIterator<Item = f64>, patience: usize) -> bool {
    let count =
        |(best, since): (f64, usize), score| if score > best + LEAST_GAIN { (score, 0) } else { (best, since + 1) };
    patience > 0 && scores.into_iter().fold((f64::MIN, 0), count).1 >= patience
}

enum Case {
    Photo(Entry),
    Composed(u64),
}

/// The held-out cases.
pub struct Judge {
    cases: Vec<Case>,
    composer: Composer,
    classes: Vec<String>,
}

impl Judge {
    pub fn new(held_out: Material, classes: &[String], recipe: &Recipe) -> Self {
        let photos =
            held_out.photos.iter().map(|(entry, _)| entry).chain(&held_out.backgrounds).cloned().map(Case::Photo);
        let cases = photos.chain((0..held_out.photos.len().min(MOST_COMPOSED) as u64).map(Case::Composed)).collect();
        let composer = Composer::new(held_out, classes, recipe.augmentation.clone(), INPUT[0] * INPUT[1]);
        Self { cases, composer, classes: classes.into() }
    }

    /// The same, on photos as they are.
    pub fn without_scenes(mut self) -> Self {
        self.cases.retain(|case| matches!(case, Case::Photo(_)));
        self
    }

    /// The verdict on the detectors, which are alike and get a thread each, and a sheet of overlays.
    /// It takes the thresholds of an `earlier` verdict, or else chooses them.
    pub fn judge(&self, detectors: Vec<Detector>, earlier: Option<&Verdict>) -> Result<(Verdict, Picture)> {
        let card = Mutex::new(Scorecard::new(&self.classes, self.classes.iter().map(String::as_str)));
        let numbered: Vec<_> = self.cases.iter().enumerate().collect();
        let tiles = share_out(&numbered, detectors.into_iter(), |detector, &(number, case)| -> Result<_> {
            ensure!(!interruption::is_raised(), Interrupted);
            let (source, photo) = match case {
                Case::Photo(entry) => (entry.source.as_str(), entry.load()?),
                Case::Composed(index) => {
                    ("composed", Labelled::from(self.composer.scene(0, *index, Size::new(INPUT[0], INPUT[1]))?))
                }
            };
            let mut found = Detections::default();
            detector.detect(&photo.picture, &mut found)?;
            let reports: Vec<_> = found.instances().iter().map(|one| (one.class, one.bounds, one.score)).collect();
            let marks = found.mask(found.size());
            card.lock().expect("no judge panicked").add(source, &photo, &reports, &marks);
            Ok((number % self.cases.len().div_ceil(SHEET_TILES) == 0).then(|| {
                let mut tile = photo.picture.fitted(SHEET_TILE);
                found.draw_on(&mut tile);
                tile
            }))
        });
        let tiles: Vec<Picture> = tiles.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        Ok((self.verdict(&card.into_inner()?, earlier), contact_sheet(&tiles, SHEET_COLUMNS, SHEET_TILE)))
    }

    fn verdict(&self, card: &Scorecard, earlier: Option<&Verdict>) -> Verdict {
        let (mut classes, mut scores) = (Vec::new(), Vec::new());
        for (class, name) in self.classes.iter().enumerate() {
            let threshold = match earlier {
                Some(verdict) => verdict.classes[class].threshold,
                // A hen that is not there costs a pause, and one that is missed gets stepped on.
                None if name == CHICKEN => LOWEST_THRESHOLD,
                None => best_threshold(|at| card.pooled_f1(class, at)),
            };
            let (f1, figures) = (card.pooled_f1(class, threshold), card.overall(class));
            scores.extend((figures.objects > 0).then_some((f1 + figures.iou) / 2.0));
            classes.push(ClassVerdict { name: name.clone(), threshold, f1, iou: figures.iou });
        }
        Verdict { score: scores.iter().sum::<f64>() / scores.len().max(1) as f64, classes }
    }
}

/// The middle of the thresholds whose F1 is nearly the best: the very best is often a fluke at one edge of them.
fn best_threshold(f1_at: impl Fn(f32) -> f64) -> f32 {
    let tried: Vec<(f32, f64)> =
        (0..28).map(|step| LOWEST_THRESHOLD + 0.02 * step as f32).map(|at| (at, f1_at(at))).collect();
    let best = tried.iter().map(|(_, f1)| *f1).fold(0.0, f64::max);
    let good: Vec<f32> = tried.iter().filter(|(_, f1)| *f1 >= best - 0.004).map(|(at, _)| *at).collect();
    (good[good.len() / 2] * 100.0).round() / 100.0
}

/// The network in floats. Only its output is rounded, to the steps that the detector reads.
pub struct FloatEngine {
    pub graph: Graph,
    pub weights: Weights,
}

impl Engine for FloatEngine {
    fn description(&self) -> String {
        "libtorch".into()
    }

    fn run(&mut self, input: &clutch_network::Tensor, output: &mut clutch_network::Tensor) -> Result<(), EngineError> {
        let images = net::images(&Tensor::from_slice(input.values()), input.size(), self.weights.device());
        let logits = self.weights.forward(&self.graph, &images);
        let steps = (&logits / f64::from(LOGIT_SCALE)).round().clamp(-128, 127).permute([0, 2, 3, 1]);
        let cells = Size::new(input.size().width / CELL, input.size().height / CELL);
        output.reshape(cells, logits.size()[1] as usize).copy_from_slice(&net::to_vec(&steps));
        Ok(())
    }
}
