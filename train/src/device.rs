//! Choosing between the CPU and a GPU, and saying why.
#![allow(unsafe_code)]

use std::ffi::CStr;

use anyhow::{Result, anyhow, bail, ensure};
use tch::Device;

use crate::crew::Seat;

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

/// An entry of `--devices`.
pub fn parse(text: &str) -> Result<Device, &'static str> {
    match text.trim().trim_start_matches("cuda:") {
        "cpu" => Ok(Device::Cpu),
        number => {
            number.parse().map(Device::Cuda).map_err(|_| "expected GPUs by their numbers, such as 0,1; or cpu,cpu")
        }
    }
}

/// Fails unless all of them are there.
pub fn require(devices: &[Device]) -> Result<()> {
    for (place, &device) in devices.iter().enumerate() {
        let Device::Cuda(number) = device else { continue };
        ensure!(!devices[..place].contains(&device), "cuda:{number} is named twice; give each rank a GPU of its own");
        load_cuda().map_err(|cause| {
            anyhow!("cannot train on cuda:{number}: {cause}; see docs/training.md, or ask for the CPU")
        })?;
        let count = tch::Cuda::device_count() as usize;
        ensure!(
            number < count,
            "there is no cuda:{number}, since this machine shows {count} GPUs; check --devices, the number of ranks and CUDA_VISIBLE_DEVICES"
        );
    }
    Ok(())
}

/// The device of one of a machine's ranks, and a line for the log.
pub fn assign(choice: Choice, listed: &[Device], Seat { rank, size }: Seat) -> Result<(Device, String)> {
    ensure!(
        listed.is_empty() || size <= listed.len(),
        "this machine has {size} ranks, and --devices names {}; name one for each",
        listed.len()
    );
    // Slurm can show each rank only its own GPU.
    let is_confined = std::env::var_os("SLURM_GPUS_PER_TASK").is_some();
    let device = match listed.get(rank).map_or_else(|| choose(choice), |&device| Ok((device, "cpu".into())))? {
        (Device::Cuda(_), _) if listed.is_empty() && !is_confined => rank,
        (Device::Cuda(number), _) => number,
        on_cpu => return Ok(on_cpu),
    };
    require(&[Device::Cuda(device)]).map(|()| (Device::Cuda(device), format!("cuda:{device}")))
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
