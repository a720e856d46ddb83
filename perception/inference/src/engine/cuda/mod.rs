//! The engine for NVIDIA GPUs. It needs only the driver: the kernels in this crate's `cuda/` are embedded as PTX.
//!
//! A frame is copied into pinned memory, and one CUDA graph takes it from the camera's format to logits and labels.
//! That `program` is built when a frame's layout is first seen. `driver` owns all that the GPU holds.

mod conv;
mod driver;
mod error;
mod launch;
mod profile;
mod program;
mod ptx;
#[cfg(test)]
mod tests;
mod tiling;

use std::num::NonZeroUsize;
use std::sync::Arc;

use clutch_image::Size;
use conv::DeviceConv;
use driver::Gpu;
use error::CudaError;
pub use profile::KernelTime;
use program::{Program, ProgramKey};
use tiling::TilingChoice;

use super::schedule::Schedule;
use super::{CpuEngine, Engine, EngineError, InstructionSet, check_input, self_test};
use crate::plan::{IntegerOp, Plan};
use crate::segment::SegmentRequest;
use crate::{Model, Tensor};

/// The most threads that the CPU engine gets for the self-test.
const MAX_SELF_TEST_THREADS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
/// A frame and its band take turns, and so do a photo, its tiles and its windows. Each needs a program.
const MAX_PROGRAMS: usize = 3;

/// The engine for the first NVIDIA GPU. It gives the same bytes as the CPU's.
pub struct CudaEngine {
    /// The newest programs, oldest first. They point into `network`, so they are declared first and dropped first.
    programs: Vec<Program>,
    network: DeviceNetwork,
}

/// A plan with its weights on a GPU.
struct DeviceNetwork {
    gpu: Arc<Gpu>,
    plan: Plan,
    schedule: Schedule,
    /// The weights of each step that is a convolution.
    convs: Vec<Option<DeviceConv>>,
    tiling: TilingChoice,
}

impl CudaEngine {
    /// An engine for `model`. It fails unless it gives the CPU's bytes for a test frame.
    pub fn new(model: &Model) -> Result<Self, EngineError> {
        let gpu = Gpu::open(&ptx::VERSIONS)?;
        let tiling = TilingChoice::Quickest { multiprocessors: gpu.multiprocessors };
        let mut engine = Self::without_self_test(gpu, model, tiling)?;
        let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN).min(MAX_SELF_TEST_THREADS);
        // If the CPU's fastest instructions fail their own self-test, that is no reason to do without the GPU.
        let mut cpu = CpuEngine::new(model, InstructionSet::best(), threads)
            .or_else(|_| CpuEngine::new(model, InstructionSet::Portable, threads))?;
        let remedy = "please report it, and use --engine cpu until then";
        self_test::compare(model, &mut engine, &mut cpu, model.input_size(), remedy)?;
        Ok(engine)
    }

    fn without_self_test(gpu: Arc<Gpu>, model: &Model, tiling: TilingChoice) -> Result<Self, CudaError> {
        let plan = model.plan().clone();
        let mut convs = Vec::new();
        for step in &plan.steps {
            convs.push(match &step.op {
                IntegerOp::Conv(conv) => Some(DeviceConv::upload(&gpu, conv, step.min_value)?),
                _ => None,
            });
        }
        let schedule = Schedule::new(&plan);
        Ok(Self { programs: Vec::new(), network: DeviceNetwork { gpu, plan, schedule, convs, tiling } })
    }

    /// Writes the logits for the frame that `write_input` writes, and returns the labels.
    fn compute(
        &mut self,
        key: ProgramKey,
        write_input: impl FnOnce(&mut [u8]),
        logits: &mut Tensor,
    ) -> Result<&[u8], CudaError> {
        if !self.programs.iter().any(|program| program.key() == key) {
            // An old program's memory is freed before the new one's is allocated.
            if self.programs.len() == MAX_PROGRAMS {
                self.programs.remove(0);
            }
            self.programs.push(Program::new(&self.network, key)?);
        }
        let program = self.programs.iter_mut().find(|program| program.key() == key);
        let results = program.expect("there is a program for this key").run(write_input)?;
        let shape = self.network.plan.output();
        let logits = logits.reshape(shape.size(key.input_size), shape.channels);
        let (logit_bytes, labels) = results.split_at(logits.len());
        for (logit, byte) in logits.iter_mut().zip(logit_bytes) {
            *logit = byte.cast_signed();
        }
        Ok(labels)
    }
}

impl Engine for CudaEngine {
    fn description(&self) -> String {
        format!("cuda ({})", self.network.gpu.name)
    }

    fn run(&mut self, input: &Tensor, output: &mut Tensor) -> Result<(), EngineError> {
        check_input(&self.network.plan, input)?;
        let no_biases = vec![0; self.network.plan.output().channels / 2];
        let key = ProgramKey { frame: None, input_size: input.size(), logit_biases: &no_biases };
        let write_input = |bytes: &mut [u8]| {
            for (byte, value) in bytes.iter_mut().zip(input.values()) {
                *byte = value.cast_unsigned();
            }
        };
        self.compute(key, write_input, output)?;
        Ok(())
    }

    fn segment(&mut self, request: SegmentRequest<'_>) -> Result<(), EngineError> {
        let SegmentRequest { source, input_size, logit_biases, detections, .. } = request;
        check_request(&self.network.plan, input_size, logit_biases)?;
        let frame = source.raw();
        let key = ProgramKey { frame: Some(frame.layout()), input_size, logit_biases };
        let labels = self.compute(key, |bytes| bytes.copy_from_slice(frame.bytes()), &mut detections.logits)?;
        labels.clone_into(&mut detections.labels);
        Ok(())
    }
}

/// Refuses a request from a detector for another model, which would make the kernels read out of bounds.
fn check_request(plan: &Plan, input_size: Size, logit_biases: &[i8]) -> Result<(), EngineError> {
    let is_aligned = |side: usize| side.is_multiple_of(plan.alignment());
    let has_same_classes = logit_biases.len() == plan.output().channels / 2;
    if has_same_classes && is_aligned(input_size.width) && is_aligned(input_size.height) {
        return Ok(());
    }
    Err(EngineError::new("the detector and its engine have different models; make both from the same one"))
}
