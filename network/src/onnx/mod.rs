//! Models as ONNX files, within the quantisation rules that TensorRT accepts.
//!
//! Every result and every float weight passes through a QuantizeLinear and DequantizeLinear pair, signed
//! and with zero points of 0; biases stay float. The [`Metadata`](crate::Metadata) is JSON under one key.

mod proto;
mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

/// The version of what the metadata and the outputs mean.
pub(crate) const FORMAT: u64 = 1;
const METADATA_KEY: &str = "clutch";
const INPUT_NAME: &str = "image";
const OUTPUT_NAME: &str = "logits";

use crate::{Conv, Op};
use proto::Attribute;

/// An operation's ONNX name and attributes. The writer writes these, and the reader insists on them.
fn signature(op: &Op) -> (&'static str, Vec<Attribute>) {
    let window = |side: usize, stride: usize, padding: usize| {
        vec![
            Attribute::ints("kernel_shape", &[side; 2]),
            Attribute::ints("strides", &[stride; 2]),
            Attribute::ints("pads", &[padding; 4]),
        ]
    };
    match op {
        Op::Input => ("", Vec::new()),
        Op::Conv(conv @ Conv { kernel, stride, dilation, .. }) => (
            "Conv",
            [window(*kernel, *stride, conv.padding()), vec![Attribute::ints("dilations", &[*dilation; 2])]].concat(),
        ),
        Op::Add => ("Add", Vec::new()),
        Op::AveragePool => ("AveragePool", window(2, 2, 0)),
        Op::MaxPool => ("MaxPool", window(3, 2, 1)),
        Op::Upsample => {
            let texts =
                [("mode", "nearest"), ("coordinate_transformation_mode", "asymmetric"), ("nearest_mode", "floor")];
            ("Resize", texts.map(|(name, text)| Attribute::text(name, text)).into())
        }
    }
}
