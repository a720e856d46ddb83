//! From weights to a verdict, and to a model file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::Result;
use clutch_dataset::{CHICKEN, Composer, EGG};
use clutch_network::{Class, Detector, Graph, Instructions, Metadata, Model, Normalisation, Threaded};
use clutch_picture::Picture;

use crate::checkpoint::State;
use crate::judge::{FloatEngine, Judge, LOWEST_THRESHOLD, Verdict};
use crate::loader::Chunk;
use crate::net::Weights;
use crate::recipe::Recipe;
use crate::{architecture, log, quantise};

/// The scenes on which the scales of the 8-bit network are chosen.
const CALIBRATION_SCENES: usize = 36;
const TOLERABLE_COST: f64 = 0.01;
/// An egg is one smooth hill. Other things have necks and tails, which make lesser hills of their own.
const EGG_DIP: f32 = 0.12;
const OTHER_DIP: f32 = 0.3;
/// Stepping on a hen is taken to cost about three times as much as going round a shadow.
const HEN_LEAN: f32 = 1.0;

pub struct Examiner {
    pub graph: Graph,
    pub classes: Vec<String>,
    judge: Judge,
    threads: usize,
    /// For exporting: the training photos in words, and some scenes.
    description: String,
    samples: Vec<Chunk>,
}

impl Examiner {
    pub fn new(classes: Vec<String>, judge: Judge, threads: usize) -> Result<Self> {
        let examiner = Self {
            graph: architecture::graph(classes.len()),
            classes,
            judge,
            threads,
            description: String::new(),
            samples: Vec::new(),
        };
        // The architecture has limits, on the number of classes above all: better to meet them now.
        examiner.model(examiner.graph.clone(), None).map(|_| examiner)
    }

    /// The scenes are composed before any mining, so that they do not depend on where a run was interrupted.
    pub fn prepare_to_export(&mut self, description: String, composer: &Composer, recipe: &Recipe) -> Result<()> {
        let chunks = 0..CALIBRATION_SCENES.div_ceil(recipe.chunk) as u64;
        self.samples = chunks.map(|index| Chunk::compose(composer, recipe, index)).collect::<Result<_>>()?;
        self.description = description;
        Ok(())
    }

    /// One for each thread.
    pub fn float_detectors(&self, weights: &Weights) -> Result<Vec<Detector>> {
        let model = self.model(self.graph.clone(), None)?;
        let engine = || FloatEngine { graph: self.graph.clone(), weights: weights.map(tch::Tensor::detach) };
        Ok((0..self.threads).map(|_| Detector::new(&model, Box::new(engine()))).collect())
    }

    /// The verdict on the held-out photos, and a sheet of overlays.
    pub fn judge(&self, weights: &Weights) -> Result<(Verdict, Picture)> {
        self.judge.judge(self.float_detectors(weights)?, None)
    }

    /// The 8-bit model of weights that got this verdict at this step of a run.
    pub fn export(&self, weights: &Weights, state: &State, (step, verdict): &(u64, Verdict)) -> Result<Model> {
        let facts = [
            ("trainer", format!("clutch-train {}", env!("CARGO_PKG_VERSION"))),
            ("start", state.start.clone()),
            ("data", format!("{} (digest {})", self.description, state.data)),
            ("recipe", serde_json::to_string(&state.recipe)?),
            ("step", step.to_string()),
            ("held_out", verdict.to_string()),
        ];
        let provenance = facts.map(|(key, value)| (key.into(), value)).into();
        self.model(quantise::quantise(&self.graph, weights, &self.samples), Some((verdict, provenance)))
    }

    /// Says what quantising has cost a model that had this verdict in floats.
    pub fn measure(&self, exported: &Model, (step, in_floats): &(u64, Verdict)) -> Result<()> {
        let model = self.model(exported.graph().clone(), None)?;
        let detector =
            |_| Ok(Detector::new(&model, Box::new(Threaded::new(&model, Instructions::best(), NonZeroUsize::MIN)?)));
        let (in_integers, _) =
            self.judge.judge((0..self.threads).map(detector).collect::<Result<_>>()?, Some(in_floats))?;
        log::say(format!("step {step} in floats: {in_floats}\nstep {step} in INT8:   {in_integers}"));
        let mut pairs = in_floats.classes.iter().zip(&in_integers.classes);
        if pairs.any(|(before, after)| before.name == EGG && before.f1 - after.f1 > TOLERABLE_COST) {
            log::say(format!(
                "warning: quantising cost more than {TOLERABLE_COST} of egg F1; train for longer, or hold out more"
            ));
        }
        Ok(())
    }

    /// `graph` with a verdict's thresholds and a provenance; without them, a model to judge with.
    fn model(&self, graph: Graph, judged: Option<(&Verdict, BTreeMap<String, String>)>) -> Result<Model> {
        let (verdict, provenance) = judged.unzip();
        let class = |(place, name): (usize, &String)| Class {
            name: name.clone(),
            threshold: verdict.map_or(LOWEST_THRESHOLD, |verdict| verdict.classes[place].threshold),
            dip: if name == EGG { EGG_DIP } else { OTHER_DIP },
            lean: if name == CHICKEN { HEN_LEAN } else { 0.0 },
        };
        let (classes, provenance) =
            (self.classes.iter().enumerate().map(class).collect(), provenance.unwrap_or_default());
        Ok(Model::new(
            graph,
            Metadata { classes, input: architecture::INPUT, normalisation: Normalisation::Levels, provenance },
        )?)
    }
}
