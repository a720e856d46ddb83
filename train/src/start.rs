//! The weights that a run starts from.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clutch_network::{Graph, Model, Op};
use sha2::{Digest, Sha256};
use tch::{Kind, Tensor};

use crate::architecture::{HEAD, is_fixed};
use crate::net::{Layer, Weights};
use crate::optimiser::Role;
use crate::quantise::snapped;

/// What ImageNet networks expect to have been taken from, and divided into, red, green and blue.
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
/// Nearly all cells are background, and a new head starts out believing so.
const HEAD_BIAS: f64 = -3.0;

/// Trained layers by name, and where they came from.
pub struct Start {
    layers: HashMap<String, Layer>,
    pub description: String,
}

impl Start {
    /// `path` is a Clutch model, ResNet-18 in safetensors, or `scratch`; `None` is the bundled model.
    pub fn open(path: Option<&Path>, graph: &Graph, classes: &[String]) -> Result<Self> {
        let (name, bytes) = match path {
            None => ("the bundled model".into(), Model::bundled_file().to_vec()),
            Some(path) if path == "scratch" => {
                return Ok(Self { layers: HashMap::new(), description: "scratch".into() });
            }
            Some(path) => {
                let bytes =
                    std::fs::read(path).with_context(|| format!("cannot read {}; check --start", path.display()))?;
                (path.file_name().unwrap_or_default().display().to_string(), bytes)
            }
        };
        let layers = match path.filter(|path| path.extension().is_some_and(|ending| ending == "safetensors")) {
            Some(path) => from_resnet(path, graph)
                .with_context(|| format!("{} is not ResNet-18 as timm or torchvision saves it", path.display()))?,
            None => from_model(&Model::from_onnx(&bytes, &name)?, classes),
        };
        Ok(Self { layers, description: format!("{name} (sha256 {:.16x})", Sha256::digest(&bytes)) })
    }

    /// Weights for `graph`, and how each layer is to be trained. New layers are random, and
    /// scaled so that their results on `images` are centred and of unit size, as batch norm would leave them.
    pub fn weights(mut self, graph: &Graph, images: &Tensor) -> (Weights, Vec<Role>) {
        let (mut layers, mut roles) = (Vec::new(), Vec::new());
        for (node, conv) in graph.convs() {
            let blank = Layer::of(conv);
            let (layer, role) =
                match self.layers.remove(&node.name).filter(|layer| layer.weights.size() == blank.weights.size()) {
                    Some(layer) if is_fixed(&node.name) => {
                        (Layer { weights: snapped(&layer.weights), ..layer }, Role::Fixed)
                    }
                    Some(layer) => (layer, Role::Pretrained),
                    None => (Layer { weights: blank.weights.randn_like(), ..blank }, Role::New),
                };
            layers.push(layer);
            roles.push(role);
        }
        let weights = Weights(layers).map(|tensor| tensor.to(images.device()));
        let mut layers = weights.0.iter().zip(&roles);
        let _logits = weights.forward_with(graph, images, |place, result| {
            let node = &graph.nodes[place];
            let Some((layer, Role::New)) = matches!(node.op, Op::Conv(_)).then(|| layers.next()).flatten() else {
                return result;
            };
            let (spread, centre) =
                if node.name == HEAD { (0.5, HEAD_BIAS) } else { (if node.relu { 1.0 } else { 0.7 }, 0.0) };
            let mean = result.mean_dim([0, 2, 3].as_slice(), true, Kind::Float);
            let gain = spread / ((&result - &mean).std(false) + 1e-6);
            layer.weights.shallow_clone().copy_(&(&layer.weights * &gain));
            layer.bias.shallow_clone().copy_(&(centre - mean.flatten(0, -1) * &gain));
            (result - mean) * gain + centre
        });
        (weights, roles)
    }
}

fn from_model(model: &Model, classes: &[String]) -> HashMap<String, Layer> {
    let same_classes = model.metadata().classes.iter().map(|class| &class.name).eq(classes);
    let usable = model.graph().convs().filter(|(node, _)| same_classes || node.name != HEAD);
    usable.map(|(node, conv)| (node.name.clone(), Layer::of(conv))).collect()
}

/// The encoder's layers, each with its batch norm folded in.
fn from_resnet(path: &Path, graph: &Graph) -> Result<HashMap<String, Layer>> {
    let tensors: HashMap<String, Tensor> = Tensor::read_safetensors(path)?.into_iter().collect();
    let mut layers = HashMap::new();
    for (node, conv) in graph.convs().filter(|(node, _)| node.name == "conv1" || node.name.starts_with("layer")) {
        let tensor = |name: String, like: &Tensor| match tensors.get(&name) {
            Some(tensor) if tensor.size() == like.size() => Ok(tensor.to_kind(Kind::Float)),
            _ => bail!("it has no {name} of shape {:?}", like.size()),
        };
        let (blank, norm) = (Layer::of(conv), node.name.replace("conv", "bn").replace("downsample.0", "downsample.1"));
        let of_norm = |part: &str| tensor(format!("{norm}.{part}"), &blank.bias);
        let gain = of_norm("weight")? / (of_norm("running_var")? + 1e-5).sqrt();
        let mut bias = of_norm("bias")? - of_norm("running_mean")? * &gain;
        let mut weights = tensor(format!("{}.weight", node.name), &blank.weights)? * gain.view([-1, 1, 1, 1]);
        if node.name == "conv1" {
            // Our input x runs from -1 to 1, so ImageNet's is (x / 2 + 0.5 - mean) / deviation.
            let [mean, deviation] =
                [IMAGENET_MEAN, IMAGENET_DEVIATION].map(|rgb| Tensor::from_slice(&rgb).view([1, 3, 1, 1]));
            weights /= deviation;
            bias += (&weights * (0.5f64 - mean)).sum_dim_intlist([1, 2, 3].as_slice(), false, Kind::Float);
            weights /= 2.0;
        }
        layers.insert(node.name.clone(), Layer { weights, bias });
    }
    Ok(layers)
}
