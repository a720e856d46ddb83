//! The model file: a graph, and everything needed to use it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use clutch_image::Size;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::{Graph, INPUT_SCALE, LOGIT_SCALE, onnx};

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
pub(crate) const MAX_INPUT_SIDE: usize = 4096;
/// Masks hold a class in one byte, with values to spare.
pub(crate) const MAX_CLASSES: usize = 250;

/// The name of the class of eggs.
pub const EGG: &str = "egg";
/// The name of the class of hens.
pub const CHICKEN: &str = "chicken";
/// The name that labels and scores give to the floor. It is no [`Class`], since it has no instances.
pub const FLOOR: &str = "floor";

/// What a model finds, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// The classes, in the order of the network's outputs.
    pub classes: Vec<Class>,
    /// This is there if the network has one more output after those of the classes: the logit of the floor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<FloorOutput>,
    /// Whether the small eggs of a photo are searched again, magnified.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub second_look: bool,
    /// The width and height that the file declares. Images of other shapes get the same number of pixels.
    pub input: [usize; 2],
    /// How pixels become the network's input.
    pub normalisation: Normalisation,
    /// How it was made: data, starting weights, steps, scores.
    pub provenance: BTreeMap<String, String>,
}

impl Metadata {
    /// What labels can teach this model: its classes, and then [`FLOOR`] if it has that output.
    pub fn label_names(&self) -> Vec<String> {
        let classes = self.classes.iter().map(|class| class.name.clone());
        classes.chain(self.floor.map(|_| FLOOR.into())).collect()
    }
}

/// How the floor's output is read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FloorOutput {
    /// The probability above which a point is floor.
    pub threshold: f32,
}

impl FloorOutput {
    /// The threshold as a logit, in units of [`LOGIT_SCALE`].
    pub(crate) fn min_logit(self) -> f32 {
        libm::logf(self.threshold / (1.0 - self.threshold)) / LOGIT_SCALE
    }
}

/// One kind of thing that a model finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// `egg` and `chicken` are the names that the robot acts on.
    pub name: String,
    /// The lowest score that is reported.
    pub threshold: f32,
    /// How far the core map must fall between two peaks, from 0 to 1, for them to be two objects.
    #[serde(rename = "dip")]
    pub min_prominence: f32,
    /// This is added to the class's logit, for a class where a miss costs more than a false alarm.
    /// A bias of 1 multiplies the odds of the class by 2.7.
    #[serde(default, rename = "lean")]
    pub logit_bias: f32,
    /// A few cells are little evidence. So the score of an instance is multiplied by `cells / (cells + prior_cells)`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub prior_cells: f32,
}

fn is_zero(value: &f32) -> bool {
    *value == 0.0
}

/// How pixels become the network's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Normalisation {
    /// RGB, stretched by [`clutch_image::ContrastStretch`], then `(value - 128) / 128`.
    Levels,
}

/// A model file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {kind}")]
pub struct ModelError {
    name: String,
    pub(crate) kind: ModelErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelErrorKind {
    #[error("cannot be read ({0}); check the path and its permissions")]
    Unreadable(#[from] std::io::Error),
    #[error("is over the limit of {} MiB for a model; use a smaller network", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is not an ONNX file, or is cut off; copy it again, or use a file that `clutch train` wrote")]
    NotOnnx,
    #[error("is an ONNX file that Clutch did not make; turn it into a model with `clutch model import`")]
    Foreign,
    #[error("has model format {0}, and this Clutch reads up to format {ours}; upgrade Clutch", ours = onnx::NEWEST_FORMAT)]
    NewerFormat(u64),
    #[error("is a damaged model: {0}; copy it again, or train it again")]
    Damaged(String),
    #[error("is an imported network, which only ONNX Runtime can run; use a file that `clutch train` wrote")]
    Imported,
    /// The text includes the remedy.
    #[error("cannot be imported: {0}")]
    NotImportable(String),
}

impl ModelErrorKind {
    /// This error, attributed to the file with this name.
    pub(crate) fn in_file(self, name: &str) -> ModelError {
        ModelError { name: name.into(), kind: self }
    }
}

impl From<serde_json::Error> for ModelErrorKind {
    fn from(cause: serde_json::Error) -> Self {
        Self::Damaged(format!("its metadata cannot be read ({cause})"))
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, ModelErrorKind> {
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(ModelErrorKind::TooLarge);
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A checked graph with its metadata.
#[derive(Clone, Debug)]
pub struct Model {
    graph: Graph,
    metadata: Metadata,
    plan: Plan,
}

impl Model {
    /// The model that is built into the program. It finds chickens and eggs.
    pub fn bundled() -> Self {
        Self::from_onnx(Self::bundled_file(), "the bundled model").expect("a test reads the bundled model")
    }

    /// The bytes of the bundled model's file.
    pub fn bundled_file() -> &'static [u8] {
        static FILE: &[u8] = include_bytes!("../model/coop.onnx");
        FILE
    }

    /// The SHA-256 of the bundled model's file.
    pub fn bundled_sha256() -> &'static str {
        static DIGEST: std::sync::LazyLock<String> =
            std::sync::LazyLock::new(|| crate::registry::sha256(Model::bundled_file()));
        &DIGEST
    }

    /// Reads a model file.
    pub fn read(path: &Path) -> Result<Self, ModelError> {
        let name = path.display().to_string();
        let bytes = read_file(path).map_err(|kind| kind.in_file(&name))?;
        Self::from_onnx(&bytes, &name)
    }

    /// Reads a model file that is already in memory; `name` stands for it in an error.
    pub fn from_onnx(bytes: &[u8], name: &str) -> Result<Self, ModelError> {
        let (graph, metadata) = onnx::read(bytes).map_err(|kind| kind.in_file(name))?;
        Self::validate(graph, metadata).map_err(|problem| ModelErrorKind::Damaged(problem).in_file(name))
    }

    /// A model from its parts, if they fit together.
    pub fn new(graph: Graph, metadata: Metadata) -> Result<Self, ModelError> {
        Self::validate(graph, metadata).map_err(|problem| ModelErrorKind::Damaged(problem).in_file("the new model"))
    }

    fn validate(graph: Graph, metadata: Metadata) -> Result<Self, String> {
        let plan = Plan::lower(&graph)?;
        let classes = metadata.classes.len();
        let alignment = plan.alignment();
        let is_fraction = |value: f32| (0.0..=1.0).contains(&value);
        if classes > MAX_CLASSES || plan.output().channels != 2 * classes + usize::from(metadata.floor.is_some()) {
            Err(format!(
                "it has {} outputs for {classes} classes; each of at most {MAX_CLASSES} needs two, and the floor one",
                plan.output().channels
            ))
        } else if metadata.floor.is_some_and(|floor| !is_fraction(floor.threshold)) {
            Err("its floor has a threshold outside 0 to 1".into())
        } else if !metadata
            .classes
            .iter()
            .all(|class| is_fraction(class.threshold) && is_fraction(class.min_prominence))
        {
            Err("a class has a threshold or a dip outside 0 to 1".into())
        } else if !metadata.classes.iter().all(|class| class.prior_cells >= 0.0) {
            Err("a class has a negative `prior_cells`".into())
        } else if !metadata.input.iter().all(|side| (1..=MAX_INPUT_SIDE).contains(side) && side % alignment == 0) {
            Err(format!("the sides of its input must be multiples of {alignment}, up to {MAX_INPUT_SIDE}"))
        } else if graph.nodes[0].scale != INPUT_SCALE || graph.nodes[graph.nodes.len() - 1].scale != LOGIT_SCALE {
            Err("its input or output has another scale than the format's".into())
        } else {
            Ok(Self { graph, metadata, plan })
        }
    }

    /// The model as an ONNX file. Reading a file and writing it again gives the same bytes.
    pub fn to_onnx(&self) -> Vec<u8> {
        onnx::write(self, self.input_size())
    }

    /// Its layers and weights.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Its classes, input and provenance.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The size that its file declares.
    pub fn input_size(&self) -> Size {
        let [width, height] = self.metadata.input;
        Size::new(width, height)
    }

    /// The multiplications that one image takes.
    pub fn multiplications(&self) -> usize {
        self.plan.steps.iter().map(|step| step.multiplications(self.input_size())).sum()
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }
}
