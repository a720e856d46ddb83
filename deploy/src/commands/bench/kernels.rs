//! `clutch bench --layers --engine cuda`: where the GPU's time goes.

use anyhow::Result;
use clutch_image::{Image, PixelFormat, PixelLayout, RawFrame};
use clutch_inference::{CudaEngine, Engine};
use serde_json::json;

use crate::options::Options;
use crate::output::{self, rounded};

pub fn run(options: &Options, image: &Image, as_json: bool) -> Result<()> {
    let model = options.own_model()?;
    let mut engine = CudaEngine::new(&model)?;
    let size = model.input_size();
    let bytes = image.resized(size).to_yuyv();
    let kernels = engine.profile(RawFrame::new(PixelLayout::packed(PixelFormat::Yuyv, size), &bytes)?)?;

    let mut rows = vec![["Layer", "Kernel", "ms", "MMAC"].map(String::from).to_vec()];
    for kernel in &kernels {
        let layer = kernel.node.map(|node| model.graph().nodes[node].name.as_str());
        let milliseconds = rounded(kernel.time.as_secs_f64() * 1e3, 4);
        let mmac = rounded(kernel.multiplications as f64 / 1e6, 1);
        if as_json {
            output::line(json!({"layer": layer, "kernel": kernel.kernel, "median_ms": milliseconds, "mmac": mmac}))?;
        }
        let layer = layer.unwrap_or_default().into();
        rows.push(vec![layer, kernel.kernel.into(), format!("{milliseconds:.4}"), format!("{mmac:.1}")]);
    }
    if as_json {
        return Ok(());
    }
    output::table(&rows, 2)?;
    let seconds: f64 = kernels.iter().map(|kernel| kernel.time.as_secs_f64()).sum();
    output::line(format_args!("all: {:.3} ms, on {}", seconds * 1e3, engine.description()))
}
