//! All the memory and the launches for frames of one layout, planned once and captured as a CUDA graph.

use clutch_image::{ColourMatrix, PixelFormat, PixelLayout, ResizeFilter, Size};

use super::DeviceNetwork;
use super::driver::{Buffer, Graph, PinnedBuffer};
use super::error::CudaError;
use super::launch::{self, Addend, Launch, QUAD, THREADS, Tensor, VECTOR_BYTES};
use crate::engine::schedule::Pass;
use crate::plan::IntegerOp;

/// The limit for one buffer. Kernels index with 32-bit numbers, and round up to whole blocks.
const MAX_BYTES: usize = 1 << 30;
/// The histogram counts every fourth pixel of every fourth row.
const SAMPLE_STEP: usize = 4;
/// The number of values that a byte can have.
const BYTE_VALUES: usize = 256;
/// The pixel formats, in the order of `Format` in `frame.cuh`.
const FORMATS: [PixelFormat; 5] =
    [PixelFormat::Rgb, PixelFormat::Grey, PixelFormat::Yuyv, PixelFormat::Uyvy, PixelFormat::Nv12];

/// Everything that a program depends on, apart from the network.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ProgramKey<'a> {
    /// The camera's frame, or `None` for a tensor that is the network's input already.
    pub frame: Option<PixelLayout>,
    /// The size of the network's input.
    pub input_size: Size,
    pub logit_biases: &'a [i8],
}

pub(super) struct Program {
    frame: Option<PixelLayout>,
    input_size: Size,
    logit_biases: Vec<i8>,
    graph: Graph,
    pub launches: Vec<Launch>,
    input: PinnedBuffer,
    output: PinnedBuffer,
    /// The rest of the memory that the launches point at.
    _buffers: Vec<Buffer>,
}

impl Program {
    #[allow(unsafe_code)]
    pub(super) fn new(network: &DeviceNetwork, key: ProgramKey) -> Result<Self, CudaError> {
        let layout = key.frame.unwrap_or(PixelLayout::packed(PixelFormat::Rgb, key.input_size));
        let shape = network.plan.output();
        let cells = shape.size(key.input_size).area();
        let input_bytes = within_limit(layout.byte_len())?;
        // Each cell has its logits and one label.
        let output_bytes = within_limit(cells * (shape.channels + 1))?;

        let input = network.gpu.allocate_pinned(input_bytes)?;
        let output = network.gpu.allocate_pinned(output_bytes)?;

        let mut builder = ProgramBuilder { network, buffers: Vec::new(), launches: Vec::new() };
        let frame = builder.allocate(input_bytes)?;
        // The padding is copied too, so it must have a value.
        let results = builder.upload(&vec![0u8; output_bytes.next_multiple_of(VECTOR_BYTES)])?;
        let tensors = builder.allocate_tensors(key.input_size)?;
        builder.copy(input.address, frame, input_bytes);
        builder.convert_and_resize(frame, layout, tensors[0])?;
        if key.frame.is_some() {
            builder.stretch_contrast(tensors[0])?;
        }
        for pass in &network.schedule.passes {
            let mut launch = pass_launch(network, pass, &tensors);
            launch.step = Some(pass.step);
            builder.launches.push(launch);
        }
        builder.classify(tensors[tensors.len() - 1], key.logit_biases, results)?;
        builder.copy(results, output.address, output_bytes);

        // SAFETY: the builder sizes each buffer by the tensors that it holds. The program keeps those buffers,
        // and the engine drops the program before the network's weights.
        let graph = unsafe { Graph::capture(&network.gpu, &builder.launches) }?;
        Ok(Self {
            frame: key.frame,
            input_size: key.input_size,
            logit_biases: key.logit_biases.into(),
            graph,
            launches: builder.launches,
            input,
            output,
            _buffers: builder.buffers,
        })
    }

    pub(super) fn key(&self) -> ProgramKey<'_> {
        ProgramKey { frame: self.frame, input_size: self.input_size, logit_biases: &self.logit_biases }
    }

    /// The logits, and after them the labels, for the frame that `write_input` writes.
    pub(super) fn run(&mut self, write_input: impl FnOnce(&mut [u8])) -> Result<&[u8], CudaError> {
        write_input(self.input.bytes());
        self.graph.run()?;
        Ok(self.output.bytes())
    }
}

fn within_limit(bytes: usize) -> Result<usize, CudaError> {
    if bytes <= MAX_BYTES { Ok(bytes) } else { Err(CudaError::TooLarge) }
}

/// Collects a program's launches, and the buffers that they use.
struct ProgramBuilder<'a> {
    network: &'a DeviceNetwork,
    buffers: Vec<Buffer>,
    launches: Vec<Launch>,
}

impl ProgramBuilder<'_> {
    /// Keeps a buffer alive for the program, and returns its address.
    fn keep(&mut self, buffer: Buffer) -> u64 {
        let address = buffer.address;
        self.buffers.push(buffer);
        address
    }

    /// The address of new memory for this number of bytes, padded to whole vectors.
    fn allocate(&mut self, bytes: usize) -> Result<u64, CudaError> {
        let buffer = self.network.gpu.allocate(within_limit(bytes)?.next_multiple_of(VECTOR_BYTES))?;
        Ok(self.keep(buffer))
    }

    /// The address of a copy of `values`.
    fn upload<T: Copy>(&mut self, values: &[T]) -> Result<u64, CudaError> {
        let buffer = self.network.gpu.upload(values)?;
        Ok(self.keep(buffer))
    }

    /// The tensor for each step's result. Steps that share a buffer in the schedule share an address.
    fn allocate_tensors(&mut self, input_size: Size) -> Result<Vec<Tensor>, CudaError> {
        let DeviceNetwork { plan, schedule, .. } = self.network;
        let shapes = plan.steps.iter().map(|step| step.shape);
        let mut tensors: Vec<_> =
            shapes.map(|shape| Tensor::unallocated(shape.size(input_size), shape.channels)).collect();
        for buffer in 0..schedule.buffer_count() {
            let steps = (0..plan.steps.len()).filter(|&step| schedule.step_buffers[step] == Some(buffer));
            let largest = steps.clone().map(|step| tensors[step].quad_count()).max().unwrap_or(1);
            let address = self.allocate(QUAD * largest)?;
            for step in steps {
                tensors[step].quads = address;
            }
        }
        Ok(tensors)
    }

    fn copy(&mut self, from: u64, to: u64, bytes: usize) {
        let count = bytes.div_ceil(VECTOR_BYTES);
        self.launches.push(Launch::with_threads("copy", count, launch::CopyVectors { from, to, count: count as i32 }));
    }

    /// Adds the launches that take the camera's bytes to RGB at the size of `output`.
    fn convert_and_resize(&mut self, bytes: u64, layout: PixelLayout, output: Tensor) -> Result<(), CudaError> {
        let mut converted = Tensor::unallocated(layout.size, 3);
        let needs_resize = layout.size != output.size();
        converted.quads = if needs_resize { self.allocate(QUAD * converted.quad_count())? } else { output.quads };
        let format = FORMATS.iter().position(|&format| format == layout.format).expect("frame.cuh has every format");
        let ColourMatrix { black, gain, blue, red, .. } = layout.colours;
        let convert = launch::Convert {
            bytes,
            output: converted,
            format: format as i32,
            stride: layout.stride as i32,
            black,
            gain,
            blue,
            red,
        };
        self.launches.push(Launch::with_threads("convert", converted.quad_count(), convert));
        if needs_resize {
            let columns = self.upload_filter(layout.size.width, output.size().width)?;
            let rows = self.upload_filter(layout.size.height, output.size().height)?;
            let resize = launch::Resize { input: converted, output, columns, rows };
            self.launches.push(Launch::with_threads("resize", output.quad_count(), resize));
        }
        Ok(())
    }

    /// The filter that resizes one axis from `inputs` pixels to `outputs`.
    fn upload_filter(&mut self, inputs: usize, outputs: usize) -> Result<launch::Filter, CudaError> {
        let mut spans = Vec::new();
        for (first, weights) in ResizeFilter::new(inputs, outputs).spans() {
            spans.push(first as i32);
            spans.extend(weights.iter().copied().map(i32::from));
        }
        Ok(launch::Filter { spans: self.upload(&spans)?, taps: (spans.len() / outputs - 1) as i32 })
    }

    /// Adds the launches that stretch an image's contrast in place, and make its values signed.
    fn stretch_contrast(&mut self, image: Tensor) -> Result<(), CudaError> {
        let histogram = self.upload(&[0i32; BYTE_VALUES])?;
        let table = self.allocate(size_of::<[i32; BYTE_VALUES]>())?;
        let contrast = launch::Contrast { image, histogram, table };
        let samples = image.size().width.div_ceil(SAMPLE_STEP) * image.size().height.div_ceil(SAMPLE_STEP);
        self.launches.extend([
            Launch::with_threads("build_histogram", samples, contrast),
            Launch::with_threads("build_contrast_table", THREADS, contrast),
            Launch::with_threads("stretch_contrast", image.quad_count(), contrast),
        ]);
        Ok(())
    }

    /// Adds the launch that writes the biased logits, and after them the labels, to `output_address`.
    fn classify(&mut self, logits: Tensor, logit_biases: &[i8], output_address: u64) -> Result<(), CudaError> {
        let cells = logits.positions();
        let channels = self.network.plan.output().channels;
        let classify = launch::Classify {
            input: logits,
            logit_biases: self.upload(logit_biases)?,
            logits: output_address,
            labels: output_address + (cells * channels) as u64,
            classes: logit_biases.len() as i32,
            channels: channels as i32,
        };
        self.launches.push(Launch::with_threads("classify", cells, classify));
        Ok(())
    }
}

/// The launch that computes one pass. `tensors` holds each step's result.
fn pass_launch(network: &DeviceNetwork, pass: &Pass, tensors: &[Tensor]) -> Launch {
    let step = &network.plan.steps[pass.step];
    let input = tensors[step.inputs[0]];
    let output = tensors[pass.result];
    let light_op =
        |kernel, addend| Launch::with_threads(kernel, output.quad_count(), launch::LightOp { input, output, addend });
    match step.op {
        IntegerOp::Input => unreachable!("the schedule has no pass for the input"),
        IntegerOp::Conv(_) => {
            let conv = network.convs[pass.step].as_ref().expect("every convolution is uploaded");
            let addend = match pass.fused_add {
                Some(add) => Addend {
                    tensor: tensors[add.addend],
                    shift: add.shift,
                    factor_of_first: add.conv_factor,
                    factor: add.addend_factor,
                    min_value: add.min_value.into(),
                },
                None => Addend::default(),
            };
            conv.launch(input, output, addend, network.tiling.choose(&input, &output, conv.steps))
        }
        IntegerOp::Add { factors: [factor_of_first, factor] } => {
            let tensor = tensors[step.inputs[1]];
            light_op("add", Addend { tensor, shift: 0, factor_of_first, factor, min_value: step.min_value.into() })
        }
        IntegerOp::AveragePool => light_op("average_pool", Addend::default()),
        IntegerOp::MaxPool => light_op("max_pool", Addend::default()),
        IntegerOp::Upsample => light_op("upsample", Addend::default()),
    }
}
