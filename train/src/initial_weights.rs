//! The weights that a run starts from.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clutch_dataset::{floor_class, object_classes};
use clutch_inference::{Graph, Model, Node, Op};
use sha2::{Digest, Sha256};
use tch::{Kind, Tensor};

use crate::architecture::{HEAD, is_stem};
use crate::console::log_once;
use crate::network::{Layer, Weights};
use crate::optimiser::{Optimiser, Role};
use crate::quantise::fake_quantise;

/// The mean and standard deviation of red, green and blue, by which ImageNet networks normalise their input.
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];
const BATCH_NORM_EPSILON: f64 = 1e-5;
/// The initial mean of a new head's logits. It is negative because nearly all cells are background.
const HEAD_MEAN: f64 = -3.0;
/// The initial standard deviation of a new layer's outputs.
const HEAD_STD: f64 = 0.5;
const RELU_LAYER_STD: f64 = 1.0;
const LINEAR_LAYER_STD: f64 = 0.7;

/// Pretrained layers by name, and where they came from.
pub struct InitialWeights {
    layers: HashMap<String, Layer>,
    pub description: String,
}

impl InitialWeights {
    /// `path` is a Clutch model, ResNet-18 in safetensors, or the word `scratch`. `None` is the bundled model.
    pub fn open(path: Option<&Path>, graph: &Graph, classes: &[String]) -> Result<Self> {
        let Some(path) = path else { return Self::from_model("the bundled model", Model::bundled_file(), classes) };
        if path == "scratch" {
            return Ok(Self { layers: HashMap::new(), description: "scratch".into() });
        }
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}; check --start", path.display()))?;
        let name = path.file_name().unwrap_or_default().display().to_string();
        if path.extension().is_none_or(|extension| extension != "safetensors") {
            return Self::from_model(&name, &bytes, classes);
        }
        let layers = resnet_layers(path, graph)
            .with_context(|| format!("{} is not ResNet-18 as timm or torchvision saves it", path.display()))?;
        Ok(Self { layers, description: describe(&name, &bytes) })
    }

    /// The model's head is used only if it has the same classes of objects.
    fn from_model(name: &str, bytes: &[u8], classes: &[String]) -> Result<Self> {
        let model = Model::from_onnx(bytes, name)?;
        let has_same_classes = model.metadata().classes.iter().map(|class| &class.name).eq(object_classes(classes));
        let mut layers = HashMap::new();
        for (node, conv) in model.graph().convs() {
            if node.name != HEAD {
                layers.insert(node.name.clone(), Layer::from_conv(conv));
            } else if has_same_classes {
                layers.insert(HEAD.into(), resized_head(&Layer::from_conv(conv), classes));
            }
        }
        if model.metadata().floor.is_some() && floor_class(classes).is_none() {
            log_once!(
                warn,
                "no photo has a label `floor`, so the new model will not see obstacles; `clutch finetune` would keep that"
            );
        }
        Ok(Self { layers, description: describe(name, bytes) })
    }

    /// An optimiser that holds weights for `graph`, on the device of `images`. A layer that has no pretrained weights
    /// of the right shape gets random ones, which are normalised on `images`.
    pub fn into_optimiser(mut self, graph: &Graph, images: &Tensor, freeze_stem: bool) -> Optimiser {
        let mut layers = Vec::new();
        let mut roles = Vec::new();
        for (node, conv) in graph.convs() {
            let zeros = Layer::from_conv(conv);
            match self.layers.remove(&node.name).filter(|layer| layer.weights.size() == zeros.weights.size()) {
                Some(layer) if freeze_stem && is_stem(&node.name) => {
                    layers.push(Layer { weights: fake_quantise(&layer.weights), ..layer });
                    roles.push(Role::Frozen);
                }
                Some(layer) => {
                    layers.push(layer);
                    roles.push(Role::Pretrained);
                }
                None => {
                    layers.push(Layer { weights: zeros.weights.randn_like(), ..zeros });
                    roles.push(Role::New);
                }
            }
        }
        let weights = Weights { layers }.map(|tensor| tensor.to(images.device()));
        normalise_new_layers(graph, &weights, &roles, images);
        Optimiser::new(weights, roles)
    }
}

/// The same head, with or without a last filter for the floor, as `classes` has it. A new filter is random.
fn resized_head(head: &Layer, classes: &[String]) -> Layer {
    let new_filter = head.weights.narrow(0, 0, 1).randn_like() * head.weights.std(false);
    let extended =
        Layer { weights: Tensor::cat(&[&head.weights, &new_filter], 0), bias: head.bias.constant_pad_nd([0, 1]) };
    let outputs = classes.len() + object_classes(classes).len();
    extended.map(|tensor| tensor.narrow(0, 0, outputs as i64).copy())
}

fn describe(name: &str, bytes: &[u8]) -> String {
    format!("{name} (sha256 {:.16x})", Sha256::digest(bytes))
}

/// Data-dependent initialisation: scales and shifts each new layer in place, so that its outputs on `images` are what
/// batch norm would make them.
fn normalise_new_layers(graph: &Graph, weights: &Weights, roles: &[Role], images: &Tensor) {
    let mut layers = weights.layers.iter().zip(roles);
    let _logits = weights.forward_with_hook(graph, images, |index, output| {
        let node = &graph.nodes[index];
        if !matches!(node.op, Op::Conv(_)) {
            return output;
        }
        let (layer, role) = layers.next().expect("each convolution has a layer");
        if *role == Role::New { normalise_layer(node, layer, output) } else { output }
    });
}

/// Returns the output that the layer gives after the change.
fn normalise_layer(node: &Node, layer: &Layer, output: Tensor) -> Tensor {
    let is_head = node.name == HEAD;
    let target_mean = if is_head { HEAD_MEAN } else { 0.0 };
    let target_std = if is_head {
        HEAD_STD
    } else if node.relu {
        RELU_LAYER_STD
    } else {
        LINEAR_LAYER_STD
    };
    let mean = output.mean_dim([0, 2, 3].as_slice(), true, Kind::Float);
    let gain = target_std / ((&output - &mean).std(false) + 1e-6);
    layer.weights.shallow_clone().copy_(&(&layer.weights * &gain));
    layer.bias.shallow_clone().copy_(&(target_mean - mean.flatten(0, -1) * &gain));
    (output - mean) * gain + target_mean
}

/// The encoder's layers, each with its batch norm folded in.
fn resnet_layers(path: &Path, graph: &Graph) -> Result<HashMap<String, Layer>> {
    let tensors: HashMap<String, Tensor> = Tensor::read_safetensors(path)?.into_iter().collect();
    let read = |name: String, template: &Tensor| match tensors.get(&name) {
        Some(tensor) if tensor.size() == template.size() => Ok(tensor.to_kind(Kind::Float)),
        _ => bail!("it has no {name} of shape {:?}", template.size()),
    };
    let mut layers = HashMap::new();
    for (node, conv) in graph.convs().filter(|(node, _)| node.name == "conv1" || node.name.starts_with("layer")) {
        let zeros = Layer::from_conv(conv);
        let batch_norm = node.name.replace("conv", "bn").replace("downsample.0", "downsample.1");
        let read_batch_norm = |part: &str| read(format!("{batch_norm}.{part}"), &zeros.bias);
        let gain = read_batch_norm("weight")? / (read_batch_norm("running_var")? + BATCH_NORM_EPSILON).sqrt();
        let bias = read_batch_norm("bias")? - read_batch_norm("running_mean")? * &gain;
        let weights = read(format!("{}.weight", node.name), &zeros.weights)? * gain.view([-1, 1, 1, 1]);
        let mut layer = Layer { weights, bias };
        if node.name == "conv1" {
            fold_in_imagenet_normalisation(&mut layer);
        }
        layers.insert(node.name.clone(), layer);
    }
    Ok(layers)
}

/// Our input x runs from -1 to 1, so the input that an ImageNet network expects is (x / 2 + 0.5 - mean) / std.
fn fold_in_imagenet_normalisation(first_layer: &mut Layer) {
    let mean = Tensor::from_slice(&IMAGENET_MEAN).view([1, 3, 1, 1]);
    let std = Tensor::from_slice(&IMAGENET_STD).view([1, 3, 1, 1]);
    first_layer.weights /= std;
    first_layer.bias +=
        (&first_layer.weights * (0.5f64 - mean)).sum_dim_intlist([1, 2, 3].as_slice(), false, Kind::Float);
    first_layer.weights /= 2.0;
}
