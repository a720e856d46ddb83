//! Models as ONNX files, within the quantisation rules that TensorRT accepts.
//!
//! Every result and every float weight passes through a QuantizeLinear and DequantizeLinear pair, signed
//! and with zero points of 0; biases stay float. The [`Metadata`](crate::Metadata) is JSON under one key.

mod foreign;
mod proto;
mod read;
mod write;

pub(crate) use foreign::{MAX_NETWORK_BYTES, append_extension, inline_external_weights, read_extension};
use proto::Attribute;
pub(crate) use read::read;
pub(crate) use write::write;

use crate::Op;

/// The version of what the metadata and the outputs mean.
const FORMAT: u64 = 1;
/// The format version of imported networks.
pub(crate) const IMPORTED_FORMAT: u64 = 2;
/// The format version of our own networks that have an output for the floor, `prior_cells` or `second_look`.
const FLOOR_FORMAT: u64 = 3;
pub(crate) const NEWEST_FORMAT: u64 = FLOOR_FORMAT;
const METADATA_KEY: &str = "clutch";
const INPUT_NAME: &str = "image";
const OUTPUT_NAME: &str = "logits";
/// The scales of the `Resize` node that upsamples, in NCHW order.
const UPSAMPLE_SCALES: [f32; 4] = [1.0, 1.0, 2.0, 2.0];

/// A CRC-32 of all constants. Damaged weights are still numbers, and would give wrong eggs in silence.
fn checksum(graph: &proto::Graph) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for tensor in &graph.initializer {
        hasher.update(&tensor.raw_data);
    }
    hasher.finalize()
}

/// The ONNX operator for an operation. The input is not an ONNX node, so it has none.
fn op_type(op: &Op) -> Option<&'static str> {
    match op {
        Op::Input => None,
        Op::Conv(_) => Some("Conv"),
        Op::Add => Some("Add"),
        Op::AveragePool => Some("AveragePool"),
        Op::MaxPool => Some("MaxPool"),
        Op::Upsample => Some("Resize"),
    }
}

/// An operation's ONNX attributes. The writer writes these, and the reader accepts no others.
fn attributes(op: &Op) -> Vec<Attribute> {
    let window = |side: usize, stride: usize, padding: usize| {
        vec![
            Attribute::ints("kernel_shape", &[side; 2]),
            Attribute::ints("strides", &[stride; 2]),
            Attribute::ints("pads", &[padding; 4]),
        ]
    };
    match op {
        Op::Input | Op::Add => Vec::new(),
        Op::Conv(conv) => {
            let mut attributes = window(conv.kernel, conv.stride, conv.padding());
            attributes.push(Attribute::ints("dilations", &[conv.dilation; 2]));
            attributes
        }
        Op::AveragePool => window(2, 2, 0),
        Op::MaxPool => window(3, 2, 1),
        Op::Upsample => vec![
            Attribute::text("mode", "nearest"),
            Attribute::text("coordinate_transformation_mode", "asymmetric"),
            Attribute::text("nearest_mode", "floor"),
        ],
    }
}

#[cfg(test)]
mod tests {
    use clutch_image::Size;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use crate::engine::tests::random_model;
    use crate::{Engine, Model, ReferenceEngine, Tensor};

    const FIRST_FORMAT: &[u8] = include_bytes!("../../../../tests/fixtures/model-v1.onnx");

    fn output_of(model: &Model) -> Tensor {
        let side = model.plan().alignment().max(8);
        let mut input = Tensor::default();
        for (index, value) in input.reshape(Size::new(side, side), 3).iter_mut().enumerate() {
            *value = (index * 37) as i8;
        }
        let mut output = Tensor::default();
        ReferenceEngine::new(model).run(&input, &mut output).unwrap();
        output
    }

    #[test]
    fn a_written_model_reads_back_the_same() {
        let rng = &mut Pcg64Mcg::seed_from_u64(1);
        for _ in 0..100 {
            let model = random_model(rng);
            let reread = Model::from_onnx(&model.to_onnx(), "it").unwrap();
            assert!(reread.graph() == model.graph());
            assert_eq!(reread.metadata(), model.metadata());
        }
        assert!(Model::bundled().to_onnx() == Model::bundled_file());
    }

    #[test]
    fn the_first_format_opens_whole() {
        let model = Model::from_onnx(FIRST_FORMAT, "it").unwrap();
        assert_eq!(model.metadata().classes[0].name, "egg");
        assert_eq!(model.metadata().provenance["made"], "by chance");
        assert_eq!(output_of(&model).values(), [11, 23, -80, 27, 44, 19, -24, 2]);
    }

    #[test]
    fn the_format_with_a_floor_opens_whole() {
        let file = include_bytes!("../../../../tests/fixtures/model-v3-floor.onnx");
        let model = Model::from_onnx(file, "it").unwrap();
        assert_eq!(model.metadata().label_names(), ["egg", "floor"]);
        assert_eq!(model.metadata().floor.unwrap().threshold, 0.5);
        assert_eq!(output_of(&model).values(), [-2, -33, -59]);
    }

    #[test]
    fn foreign_newer_and_cut_off_files_are_refused_with_their_cause() {
        let changed = |from: &[u8], to: &[u8]| {
            let mut file = FIRST_FORMAT.to_vec();
            let at = file.windows(from.len()).rposition(|window| window == from).unwrap();
            file[at..at + to.len()].copy_from_slice(to);
            file
        };
        for (file, cause) in [
            (changed(b"clutch", b"others"), "that Clutch did not make"),
            (changed(b"\"format\":1", b"\"format\":4"), "upgrade Clutch"),
            (changed(&2f32.to_le_bytes(), &3f32.to_le_bytes()), "checksum"),
            (changed(b"Relu", b"Tanh"), "its Tanh node"),
            (FIRST_FORMAT[..900].to_vec(), "cut off"),
            (Vec::new(), "not an ONNX file"),
        ] {
            let error = Model::from_onnx(&file, "it.onnx").unwrap_err().to_string();
            assert!(error.starts_with("it.onnx: "), "{error}");
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_runs() {
        let mut rng = Pcg64Mcg::seed_from_u64(2);
        let mut refused = 0;
        for _ in 0..5000 {
            let mut file = FIRST_FORMAT.to_vec();
            let byte = [0, 1, 255, rng.random()][rng.random_range(0..4)];
            file[rng.random_range(0..FIRST_FORMAT.len())] = byte;
            match Model::from_onnx(&file, "it") {
                Ok(model) => assert_eq!(output_of(&model).channels(), 2),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 1000);
    }
}
