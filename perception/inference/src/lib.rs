//! An image in, instances out.
//!
//! A [`Model`] is one ONNX file: a [`Graph`] of float weights with their quantisation, and the
//! [`Metadata`] that says what it finds. A [`Detector`] takes an image through it in four steps:
//!
//! 1. `preprocess` resizes the image to the model's number of pixels and stretches its contrast;
//! 2. an [`Engine`] runs the integer `plan` that the graph is lowered to, which gives a map of logits;
//! 3. `segment` labels each cell of that map with a class;
//! 4. `instances` splits the labelled cells into single eggs and hens, which are the [`Detections`].
//!
//! A large photo then takes the same steps again in `tiles`, which show its small eggs. Last, the small eggs
//! of any photo get a `second_look`.
//!
//! Every step gives the same bytes on every processor and on a GPU, so a laptop sees what the robot saw.
//! A third-party network is an [`ImportedModel`]. It runs on ONNX Runtime, and also gives [`Detections`].
//! The [`ModelRegistry`] keeps the models that a robot has used.

pub mod average;
mod detections;
mod detector;
mod engine;
mod finetune;
mod floor;
mod graph;
mod imported;
mod instances;
mod model;
mod onnx;
mod outline;
mod plan;
mod polygon;
mod preprocess;
mod registry;
mod second_look;
mod segment;
mod tensor;
mod tiles;

pub use detections::{Detections, Instance};
pub use detector::Detector;
pub use engine::{
    CpuEngine, CudaEngine, Engine, EngineError, InstructionSet, KernelTime, LayerTime, OnnxRuntimeEngine, Provider,
    ReferenceEngine,
};
pub use finetune::FineTuneRecord;
pub use graph::{Conv, Graph, Node, Op};
pub use imported::{AnyModel, ImportOptions, ImportedModel, ResizeMode, ScoreKind};
pub use instances::LOGIT_SCALE;
pub use model::{CHICKEN, Class, EGG, FLOOR, FloorOutput, Metadata, Model, ModelError, Normalisation};
pub use outline::EdgeKind;
pub use preprocess::INPUT_SCALE;
pub use registry::{ModelChoice, ModelRegistry, RegistryEntry, RegistryError};
pub use tensor::Tensor;
