//! How much memory a run takes, and keeping it under a limit.

use anyhow::{Result, ensure};

use crate::recipe::Recipe;

/// libtorch, the weights with their optimiser, and the model while it is judged and written.
const BASE_BYTES: u64 = 600 << 20;
/// What one thread holds for each pixel of its chunk: results, gradients, and scenes in waiting.
const BYTES_PER_PIXEL: u64 = 600;

/// The most threads, up to `wanted`, that fit in `limit` bytes.
pub fn threads_within(limit: u64, wanted: usize, recipe: &Recipe) -> Result<usize> {
    let per_thread = BYTES_PER_PIXEL * (recipe.chunk * recipe.crop * recipe.crop) as u64;
    let (fitting, least) = (limit.saturating_sub(BASE_BYTES) / per_thread, (BASE_BYTES + per_thread) >> 20);
    ensure!(
        fitting > 0,
        "this run needs about {least} MiB; raise --max-memory, or lower `chunk` or `crop` in the recipe"
    );
    Ok(wanted.min(fitting as usize))
}

/// Has the C library keep freed tensors for the next step. By default it returns each to the kernel,
/// which then has to clear every page again.
#[allow(unsafe_code)]
pub fn keep_freed_blocks() {
    #[cfg(target_env = "gnu")]
    for (option, bytes) in
        [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 256 << 20), (libc::M_TOP_PAD, 64 << 20)]
    {
        // SAFETY: `mallopt` only sets thresholds of the allocator.
        unsafe { libc::mallopt(option, bytes) };
    }
}

/// Returns to the kernel what was kept.
#[allow(unsafe_code)]
pub fn give_back_freed_blocks() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` only releases memory that is free.
    unsafe {
        libc::malloc_trim(0)
    };
}
