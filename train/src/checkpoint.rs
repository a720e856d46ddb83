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
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::judge::Verdict;
use crate::net::{Layer, Weights, to_vec};
use crate::optimiser::{Optimiser, Role};
use crate::recipe::Recipe;

pub const FORMAT: u32 = 1;
const STATE_KEY: &str = "clutch";
const GROUPS: [&str; 5] = ["weights", "average", "momentum", "sizes", "best"];

/// Where a run stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
}

impl State {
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
        let header = serde_json::to_string(&Header { state: self.state.clone(), roles: roles.clone() })?;
        Ok(safetensors::serialize(
            views.collect::<Result<Vec<_>>>()?,
            Some(HashMap::from([(STATE_KEY.into(), header)])),
        )?)
    }

    /// `accept` is asked about the state before any tensor is read.
    pub fn read(path: &Path, graph: &Graph, device: Device, accept: impl Fn(&State) -> Result<()>) -> Result<Self> {
        let damaged =
            || format!("{} is not a whole checkpoint; restore it, or start again in another folder", path.display());
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}; check its permissions", path.display()))?;
        let (_, metadata) = SafeTensors::read_metadata(&bytes).with_context(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(STATE_KEY)).with_context(damaged)?;
        let header: serde_json::Value = serde_json::from_str(header).with_context(damaged)?;
        let format = &header["format"];
        ensure!(
            *format == FORMAT,
            "{} has checkpoint format {format}, and this Clutch reads {FORMAT}; upgrade Clutch",
            path.display()
        );
        let Header { state, roles } = serde_json::from_value(header).with_context(damaged)?;
        accept(&state)?;

        let file = SafeTensors::deserialize(&bytes).with_context(damaged)?;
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
