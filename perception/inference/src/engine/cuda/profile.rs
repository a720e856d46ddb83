//! Where a frame's time goes on the GPU.

use std::time::{Duration, Instant};

use clutch_image::RawFrame;

use super::CudaEngine;
use super::driver::Graph;
use super::program::{Program, ProgramKey};
use crate::EngineError;

/// A kernel takes less time than starting a graph does. So it is timed as a graph of this many launches in a row.
const REPEATS: usize = 100;
const ROUNDS: usize = 5;

/// The time of one kernel, with the gap before the next.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The index in the [`Graph`](crate::Graph) of the layer that it computes, if any.
    pub node: Option<usize>,
    /// The multiplications that the layer takes.
    pub multiplications: usize,
    /// The median over some rounds.
    pub time: Duration,
}

impl CudaEngine {
    /// Times each kernel for a frame of the size that the network takes.
    #[allow(unsafe_code)]
    pub fn profile(&mut self, frame: RawFrame) -> Result<Vec<KernelTime>, EngineError> {
        let network = &self.network;
        let input_size = frame.layout().size;
        let logit_biases = &vec![0; network.plan.output().channels / 2];
        super::check_request(&network.plan, input_size, logit_biases)?;
        let mut program = Program::new(network, ProgramKey { frame: Some(frame.layout()), input_size, logit_biases })?;
        program.run(|bytes| bytes.copy_from_slice(frame.bytes()))?;

        let mut kernels = Vec::new();
        for launch in &program.launches {
            // SAFETY: the program holds the launch's buffers, and outlives this graph.
            let mut graph = unsafe { Graph::capture(&network.gpu, [launch; REPEATS]) }?;
            let mut times = [Duration::ZERO; ROUNDS];
            for time in &mut times {
                let started = Instant::now();
                graph.run()?;
                *time = started.elapsed() / REPEATS as u32;
            }
            times.sort();
            kernels.push(KernelTime {
                kernel: launch.kernel,
                node: launch.step,
                multiplications: launch.step.map_or(0, |step| network.plan.steps[step].multiplications(input_size)),
                time: times[ROUNDS / 2],
            });
        }
        Ok(kernels)
    }
}
