//! The engine for CPUs: each layer's rows are dealt out to a few threads, on vector instructions.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use super::conv::{BLOCK, Block, PackedConv, Scratch, TILE, Tile};
use super::crew::Crew;
use super::{Engine, EngineError, check_input, conv, rows};
use crate::plan::{Kernel, Plan, Step};
use crate::{Model, Tensor};

/// The vector instructions that a [`Threaded`] engine uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Instructions {
    /// Whatever the compiler makes of plain Rust.
    Portable,
    /// x86-64 processors since about 2013.
    Avx2,
}

impl Instructions {
    /// The fastest that this processor has.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return Self::Avx2;
        }
        Self::Portable
    }
}

/// The fast engine for CPUs.
pub struct Threaded {
    plan: Plan,
    instructions: Instructions,
    /// For each step that is a convolution.
    packed: Vec<Option<PackedConv>>,
    /// The buffer that holds each step's result.
    homes: Vec<usize>,
    buffers: Vec<Tensor>,
    /// One for each thread.
    scratches: Vec<Mutex<Scratch>>,
    crew: Crew,
}

impl Threaded {
    /// An engine for `model`. It fails if this processor lacks the instructions.
    pub fn new(model: &Model, instructions: Instructions, threads: NonZeroUsize) -> Result<Self, EngineError> {
        if ![Instructions::Portable, Instructions::best()].contains(&instructions) {
            return Err(EngineError(format!(
                "this processor does not have {instructions:?}; use `Instructions::best`"
            )));
        }
        let plan = model.plan().clone();
        let pack = |step: &Step| if let Kernel::Conv(conv) = &step.kernel { Some(PackedConv::new(conv)) } else { None };
        let crew = Crew::new(threads.get())
            .map_err(|cause| EngineError(format!("cannot start {threads} threads ({cause}); ask for fewer")))?;
        Ok(Self {
            instructions,
            packed: plan.steps.iter().map(pack).collect(),
            homes: homes(&plan),
            buffers: vec![Tensor::default(); plan.steps.len()],
            scratches: (0..threads.get()).map(|_| Mutex::default()).collect(),
            crew,
            plan,
        })
    }
}

/// Gives each step a buffer whose last result nobody needs any more. The few in use stay in the cache.
fn homes(plan: &Plan) -> Vec<usize> {
    let mut homes: Vec<usize> = Vec::new();
    for place in 0..plan.steps.len() {
        let awaited = plan.steps[place..].iter().flat_map(|step| &step.inputs).filter_map(|&input| homes.get(input));
        homes.push((0..).find(|home| awaited.clone().all(|taken| taken != home)).unwrap_or(place));
    }
    homes
}

impl Engine for Threaded {
    fn description(&self) -> String {
        let instructions = if self.instructions == Instructions::Avx2 { "AVX2" } else { "portable" };
        let threads = self.scratches.len();
        format!("cpu ({instructions}, {threads} thread{})", if threads == 1 { "" } else { "s" })
    }

    fn run(&mut self, input: &Tensor, output: &mut Tensor) -> Result<(), EngineError> {
        check_input(&self.plan, input)?;
        for (place, step) in self.plan.steps.iter().enumerate().skip(1) {
            let mut result = std::mem::take(&mut self.buffers[self.homes[place]]);
            let source = |from: usize| if from == 0 { input } else { &self.buffers[self.homes[from]] };
            let inputs = [source(step.inputs[0]), source(step.inputs[step.inputs.len() - 1])];
            let layer = Layer { step, packed: self.packed[place].as_ref(), inputs };
            if let Some(conv) = layer.packed {
                for scratch in &mut self.scratches {
                    conv.prepare(inputs[0], scratch.get_mut().unwrap_or_else(PoisonError::into_inner));
                }
            }
            let (size, channels) = (step.shape.size(input.size()), step.shape.channels);
            let rows = Mutex::new(result.reshape(size, channels).chunks_mut(size.width * channels).enumerate());
            let next_row = || rows.lock().unwrap_or_else(PoisonError::into_inner).next();
            self.crew.run(&|thread| {
                let scratch = &mut self.scratches[thread].lock().unwrap_or_else(PoisonError::into_inner);
                while let Some(row) = next_row() {
                    layer.row_with(self.instructions, row, scratch);
                }
            });
            self.buffers[self.homes[place]] = result;
        }
        output.copy_from(&self.buffers[self.homes[self.homes.len() - 1]]);
        Ok(())
    }
}

impl std::fmt::Debug for Threaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.description())
    }
}

/// One step with its inputs at hand.
struct Layer<'a> {
    step: &'a Step,
    packed: Option<&'a PackedConv>,
    /// The same twice, unless it is a sum.
    inputs: [&'a Tensor; 2],
}

impl Layer<'_> {
    #[allow(unsafe_code)]
    fn row_with(&self, instructions: Instructions, row: (usize, &mut [i8]), scratch: &mut Scratch) {
        match instructions {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `Threaded::new` checked that the processor has AVX2.
            Instructions::Avx2 => unsafe { self.row_with_avx2(row, scratch) },
            _ => self.row(row, scratch, conv::multiply),
        }
    }

    /// Everything inlined here is compiled for AVX2, the light layers too.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn row_with_avx2(&self, row: (usize, &mut [i8]), scratch: &mut Scratch) {
        self.row(row, scratch, |tile, block| super::avx2::multiply(tile, block));
    }

    #[inline(always)]
    fn row(
        &self,
        (y, output): (usize, &mut [i8]),
        scratch: &mut Scratch,
        multiply: impl Fn(&Tile, &Block) -> [[i8; BLOCK]; TILE],
    ) {
        let [input, _] = self.inputs;
        match (&self.step.kernel, self.packed) {
            (_, Some(conv)) => conv.row(input, (y, output), self.step.floor, scratch, multiply),
            (Kernel::Add(factors), _) => {
                rows::add(self.inputs.map(|input| input.row(y)), *factors, self.step.floor, output)
            }
            (Kernel::AveragePool, _) => rows::average_pool(input, y, output),
            (Kernel::MaxPool, _) => rows::max_pool(input, y, output),
            (Kernel::Upsample, _) => rows::upsample(input, y, output),
            (Kernel::Input | Kernel::Conv(_), None) => {
                unreachable!("the input is not run, and convolutions are packed")
            }
        }
    }
}
