//! The engines that run a plan. Our own give the bytes of the [`ReferenceEngine`], and ONNX Runtime comes close.

mod cpu;
mod cuda;
mod onnxruntime;
mod reference;
mod schedule;
mod self_test;
#[cfg(test)]
pub(crate) mod tests;

pub use cpu::{CpuEngine, InstructionSet, LayerTime};
pub use cuda::{CudaEngine, KernelTime};
pub use onnxruntime::{OnnxRuntimeEngine, Provider};
pub(crate) use onnxruntime::{Precision, runtime_error};
pub use reference::ReferenceEngine;

use crate::Tensor;
use crate::plan::Plan;
use crate::segment::SegmentRequest;

/// Something that runs a network.
pub trait Engine: Send {
    /// What it runs on, for people: `cpu (AVX2, 2 threads)`.
    fn description(&self) -> String;

    /// Replaces `output` with the network's result for a three-channel `input`.
    fn run(&mut self, input: &Tensor, output: &mut Tensor) -> Result<(), EngineError>;

    /// Takes a whole frame to its logits and labels. Only this crate's engines can override it.
    #[doc(hidden)]
    fn segment(&mut self, request: SegmentRequest<'_>) -> Result<(), EngineError> {
        request.run_on(self)
    }
}

/// Why an engine cannot start or go on, with the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(String);

impl EngineError {
    /// An error with this message, for engines outside this crate.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

fn describe_threads(threads: usize) -> String {
    format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
}

fn check_input(plan: &Plan, input: &Tensor) -> Result<(), EngineError> {
    let size = input.size();
    let alignment = plan.alignment();
    let is_aligned = size.width.is_multiple_of(alignment) && size.height.is_multiple_of(alignment);
    if input.channels() == 3 && size.area() > 0 && is_aligned {
        return Ok(());
    }
    Err(EngineError(format!("the network takes 3 channels and sides that are multiples of {alignment}, not {input:?}")))
}
