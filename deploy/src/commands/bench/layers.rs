//! `clutch bench --layers`: where the CPU engine's time goes.

use anyhow::{Result, ensure};
use clutch_image::{ContrastStretch, Image};
use clutch_inference::{Engine, Tensor};
use serde_json::{Value, json};

use crate::engine::EngineChoice;
use crate::options::Options;
use crate::output::{self, rounded};

/// One layer, or the sum of all.
struct LayerCost<'a> {
    name: &'a str,
    seconds: f64,
    multiplications: usize,
}

pub fn run(options: &Options, image: &Image, runs: usize, as_json: bool) -> Result<()> {
    ensure!(
        matches!(options.engine.choice, EngineChoice::Auto | EngineChoice::Cpu),
        "--layers times only Clutch's own engines; leave --engine out, or give --engine cuda"
    );
    let model = options.own_model()?;
    let mut engine = options.engine.cpu(&model)?;
    let image = image.resized(model.input_size());
    let mut input = Tensor::default();
    ContrastStretch::of(&image).write_centred(&image, input.reshape(image.size(), 3));

    // The peak is measured twice and the higher one is taken, because other programs can only lower it.
    let peak_before = engine.measure_peak_throughput();
    let layers = engine.profile(&input, runs)?;
    let peak = engine.measure_peak_throughput().max(peak_before);

    let mut costs = Vec::new();
    for layer in &layers {
        let name = &model.graph().nodes[layer.node].name;
        costs.push(LayerCost { name, seconds: layer.time.as_secs_f64(), multiplications: layer.multiplications });
    }
    costs.push(LayerCost {
        name: "all",
        seconds: costs.iter().map(|cost| cost.seconds).sum(),
        multiplications: costs.iter().map(|cost| cost.multiplications).sum(),
    });

    if as_json {
        for cost in &costs {
            output::line(cost.to_json(peak))?;
        }
        return Ok(());
    }
    let mut rows = vec![["Layer", "ms", "MMAC", "Of peak"].map(String::from).to_vec()];
    rows.extend(costs.iter().map(|cost| cost.to_row(peak)));
    output::table(&rows, 1)?;
    output::line(format_args!("peak: {:.0} GMAC a second, on {}", peak / 1e9, engine.description()))
}

impl LayerCost<'_> {
    fn milliseconds(&self) -> f64 {
        self.seconds * 1e3
    }

    /// Millions of multiply-accumulates.
    fn mmac(&self) -> f64 {
        self.multiplications as f64 / 1e6
    }

    /// `peak` is in multiplications a second.
    fn share_of(&self, peak: f64) -> f64 {
        self.multiplications as f64 / self.seconds / peak
    }

    fn to_json(&self, peak: f64) -> Value {
        json!({
            "layer": self.name,
            "median_ms": rounded(self.milliseconds(), 3),
            "mmac": rounded(self.mmac(), 3),
            "share_of_peak": rounded(self.share_of(peak), 3),
        })
    }

    fn to_row(&self, peak: f64) -> Vec<String> {
        vec![
            self.name.into(),
            format!("{:.3}", self.milliseconds()),
            format!("{:.1}", self.mmac()),
            format!("{:.0}%", self.share_of(peak) * 100.0),
        ]
    }
}
