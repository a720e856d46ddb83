//! Keeping within memory: a plan that fits is chosen before the first step, and a smaller one when it gets tight.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::{Context, Result};
use clutch_board::Board;
use tch::Device;

use super::syllabus::RUN;
use crate::memory::give_back_freed_blocks;

const MIB: u64 = 1 << 20;
/// libtorch, the old and the new weights with their optimiser, and the exam. CUDA's libraries add the second.
const BASE: u64 = 360 * MIB;
const CUDA_BASE: u64 = 1200 * MIB;
/// What a thread holds: photos and gradients; and for each pixel of its scenes, results.
const PER_THREAD: u64 = 30 * MIB;
const PER_PIXEL: u64 = 350;
/// More than this buys nothing on a CPU.
const AMPLE: u64 = 1300 * MIB;
/// It shrinks past this share of its limit, or when the machine has less than so much left.
const TIGHT: f64 = 0.92;
const RESERVE: u64 = 150 * MIB;
const CROPS: [usize; 3] = [320, 256, 192];
/// Scenes in a step. However few are taken at a time, their gradients are summed to this.
pub const BATCH: usize = 12;

/// How a step is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub crop: usize,
    /// The scenes that a thread takes at a time.
    pub chunk: usize,
    pub threads: usize,
}

impl Plan {
    fn bytes(self) -> u64 {
        self.threads as u64 * (PER_THREAD + PER_PIXEL * (self.chunk * self.crop * self.crop) as u64)
    }

    /// Best first: the crop decides what is learnt, and the rest only how fast.
    fn all(cores: usize) -> impl Iterator<Item = Self> {
        let threads = move || (1..=cores.min(BATCH)).rev();
        let shapes = move || threads().flat_map(|threads| [RUN as usize, 1].map(|chunk| (threads, chunk)));
        let plans =
            CROPS.into_iter().flat_map(move |crop| shapes().map(move |(threads, chunk)| Self { crop, chunk, threads }));
        plans.filter(|plan| plan.threads * plan.chunk <= BATCH)
    }
}

impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { crop, chunk, threads } = self;
        write!(f, "scenes of {crop} pixels, {chunk} at a time on each of {threads} threads, summed over {BATCH}")
    }
}

#[derive(Debug)]
pub struct Budget {
    pub limit: u64,
    pub plan: Plan,
    cores: usize,
}

impl Budget {
    /// Within what was asked for, and within what is free.
    pub fn new(asked: Option<u64>, board: &Board, device: Device, cores: usize) -> Result<Self> {
        let (base, most) = if device.is_cuda() { (BASE + CUDA_BASE, u64::MAX) } else { (BASE, AMPLE) };
        let free = board.free_memory().map(|free| free + Board::own_memory().map_or(0, |[now, _]| now));
        let limit = asked
            .unwrap_or(free.map_or(AMPLE.max(2 * base), |free| free / 3 * 2).min(most))
            .min(free.unwrap_or(u64::MAX));
        let needs = |plan: &Plan| ((base + plan.bytes()) as f64 / TIGHT) as u64;
        let plan = Plan::all(cores).find(|plan| needs(plan) <= limit).with_context(|| {
            let least = Plan::all(1).map(|plan| needs(&plan)).min().unwrap_or(base) / MIB + 1;
            format!("fine-tuning needs {least} MiB, and may take {}; raise --max-memory, or free some", limit / MIB)
        })?;
        Ok(Self { limit, plan, cores })
    }

    /// Takes the best plan that needs less; false if there is none.
    fn shrink(&mut self) -> bool {
        let smaller = Plan::all(self.cores).find(|plan| plan.bytes() < self.plan.bytes() * 9 / 10);
        give_back_freed_blocks();
        smaller.map(|plan| self.plan = plan).is_some()
    }

    /// Between steps: shrinks if memory is getting tight, and then says so.
    pub fn review(&mut self, board: &Board) -> Option<String> {
        let is_tight = || {
            Board::own_memory().is_some_and(|[now, _]| now as f64 > TIGHT * self.limit as f64)
                || board.free_memory().is_some_and(|free| free < RESERVE)
        };
        (is_tight() && self.shrink()).then(|| format!("memory is getting tight; going on with {}", self.plan))
    }

    /// Does `work` by the plan; and again by a smaller one, for as long as libtorch cannot allocate.
    pub fn attempt<T>(&mut self, work: impl Fn(Plan) -> T) -> Result<T> {
        loop {
            match catch_unwind(AssertUnwindSafe(|| work(self.plan))) {
                Ok(done) => return Ok(done),
                Err(panic) if !is_out_of_memory(&*panic) => resume_unwind(panic),
                Err(_) if self.shrink() => eprintln!("an allocation failed; trying again with {}", self.plan),
                Err(_) => {
                    anyhow::bail!("even the smallest step finds no memory; free some, and run this again to resume")
                }
            }
        }
    }
}

/// tch turns libtorch's errors into panics.
fn is_out_of_memory(panic: &(dyn std::any::Any + Send)) -> bool {
    let signs = ["out of memory", "can't allocate memory", "ALLOC_FAILED", "NVML_SUCCESS == r"];
    panic.downcast_ref::<String>().is_some_and(|message| signs.iter().any(|sign| message.contains(sign)))
}

/// Keeps the panics that [`Budget::attempt`] deals with out of the log.
pub fn silence_failed_allocations() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_out_of_memory(panic.payload()) {
            usual(panic);
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_that_libtorch_refuses_is_tried_again_smaller_until_none_is_left() {
        let mut budget = Budget::new(None, &Board::here(), Device::Cpu, 2).unwrap();
        let allocate =
            |is_too_much: bool| tch::Tensor::empty([if is_too_much { 1 << 58 } else { 1 }], tch::kind::FLOAT_CPU);
        let plan = budget.attempt(|plan| (allocate(plan.crop > 256), plan).1).unwrap();
        assert_eq!(plan.crop, 256);
        assert!(budget.attempt(|_| allocate(true)).unwrap_err().to_string().contains("finds no memory"));
    }
}
