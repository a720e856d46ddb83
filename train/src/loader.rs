//! Scenes composed on worker threads, and handed over in order.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use anyhow::{Context, Result};
use clutch_dataset::{Composer, Targets};
use clutch_picture::Size;
use tch::{Device, Tensor};

use crate::architecture::CELL;
use crate::crew::Seat;
use crate::loss::Truth;
use crate::net;
use crate::recipe::Recipe;

/// A few scenes with their targets, one after another in each list.
#[derive(Default)]
pub struct Chunk {
    side: usize,
    values: Vec<i8>,
    shares: Vec<f32>,
    cores: Vec<f32>,
    weights: Vec<f32>,
}

impl Chunk {
    /// Chunk number `index` of a run. It depends only on the recipe, the data and that number.
    pub fn compose(composer: &Composer, recipe: &Recipe, index: u64) -> Result<Self> {
        let mut chunk = Self { side: recipe.crop, ..Self::default() };
        for scene in (index * recipe.chunk as u64..).take(recipe.chunk) {
            let scene = composer.scene(recipe.seed, scene, Size::new(recipe.crop, recipe.crop))?;
            let targets = Targets::of(&scene, CELL);
            chunk.values.extend(scene.picture.bytes().iter().map(|byte| byte.wrapping_sub(128).cast_signed()));
            chunk.shares.extend(targets.shares);
            chunk.cores.extend(targets.cores);
            chunk.weights.extend(targets.weights);
        }
        Ok(chunk)
    }

    pub fn images(&self, device: Device) -> Tensor {
        net::images(&Tensor::from_slice(&self.values), Size::new(self.side, self.side), device)
    }

    pub fn truth(&self, device: Device) -> Truth {
        let (scenes, cells) = (self.values.len() / (3 * self.side * self.side), (self.side / CELL) as i64);
        let planes = |values: &[f32]| Tensor::from_slice(values).view([scenes as i64, -1, cells, cells]).to(device);
        Truth { shares: planes(&self.shares), cores: planes(&self.cores), weights: planes(&self.weights) }
    }
}

/// Workers take the chunks in turn, and each stays at most two steps ahead, so memory is bounded.
pub struct Loader {
    queues: Vec<Receiver<Result<Chunk>>>,
    /// The first chunks of the next batch.
    taken: Vec<Result<Chunk>>,
    chunks_per_step: usize,
}

impl Loader {
    /// For one rank, from chunk number `first` of the job: of each step's chunks, the ranks take a batch each.
    /// The workers end when the loader is dropped.
    pub fn start<'a>(
        scope: &'a Scope<'a, '_>,
        composer: &'a Composer,
        recipe: Recipe,
        first: u64,
        seat: Seat,
        workers: usize,
    ) -> Self {
        let chunks_per_step = recipe.chunks_per_step() as usize;
        let start_worker = |worker: usize| {
            let ((sender, queue), recipe) = (sync_channel((2 * chunks_per_step).div_ceil(workers)), recipe.clone());
            let in_job = move |ours: usize| {
                (ours / chunks_per_step * seat.size + seat.rank) * chunks_per_step + ours % chunks_per_step
            };
            let mut indices = (worker..).step_by(workers).map(move |ours| first + in_job(ours) as u64);
            scope.spawn(move || {
                indices.try_for_each(|index| sender.send(Chunk::compose(composer, &recipe, index)).ok())
            });
            queue
        };
        Self { queues: (0..workers).map(start_worker).collect(), taken: Vec::new(), chunks_per_step }
    }

    /// Takes what is ready of the next batch, so that the workers have something to do while we wait for another rank.
    pub fn make_room(&mut self) {
        while self.taken.len() < self.chunks_per_step {
            let Ok(chunk) = self.queues[0].try_recv() else { return };
            self.take(chunk);
        }
    }

    fn take(&mut self, chunk: Result<Chunk>) {
        self.taken.push(chunk);
        self.queues.rotate_left(1);
    }

    /// The next step's chunks.
    pub fn next_batch(&mut self) -> Result<Vec<Chunk>> {
        while self.taken.len() < self.chunks_per_step {
            self.take(self.queues[0].recv().context("a thread that composes scenes has died")?);
        }
        self.taken.drain(..).collect()
    }
}
