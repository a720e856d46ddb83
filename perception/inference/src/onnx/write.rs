//! Writing a model as ONNX.

use clutch_image::Size;
use prost::Message;

use super::proto::{self, Attribute};
use super::{
    FLOOR_FORMAT, FORMAT, INPUT_NAME, METADATA_KEY, OUTPUT_NAME, UPSAMPLE_SCALES, attributes, checksum, op_type,
};
use crate::{Metadata, Model, Node, Op};

const OPSET: i64 = 13;
/// The version of the container that came with that opset.
const IR_VERSION: i64 = 7;

/// The model's file, declared for an input of this size.
pub(crate) fn write(model: &Model, size: Size) -> Vec<u8> {
    let graph = onnx_graph(model, size);

    #[derive(serde::Serialize)]
    struct Versioned<'a> {
        format: u64,
        checksum: u32,
        #[serde(flatten)]
        metadata: &'a Metadata,
    }
    let Metadata { floor, classes, second_look, .. } = model.metadata();
    let has_priors = classes.iter().any(|class| class.prior_cells > 0.0);
    let format = if floor.is_some() || has_priors || *second_look { FLOOR_FORMAT } else { FORMAT };
    let metadata = serde_json::to_string(&Versioned { format, checksum: checksum(&graph), metadata: model.metadata() });
    let file = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "clutch".into(),
        graph: Some(graph),
        opset_import: vec![proto::OperatorSet { domain: Some(String::new()), version: OPSET }],
        metadata_props: vec![proto::Property {
            key: METADATA_KEY.into(),
            value: metadata.expect("metadata is plain data"),
        }],
    };
    file.encode_to_vec()
}

fn onnx_graph(model: &Model, size: Size) -> proto::Graph {
    let nodes = &model.graph().nodes;
    let output = model.plan().output();
    let mut graph = proto::Graph {
        name: "clutch".into(),
        input: vec![value_info(INPUT_NAME, 3, size)],
        output: vec![value_info(OUTPUT_NAME, output.channels, output.size(size))],
        ..proto::Graph::default()
    };
    let mut result_names: Vec<String> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let inputs = node.inputs.iter().map(|&input| result_names[input].clone()).collect();
        let unquantised = graph.add_layer(node, inputs);
        let is_last = index + 1 == nodes.len();
        let name = if is_last { OUTPUT_NAME.into() } else { format!("{}.dequantised", node.name) };
        result_names.push(graph.add_quantise_pair(&unquantised, &[node.scale], &[], name));
    }
    graph
}

fn value_info(name: &str, channels: usize, size: Size) -> proto::ValueInfo {
    let dim = [1, channels, size.height, size.width].map(|side| proto::Dimension { dim_value: side as i64 }).into();
    let tensor_type = Some(proto::TensorType { elem_type: proto::FLOAT, shape: Some(proto::Shape { dim }) });
    proto::ValueInfo { name: name.into(), kind: Some(proto::Type { tensor_type }) }
}

/// Each method adds to the graph, and returns the name of the value that it made.
impl proto::Graph {
    /// Adds one of our nodes with its constants and its ReLU. The result is not yet quantised.
    fn add_layer(&mut self, node: &Node, mut inputs: Vec<String>) -> String {
        let Some(op_type) = op_type(&node.op) else { return INPUT_NAME.into() };
        let name = &node.name;
        match &node.op {
            Op::Conv(conv) => {
                let shape = [conv.outputs(), conv.inputs(), conv.kernel, conv.kernel];
                let per_channel = [conv.outputs()];
                let weights = self.add_floats(format!("{name}.weight"), &shape, &conv.weights);
                let dequantised = format!("{weights}.dequantised");
                inputs.push(self.add_quantise_pair(&weights, &conv.weight_scales, &per_channel, dequantised));
                inputs.push(self.add_floats(format!("{name}.bias"), &per_channel, &conv.bias));
            }
            Op::Upsample => {
                // An empty name leaves out the optional region of interest.
                inputs.push(String::new());
                inputs.push(self.add_floats(format!("{name}.factors"), &[4], &UPSAMPLE_SCALES));
            }
            _ => {}
        }
        let result = self.add_node(op_type, inputs, attributes(&node.op), name.clone());
        if node.relu { self.add_node("Relu", vec![result], Vec::new(), format!("{name}.relu")) } else { result }
    }

    fn add_node(&mut self, op_type: &str, input: Vec<String>, attribute: Vec<Attribute>, name: String) -> String {
        self.node.push(proto::Node {
            input,
            output: vec![name.clone()],
            name: name.clone(),
            op_type: op_type.into(),
            attribute,
        });
        name
    }

    fn add_constant(&mut self, name: String, shape: &[usize], data_type: i32, raw_data: Vec<u8>) -> String {
        let dims = shape.iter().map(|&side| side as i64).collect();
        self.initializer.push(proto::Tensor { dims, data_type, name: name.clone(), raw_data });
        name
    }

    fn add_floats(&mut self, name: String, shape: &[usize], values: &[f32]) -> String {
        self.add_constant(name, shape, proto::FLOAT, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Passes `value` through QuantizeLinear and DequantizeLinear. `shape` is the shape of the scales: empty for
    /// one scale, or the number of output channels for one scale each.
    fn add_quantise_pair(&mut self, value: &str, scales: &[f32], shape: &[usize], result: String) -> String {
        let scale = self.add_floats(format!("{value}.scale"), shape, scales);
        let zero = self.add_constant(format!("{value}.zero"), shape, proto::INT8, vec![0; scales.len()]);
        let axis = if shape.is_empty() { Vec::new() } else { vec![Attribute::int("axis", 0)] };
        let inputs = |value: String| vec![value, scale.clone(), zero.clone()];
        let integers =
            self.add_node("QuantizeLinear", inputs(value.into()), axis.clone(), format!("{value}.quantised"));
        self.add_node("DequantizeLinear", inputs(integers), axis, result)
    }
}
