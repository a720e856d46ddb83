//! Choosing between the CPU and a GPU, and saying why.
#![allow(unsafe_code)]

use std::ffi::CStr;

use anyhow::{Result, bail, ensure};
use tch::Device;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    #[default]
    Auto,
    Cpu,
    Cuda,
}

/// The device, and a line for the log.
pub fn choose(choice: Choice) -> Result<(Device, String)> {
    if choice == Choice::Cpu {
        return Ok((Device::Cpu, "cpu".into()));
    }
    match (load_cuda(), choice) {
        (Ok(()), _) => Ok((Device::Cuda(0), "cuda:0".into())),
        (Err(cause), Choice::Cuda) => bail!("cannot train on CUDA: {cause}; see docs/training.md, or use --device cpu"),
        (Err(cause), _) => Ok((Device::Cpu, format!("cpu, because {cause}"))),
    }
}

/// Says what `auto` would choose, once that has done a sum.
pub fn check() -> Result<()> {
    let (device, description) = choose(Choice::Auto)?;
    let ones = tch::Tensor::f_ones([8, 8], (tch::Kind::Float, device))?;
    ensure!(ones.f_matmul(&ones)?.f_double_value(&[0, 0])? == 8.0, "{description} computes wrongly");
    println!("{description}");
    Ok(())
}

/// The program links only libtorch's CPU half, so that it starts anywhere. The other half registers itself when loaded.
fn load_cuda() -> Result<(), String> {
    load(c"libcuda.so.1").map_err(|_| "there is no NVIDIA driver (libcuda.so.1)")?;
    load(c"libtorch_cuda.so").map_err(|cause| format!("libtorch's CUDA half does not load ({cause})"))?;
    tch::Cuda::is_available().then_some(()).ok_or_else(|| "the NVIDIA driver offers libtorch no usable GPU".into())
}

fn load(library: &CStr) -> Result<(), String> {
    // SAFETY: the name is a C string, and the libraries are the driver's and libtorch's own. They stay loaded.
    if !unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null() {
        return Ok(());
    }
    // SAFETY: after a failed `dlopen`, `dlerror` gives this thread's message as a C string.
    Err(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into())
}

/// Keeps libtorch's work for the calling thread on that thread.
pub fn use_one_core() {
    tch::set_num_threads(1);
}
