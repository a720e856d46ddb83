//! All that a run needs to go on, in one safetensors file.
//!
//! The best weights are in the same file as the best score, so the two can never disagree. There is no
//! generator to save: the seed, the step and the mined mistakes decide every scene.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::Mistake;
use clutch_network::Graph;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::data::Sources;
use crate::judge::Verdict;
use crate::net::{Layer, Weights, to_vec};
use crate::optimiser::{Optimiser, Role};
use crate::recipe::Recipe;

const FORMAT: u32 = 1;
const STATE_KEY: &str = "clutch";
const GROUPS: [&str; 5] = ["weights", "average", "momentum", "sizes", "best"];

/// Where a run stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    pub recipe: Recipe,
    /// A digest of the photos' names and the classes.
    pub data: String,
    /// Where the first weights came from.
    pub start: String,
    /// Steps taken, and the time that they took.
    pub step: u64,
    pub seconds: f64,
    /// The mean loss since the entry before, with its step.
    pub losses: Vec<(u64, f64)>,
    pub verdicts: Vec<(u64, Verdict)>,
    /// What scenes dwell on.
    pub mistakes: Vec<Mistake>,
    /// The chunks that ranks other than the first have taken, so that a job of another size repeats no scene.
    #[serde(default)]
    pub others_chunks: u64,
    /// For whoever watches the run: its photos, its classes, and whether this is its last checkpoint.
    #[serde(default)]
    pub sources: Option<Sources>,
    #[serde(default)]
    pub classes: Vec<String>,
    #[serde(default)]
    pub is_last: bool,
}

impl State {
    pub fn new(recipe: Recipe, data: String, start: String) -> Self {
        Self { format: FORMAT, recipe, data, start, ..Self::default() }
    }

    /// That of a checkpoint's bytes, which `name` stands for in errors.
    pub fn of(bytes: &[u8], name: &str) -> Result<Self> {
        Header::of(bytes, name).map(|header| header.state)
    }

    /// How much of the run is done, from 0 to 1.
    pub fn done(&self) -> f64 {
        self.recipe.progress(self.step, self.seconds)
    }

    /// The step of the latest verdict, or 0.
    pub fn last_judged(&self) -> u64 {
        self.verdicts.last().map_or(0, |(step, _)| *step)
    }

    /// The latest of the highest scores, with its step.
    pub fn best(&self) -> Option<&(u64, Verdict)> {
        self.verdicts.iter().max_by(|a, b| a.1.score.total_cmp(&b.1.score))
    }
}

pub struct Checkpoint {
    pub state: State,
    pub optimiser: Optimiser,
    /// The averaged weights as they were at [`State::best`].
    pub best: Weights,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    state: State,
    roles: Vec<Role>,
}

fn damaged(name: &str) -> String {
    format!("{name} is not a whole checkpoint; restore it, or start again in another folder")
}

/// The JSON that a safetensors file of ours carries, if it has the `expected` format.
pub fn header_of<T: DeserializeOwned>(bytes: &[u8], name: &str, expected: u32) -> Result<T> {
    let damaged = || damaged(name);
    let (_, metadata) = SafeTensors::read_metadata(bytes).with_context(damaged)?;
    let header = metadata.metadata().as_ref().and_then(|entries| entries.get(STATE_KEY)).with_context(damaged)?;
    let header: serde_json::Value = serde_json::from_str(header).with_context(damaged)?;
    let format = &header["format"];
    ensure!(
        *format == expected,
        "{name} has checkpoint format {format}, and this Clutch reads {expected}; upgrade Clutch"
    );
    serde_json::from_value(header).with_context(damaged)
}

pub fn file_of(
    header: &impl Serialize,
    tensors: Vec<(impl AsRef<str> + Ord + std::fmt::Display, TensorView)>,
) -> Result<Vec<u8>> {
    Ok(safetensors::serialize(tensors, Some(HashMap::from([(STATE_KEY.into(), serde_json::to_string(header)?)])))?)
}

impl Header {
    fn of(bytes: &[u8], name: &str) -> Result<Self> {
        header_of(bytes, name, FORMAT)
    }
}

fn names(graph: &Graph, group: &str) -> impl Iterator<Item = [String; 2]> {
    graph.convs().map(move |(node, _)| ["weight", "bias"].map(|part| format!("{group}/{}.{part}", node.name)))
}

impl Checkpoint {
    pub fn to_bytes(&self, graph: &Graph) -> Result<Vec<u8>> {
        let Optimiser { roles, weights, average, momentum, sizes } = &self.optimiser;
        let mut tensors = Vec::new();
        for (group, all) in GROUPS.into_iter().zip([weights, average, momentum, sizes, &self.best]) {
            for (name, tensor) in names(graph, group).flatten().zip(all.tensors()) {
                let bytes: Vec<u8> = to_vec::<f32>(tensor).into_iter().flat_map(f32::to_le_bytes).collect();
                tensors.push((name, tensor.size().into_iter().map(|side| side as usize).collect::<Vec<_>>(), bytes));
            }
        }
        let views =
            tensors.iter().map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?)));
        file_of(&Header { state: self.state.clone(), roles: roles.clone() }, views.collect::<Result<Vec<_>>>()?)
    }

    /// Another handle to the same tensors.
    pub fn shared(&self) -> Self {
        Self {
            state: self.state.clone(),
            optimiser: self.optimiser.map(Tensor::shallow_clone),
            best: self.best.map(Tensor::shallow_clone),
        }
    }

    /// Notes a verdict on the averaged weights of a step, and keeps them if they are the best so far.
    pub fn note(&mut self, step: u64, verdict: Verdict, weights: &Weights) -> bool {
        let is_best = self.state.best().is_none_or(|(_, best)| verdict.score >= best.score);
        self.state.verdicts.push((step, verdict));
        if is_best {
            self.best = weights.map(Tensor::copy);
        }
        is_best
    }

    /// `accept` is asked about the state before any tensor is read.
    pub fn read(path: &Path, graph: &Graph, device: Device, accept: impl Fn(&State) -> Result<()>) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}; check its permissions"))?;
        accept(&State::of(&bytes, &name)?)?;
        Self::from_bytes(&bytes, &name, graph, device)
    }

    pub fn from_bytes(bytes: &[u8], name: &str, graph: &Graph, device: Device) -> Result<Self> {
        let (Header { state, roles }, damaged) = (Header::of(bytes, name)?, || damaged(name));
        let file = SafeTensors::deserialize(bytes).with_context(damaged)?;
        let tensor = |name: String| -> Result<Tensor> {
            let view = file.tensor(&name)?;
            ensure!(view.dtype() == Dtype::F32, "{name} does not hold floats");
            let shape: Vec<i64> = view.shape().iter().map(|&side| side as i64).collect();
            Ok(Tensor::f_from_data_size(view.data(), &shape, Kind::Float)?.to(device))
        };
        let [weights, average, momentum, sizes, best] = GROUPS.map(|group| {
            let layers =
                names(graph, group).map(|[weights, bias]| Ok(Layer { weights: tensor(weights)?, bias: tensor(bias)? }));
            layers.collect::<Result<_>>().map(Weights).with_context(damaged)
        });
        let optimiser = Optimiser { roles, weights: weights?, average: average?, momentum: momentum?, sizes: sizes? };
        Ok(Self { state, optimiser, best: best? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fixture holds one small layer of the architecture.
    fn graph() -> Graph {
        let mut graph = crate::architecture::graph(1);
        graph.nodes.retain(|node| node.name == crate::architecture::HEAD);
        graph
    }

    #[test]
    fn the_first_format_opens_whole() {
        let path = Path::new("../tests/fixtures/checkpoint-v1.safetensors");
        let Checkpoint { state, optimiser, best } = Checkpoint::read(path, &graph(), Device::Cpu, |_| Ok(())).unwrap();
        let groups = [&optimiser.weights, &optimiser.average, &optimiser.momentum, &optimiser.sizes, &best];
        for (value, group) in (1u8..).zip(groups) {
            assert_eq!(group.tensors().flat_map(to_vec::<f32>).collect::<Vec<_>>(), [f32::from(value); 2 * 32 * 9 + 2]);
        }
        assert_eq!((state.step, state.seconds, state.best().unwrap().0), (30, 12.5, 30));
        assert_eq!((optimiser.roles, state.mistakes[0].background), (vec![Role::New], 3));
    }
}
