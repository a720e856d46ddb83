//! The few things that the engine needs of NVIDIA's driver, each owned and freed.
//!
//! This uses cudarc's thin layer. Its safe layer cannot hand a kernel a struct of several buffers. It also tracks
//! every buffer with events, which is needless with one stream that is waited for after each frame.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::{DriverError, result, sys};

use super::error::CudaError;
use super::launch::{Launch, THREADS, VECTOR_BYTES};
use super::ptx::{ComputeCapability, Ptx};

/// CUDA 11.4, as on JetPack 5.
pub(super) const MIN_DRIVER_VERSION: i32 = 11040;

/// cudarc panics at the first use of a function that the library lacks, so all are looked for at the start.
const REQUIRED_FUNCTIONS: &str = "cuCtxSetCurrent cuDeviceGet cuDeviceGetAttribute cuDeviceGetName cuDevicePrimaryCtxRelease_v2 \
    cuDevicePrimaryCtxRetain cuGetErrorName cuGraphDestroy cuGraphExecDestroy cuGraphInstantiateWithFlags cuGraphLaunch \
    cuInit cuLaunchKernel cuMemAlloc_v2 cuMemFreeHost cuMemFree_v2 cuMemHostAlloc cuMemHostGetDevicePointer_v2 \
    cuMemcpyHtoDAsync_v2 cuModuleGetFunction cuModuleLoadData cuModuleUnload cuStreamBeginCapture_v2 cuStreamCreate \
    cuStreamDestroy_v2 cuStreamEndCapture cuStreamSynchronize";

/// Checks that the driver's library is there, is new enough and has every function that the engine calls.
fn check_driver() -> Result<(), CudaError> {
    // SAFETY: loading the driver's library runs only its own set-up.
    if !unsafe { sys::is_culib_present() } {
        return Err(CudaError::NoDriver);
    }
    // SAFETY: the symbol is only looked up, and is never called through this type.
    let has = |name: &str| unsafe { sys::culib().get::<*const ()>(name.as_bytes()).is_ok() };
    if !has("cuDriverGetVersion") || !has("cuGetErrorName") {
        return Err(CudaError::MissingFunction("cuDriverGetVersion"));
    }
    let mut version = 0;
    // SAFETY: the call writes one integer, to a valid pointer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    if version < MIN_DRIVER_VERSION {
        return Err(CudaError::OldDriver(version));
    }
    match REQUIRED_FUNCTIONS.split_whitespace().find(|name| !has(name)) {
        Some(missing) => Err(CudaError::MissingFunction(missing)),
        None => Ok(()),
    }
}

/// The first GPU, with the kernels loaded and one stream.
pub(super) struct Gpu {
    pub name: String,
    pub multiprocessors: usize,
    device: sys::CUdevice,
    context: sys::CUcontext,
    module: sys::CUmodule,
    stream: sys::CUstream,
}

// SAFETY: the driver's handles may be used from any thread that has bound their context, and every call here binds it.
unsafe impl Send for Gpu {}
// SAFETY: the driver has its own locks, so several threads may use its handles at once.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// It loads the last of `versions` that the card can run.
    pub(super) fn open(versions: &[Ptx]) -> Result<Arc<Self>, CudaError> {
        check_driver()?;
        result::init().map_err(CudaError::from_init)?;
        let device = result::device::get(0)?;
        let name = result::device::get_name(device)?;
        // SAFETY: the driver gave this device.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) };
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let Some(ptx) = versions.iter().rfind(|ptx| ptx.min_capability <= ComputeCapability { major, minor }) else {
            return Err(CudaError::OldGpu { name, major, minor });
        };
        let multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize;
        // SAFETY: the driver gave this device, and `drop` releases the context.
        let context = unsafe { result::primary_ctx::retain(device) }?;
        // The value is made before the module and the stream, so that `drop` cleans up if either fails.
        let mut gpu = Self { name, multiprocessors, device, context, module: null_mut(), stream: null_mut() };
        gpu.bind()?;
        let ptx = CString::new(ptx.text).expect("PTX is text");
        // SAFETY: PTX is text that ends with a zero.
        gpu.module = unsafe { result::module::load_data(ptx.as_ptr().cast()) }.map_err(CudaError::from_module_load)?;
        gpu.stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        Ok(Arc::new(gpu))
    }

    fn bind(&self) -> Result<(), DriverError> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { result::ctx::set_current(self.context) }
    }

    /// Memory on the GPU, with arbitrary contents.
    pub(super) fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Buffer, CudaError> {
        self.bind()?;
        // SAFETY: only kernels read it, and any bits are valid numbers to them.
        Ok(Buffer { address: unsafe { result::malloc_sync(bytes) }?, gpu: self.clone() })
    }

    /// Memory on the GPU with a copy of `values`.
    pub(super) fn upload<T: Copy>(self: &Arc<Self>, values: &[T]) -> Result<Buffer, CudaError> {
        let buffer = self.allocate(size_of_val(values))?;
        // SAFETY: the buffer is as large as the values, which outlive the wait.
        unsafe {
            result::memcpy_htod_async(buffer.address, values, self.stream)?;
            result::stream::synchronize(self.stream)?;
        }
        Ok(buffer)
    }

    /// Zeroed memory on the host that kernels can read and write. It is padded to whole vectors.
    pub(super) fn allocate_pinned(self: &Arc<Self>, bytes: usize) -> Result<PinnedBuffer, CudaError> {
        self.bind()?;
        let padded = bytes.next_multiple_of(VECTOR_BYTES);
        // SAFETY: the memory is zeroed before anything reads it.
        let host = unsafe { result::malloc_host(padded, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let mut buffer = PinnedBuffer { address: 0, host: host.cast(), bytes, gpu: self.clone() };
        // SAFETY: that many bytes were just allocated, and the call writes one address to a valid pointer.
        unsafe {
            buffer.host.write_bytes(0, padded);
            sys::cuMemHostGetDevicePointer_v2(&mut buffer.address, host, 0).result()?;
        }
        Ok(buffer)
    }

    /// # Safety
    /// The launch's arguments must describe live buffers of this GPU, as large as its kernel takes them to be.
    unsafe fn launch(&self, launch: &Launch) -> Result<(), DriverError> {
        let name = CString::new(launch.kernel).expect("a kernel's name has no zero");
        let blocks = (launch.grid.blocks as u32, launch.grid.rows as u32, 1);
        let threads = (THREADS as u32, 1, 1);
        // SAFETY: every kernel takes one struct, which the driver copies; the caller vouches for the rest.
        unsafe {
            let kernel = result::module::get_function(self.module, name)?;
            result::launch_kernel(kernel, blocks, threads, 0, self.stream, &mut [launch.arguments().cast_mut()])
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // After a fault these fail too, and nothing more can be done.
        self.bind().ok();
        // SAFETY: everything that was made from these handles holds an `Arc` of `self`, and so is gone.
        unsafe {
            if !self.stream.is_null() {
                result::stream::destroy(self.stream).ok();
            }
            if !self.module.is_null() {
                result::module::unload(self.module).ok();
            }
            result::primary_ctx::release(self.device).ok();
        }
    }
}

/// Memory on the GPU.
pub(super) struct Buffer {
    pub address: u64,
    gpu: Arc<Gpu>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the buffer is freed once, and no graph is running, because `Graph::run` waits.
            unsafe { result::free_sync(self.address) }.ok();
        }
    }
}

/// Memory on the host that the GPU can reach.
pub(super) struct PinnedBuffer {
    /// Where the GPU finds it.
    pub address: u64,
    host: *mut u8,
    bytes: usize,
    gpu: Arc<Gpu>,
}

// SAFETY: the memory belongs to the buffer alone.
unsafe impl Send for PinnedBuffer {}

impl PinnedBuffer {
    pub(super) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are ours and initialised. The GPU touches them only within `Graph::run`.
        unsafe { std::slice::from_raw_parts_mut(self.host, self.bytes) }
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the memory is freed once, and no graph is running, because `Graph::run` waits.
            unsafe { result::free_host(self.host.cast()) }.ok();
        }
    }
}

/// Launches that the driver replays with one call.
pub(super) struct Graph {
    executable: sys::CUgraphExec,
    gpu: Arc<Gpu>,
}

// SAFETY: every call binds the context first.
unsafe impl Send for Graph {}

impl Graph {
    /// # Safety
    /// As for [`Gpu::launch`]. The buffers must live as long as the graph, and none may be borrowed while it runs.
    pub(super) unsafe fn capture<'a>(
        gpu: &Arc<Gpu>,
        launches: impl IntoIterator<Item = &'a Launch>,
    ) -> Result<Self, CudaError> {
        gpu.bind()?;
        // SAFETY: the caller vouches for the launches, and the graph is destroyed once.
        unsafe {
            result::stream::begin_capture(gpu.stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
            let enqueued = launches.into_iter().try_for_each(|launch| gpu.launch(launch));
            // The capture must be ended even if it failed. The first error is the one to report.
            let graph = result::stream::end_capture(gpu.stream).map_err(|later| enqueued.err().unwrap_or(later))?;
            let executable =
                enqueued.and_then(|()| result::graph::instantiate(graph, sys::CUgraphInstantiate_flags(0)));
            result::graph::destroy(graph).ok();
            Ok(Self { executable: executable?, gpu: gpu.clone() })
        }
    }

    /// Runs the launches, and waits for them.
    pub(super) fn run(&mut self) -> Result<(), CudaError> {
        self.gpu.bind()?;
        // SAFETY: the caller of `capture` keeps the buffers alive, and the host touches none until the wait ends.
        unsafe {
            result::graph::launch(self.executable, self.gpu.stream)?;
            result::stream::synchronize(self.gpu.stream)?;
        }
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the graph is destroyed once.
            unsafe { result::graph::exec_destroy(self.executable) }.ok();
        }
    }
}
