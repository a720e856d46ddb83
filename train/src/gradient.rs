//! The gradient of a batch, computed a chunk at a time on several threads.
//!
//! Each thread runs libtorch on one core. On a small board that scales better than letting libtorch split
//! each layer, and since the chunks are summed in order, the result does not depend on the threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use tch::Tensor;

use crate::crew::{Crew, note_progress};
use crate::net::{Layer, Weights, to_vec};
use crate::optimiser::{Optimiser, Role};

/// The mean over a batch's chunks of `loss_of`, and its gradient for each layer that is not fixed.
pub fn of_batch<Chunk: Sync>(
    optimiser: &Optimiser,
    batch: &[Chunk],
    threads: usize,
    loss_of: impl Fn(&Weights, &Chunk) -> Result<Tensor> + Sync,
) -> Result<(f64, Vec<Layer>)> {
    let roles = &optimiser.roles;
    let own_leaves = || {
        let leaves = |(layer, role): (&Layer, &Role)| {
            layer.map(|tensor| tensor.detach().set_requires_grad(*role != Role::Fixed))
        };
        Weights(optimiser.weights.0.iter().zip(roles).map(leaves).collect())
    };
    let results = share_out(batch, (0..threads.min(batch.len())).map(|_| own_leaves()), |weights, chunk| {
        let loss = loss_of(weights, chunk)? / batch.len() as f64;
        let leaves: Vec<&Tensor> = weights.tensors().filter(|tensor| tensor.requires_grad()).collect();
        Ok((loss.double_value(&[]), Tensor::run_backward(&[&loss], &leaves, false, false)))
    });
    let sum = results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().reduce(
        |(loss, mut sums), (more_loss, gradients)| {
            sums.iter_mut().zip(gradients).for_each(|(sum, gradient)| *sum += gradient);
            (loss + more_loss, sums)
        },
    );
    let (loss, sums) = sum.unwrap_or_default();
    let layer = |[weights, bias]: &[Tensor; 2]| Layer { weights: weights.contiguous(), bias: bias.shallow_clone() };
    Ok((loss, sums.as_chunks().0.iter().map(layer).collect()))
}

/// The mean of the ranks' losses and gradients. They travel as one message.
pub fn averaged(crew: &Crew, (loss, gradients): (f64, Vec<Layer>)) -> Result<(f64, Vec<Layer>)> {
    if crew.is_alone() {
        return Ok((loss, gradients));
    }
    let flat: Vec<Tensor> = gradients.iter().flat_map(Layer::tensors).map(|tensor| tensor.flatten(0, -1)).collect();
    let (device, ranks) = (flat[0].device(), crew.in_job.size as f64);
    let mut values =
        to_vec::<f32>(&Tensor::cat(&[Tensor::cat(&flat, 0), Tensor::from_slice(&[loss as f32]).to(device)], 0));
    crew.sum(&mut values)?;
    let (means, mut start) = (Tensor::from_slice(&values).to(device) / ranks, 0);
    let mut next = |like: &Tensor| {
        start += like.numel() as i64;
        means.slice(0, start - like.numel() as i64, start, 1).view_as(like)
    };
    let layers =
        gradients.iter().map(|layer| Layer { weights: next(&layer.weights), bias: next(&layer.bias) }).collect();
    Ok((f64::from(values[values.len() - 1]) / ranks, layers))
}

/// The result of `work` on each item, in order. Each of `tools` gets a thread, which takes items as it is free.
pub fn share_out<Tool: Send, Item: Sync, Out: Send>(
    items: &[Item],
    tools: impl Iterator<Item = Tool>,
    work: impl Fn(&mut Tool, &Item) -> Out + Sync,
) -> Vec<Out> {
    let next = AtomicUsize::new(0);
    let labour = |mut tool: Tool| {
        crate::device::use_one_core();
        let places =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&place| place < items.len());
        places.map(|place| (place, work(&mut tool, &items[place]))).inspect(|_| note_progress()).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = tools.map(|tool| scope.spawn(|| labour(tool))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}
