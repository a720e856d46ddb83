//! The GPU engine, compared with the CPU's bytes.
//!
//! The tests run on the stand-in for the driver in this crate's `cuda/host/`, which `./run test` builds.
//! With `CLUTCH_REAL_GPU` set, as `./run gpu-check` does, they run on the real driver.

use std::sync::LazyLock;

use clutch_image::{ColourMatrix, PixelFormat, PixelLayout, RawFrame, Size};
use parking_lot::{Mutex, MutexGuard};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::detections::BACKGROUND;
use crate::engine::tests::{outputs_of, random_inputs, random_model};
use crate::{Detections, Detector, ReferenceEngine};

/// The GPU with each version of the kernels, newest first: an older card takes the newest that it can run instead.
/// All tests share these, since a real driver takes a while to make its context and compile the kernels.
/// A stream takes one capture at a time, so a test holds the lock for as long as it has an engine.
fn lock_gpus() -> MutexGuard<'static, [Arc<Gpu>; 3]> {
    static GPUS: LazyLock<Mutex<[Arc<Gpu>; 3]>> = LazyLock::new(|| {
        if std::env::var_os("CLUTCH_REAL_GPU").is_none() {
            load_stand_in();
        }
        let open = |count: usize| Gpu::open(&ptx::VERSIONS[..count]).unwrap_or_else(|error| panic!("{error}"));
        Mutex::new([3, 2, 1].map(open))
    });
    GPUS.lock()
}

/// Once the stand-in is loaded, the dynamic loader finds it under the driver's name. It is never unloaded.
#[allow(unsafe_code)]
fn load_stand_in() {
    let path = std::env::current_exe().unwrap().with_file_name("../stand-in/libcuda.so");
    // SAFETY: this is our own library, and loading it only sets up its own globals.
    let library = unsafe { libloading::Library::new(&path) };
    std::mem::forget(library.expect("the stand-in for the CUDA driver is not built; use ./run test"));
}

/// Checks `count` random networks. Each 48 have every tiling in every version of the kernels.
fn check_random_networks(rng: &mut Pcg64Mcg, count: usize) {
    for index in 0..count {
        let model = random_model(rng);
        let inputs = random_inputs(rng, &model);
        let expected = outputs_of(&mut ReferenceEngine::new(&model), &inputs);
        let gpus = lock_gpus();
        let gpu = gpus[index % gpus.len()].clone();
        let mut engine = CudaEngine::without_self_test(gpu, &model, TilingChoice::Nth(index)).unwrap();
        assert!(outputs_of(&mut engine, &inputs) == expected, "network {index} on {inputs:?}");
    }
}

#[test]
fn random_networks_give_the_reference_bytes() {
    check_random_networks(&mut Pcg64Mcg::seed_from_u64(4), 240);
}

/// A layout of about this size, in a random format and often with padded rows.
fn random_layout(rng: &mut Pcg64Mcg, size: Size) -> PixelLayout {
    let formats = [PixelFormat::Rgb, PixelFormat::Grey, PixelFormat::Yuyv, PixelFormat::Uyvy, PixelFormat::Nv12];
    let format = *formats.choose(rng).unwrap();
    let size = match format {
        PixelFormat::Rgb | PixelFormat::Grey => size,
        _ => Size::new(size.width.next_multiple_of(2), size.height.next_multiple_of(2)),
    };
    let mut layout = PixelLayout::packed(format, size);
    layout.stride += rng.random_range(0..3) * 7;
    layout.colours =
        *[ColourMatrix::BT601_LIMITED, ColourMatrix::BT601_FULL, ColourMatrix::BT709_LIMITED].choose(rng).unwrap();
    layout
}

/// Noise within a random range of values, so that the contrast stretch varies.
fn random_noise(rng: &mut Pcg64Mcg, length: usize) -> Vec<u8> {
    let middle: u8 = rng.random();
    let amplitude = *[0, 12, 60, 255].choose(rng).unwrap();
    let range = middle.saturating_sub(amplitude)..=middle.saturating_add(amplitude);
    (0..length).map(|_| rng.random_range(range.clone())).collect()
}

fn detect(detector: &mut Detector, layout: PixelLayout, bytes: &[u8]) -> Detections {
    let mut detections = Detections::default();
    let frame = RawFrame::new(layout, bytes).unwrap();
    match layout.size.height / 8 * 2 {
        0 => detector.detect_raw(frame, &mut detections).unwrap(),
        quarter => detector.detect_with_band(frame, quarter..2 * quarter, &mut detections).unwrap(),
    }
    detections
}

/// A card for the GPU to act as: which of [`lock_gpus`] it is, and the size that convolutions are tiled for.
#[derive(Clone, Copy)]
struct Card {
    version: usize,
    multiprocessors: usize,
}

const H100: Card = Card { version: 0, multiprocessors: 132 };
const ORIN_NANO: Card = Card { version: 0, multiprocessors: 8 };
const XAVIER_NX: Card = Card { version: 1, multiprocessors: 6 };
const GTX_1080: Card = Card { version: 2, multiprocessors: 20 };

/// Checks a frame of each size, and then a second one that reuses its graphs. A large frame has a band too.
/// It returns the number of frames in which anything was detected.
fn check_frames(rng: &mut Pcg64Mcg, model: &Model, sizes: &[Size], card: Card) -> usize {
    let cpu_engine = CpuEngine::new(model, InstructionSet::best(), NonZeroUsize::MIN).unwrap();
    let mut on_cpu = Detector::new(model, Box::new(cpu_engine));
    let gpus = lock_gpus();
    let tiling = TilingChoice::Quickest { multiprocessors: card.multiprocessors };
    let gpu_engine = CudaEngine::without_self_test(gpus[card.version].clone(), model, tiling).unwrap();
    let mut on_gpu = Detector::new(model, Box::new(gpu_engine));
    let mut non_empty = 0;
    for &size in sizes {
        let layout = random_layout(rng, size);
        let first = random_noise(rng, layout.byte_len());
        let second = first.iter().rev().map(|byte| byte / 2).collect();
        for bytes in [first, second] {
            let detections = detect(&mut on_gpu, layout, &bytes);
            assert!(detections == detect(&mut on_cpu, layout, &bytes), "{layout:?}");
            if detections.labels.iter().any(|&label| label != BACKGROUND) {
                non_empty += 1;
            }
        }
    }
    non_empty
}

#[test]
fn whole_frames_in_every_format_give_the_cpu_bytes() {
    let rng = &mut Pcg64Mcg::seed_from_u64(5);
    let mut non_empty = 0;
    for _ in 0..60 {
        let model = random_model(rng);
        let sizes = [Size::new(rng.random_range(1..200), rng.random_range(1..90)), model.input_size()];
        non_empty += check_frames(rng, &model, &sizes, XAVIER_NX);
    }
    assert!(non_empty > 60, "only {non_empty} frames had anything in them");
}

/// This test is short enough for `compute-sanitizer`. `./run gpu-check` selects it by name.
#[test]
fn a_few_of_every_kernel_give_the_cpu_bytes() {
    let rng = &mut Pcg64Mcg::seed_from_u64(6);
    check_random_networks(rng, 48);
    check_frames(rng, &Model::bundled(), &[Size::new(75, 41)], ORIN_NANO);
}

#[test]
#[ignore = "needs a real GPU, since it takes minutes on the stand-in; ./run gpu-check runs it"]
fn the_bundled_model_gives_the_cpu_bytes_at_every_camera_size() {
    let sizes = [[640, 480], [320, 240], [800, 600], [1280, 720], [720, 1280], [1920, 1080], [4032, 3024], [4000, 30]];
    let sizes = sizes.map(|[width, height]| Size::new(width, height));
    let rng = &mut Pcg64Mcg::seed_from_u64(7);
    for card in [H100, ORIN_NANO, XAVIER_NX, GTX_1080] {
        check_frames(rng, &Model::bundled(), &sizes, card);
    }
}
