//! `clutch gait`: learning a trot in the simulator, and checking it on floors that it did not learn on, with nominal
//! servos and with weak ones.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};
use clutch_control::body::spotmicro::{Gait, GaitPattern};
use clutch_control::body::{BaseKind, BodyConfig};
use clutch_platform::{OutputError, OutputFile, OutputKind, OutputPath};
use clutch_sim::{ServoModel, WalkStats};
use plotters::prelude::*;
use serde_json::json;
use toml_edit::Value;

use crate::config::{Config, ConfigEditor};
use crate::options::Options;
use crate::output::{self, rounded};

/// The length of the bar in the log for a speed of 1 m/s, in characters.
const BAR_SCALE: f64 = 200.0;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Of ten gaits each; 0 only checks the configured gait
    #[arg(long, value_name = "N", default_value_t = 30)]
    generations: usize,
    /// Walks on unseen floors with unseen loads, afterwards: N with the modelled servos, and N with weak, late ones
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    checks: u64,
    /// Where the chance of learning comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Set [gait] in this configuration, unless a check ended in a fall. Replacing a gait there takes --overwrite
    #[arg(long, value_name = "FILE")]
    out: Option<OutputPath>,
    /// Draw the learning curve into this SVG file
    #[arg(long, value_name = "FILE", default_value = "gait.svg")]
    curve: OutputPath,
    /// Print JSON: an object for each generation, and then the checks
    #[arg(long)]
    json: bool,
}

/// How a gait walks on floors that it did not learn on.
struct Checks {
    /// The number of walks behind each of the others.
    count: u64,
    nominal: WalkStats,
    weak: WalkStats,
    /// The trot that learning starts from, on nominal servos.
    baseline: WalkStats,
}

impl Checks {
    fn run(body: &BodyConfig, baseline_body: &BodyConfig, count: u64) -> Self {
        let trials = [(body, ServoModel::NOMINAL), (body, ServoModel::WEAK), (baseline_body, ServoModel::NOMINAL)];
        let [nominal, weak, baseline] = std::thread::scope(|threads| {
            trials
                .map(|(body, servos)| threads.spawn(move || WalkStats::on_unseen_terrain(body, servos, count)))
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        Self { count, nominal, weak, baseline }
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let mut body = options.config()?.robot.simulated_body(Some(BaseKind::SpotMicro), None);
    let learns = arguments.generations > 0;
    // Checking the gait of the very file that would get it changes nothing.
    let has_this_gait = |file: &Path| {
        ConfigEditor::has_keys(file, "gait")
            && Config::read(file).is_ok_and(|config| config.robot.body.spotmicro.gait == body.spotmicro.gait)
    };
    let out = arguments.out.as_deref().filter(|file| learns || !has_this_gait(file));
    if let Some(file) = out {
        claim_config(file, options)?;
    }
    let interrupted = super::interrupt_flag()?;
    let mut baseline_body = body.clone();
    baseline_body.spotmicro.gait = Gait::INITIAL_TROT;
    if learns {
        let curve = options.outputs.claim(&arguments.curve, OutputKind::Report)?;
        body.spotmicro.gait = learn(&baseline_body, arguments, &curve, &interrupted)?;
    }

    let checks = Checks::run(&body, &baseline_body, arguments.checks);
    print_result(&body.spotmicro.gait, &checks, arguments.json)?;
    // The walk is documented to need servos of full strength.
    let weak_falls = if body.spotmicro.gait.pattern == GaitPattern::Walk { 0 } else { checks.weak.falls };
    ensure!(
        checks.nominal.falls + weak_falls == 0,
        "in {} checks each, the gait fell {} times with the modelled servos and {} times with weak ones; learn again \
         with another --seed",
        checks.count,
        checks.nominal.falls,
        checks.weak.falls
    );

    let Some(file) = out else { return Ok(()) };
    ConfigEditor::update(file, |editor| {
        for (key, value) in config_entries(&body.spotmicro.gait) {
            editor.set("gait", key, value)?;
        }
        Ok(())
    })
}

/// A gait may have been measured on the robot, so it is not replaced unasked.
fn claim_config(file: &Path, options: &Options) -> Result<()> {
    ConfigEditor::claim(file, &options.outputs)?;
    if file.exists() {
        Config::read(file)?;
    }
    let has_gait =
        OutputError::Exists { path: file.into(), reason: "has a [gait], which cannot be made again cheaply" };
    ensure!(options.overwrite || !ConfigEditor::has_keys(file, "gait"), has_gait);
    Ok(())
}

/// Learns a gait, starting from the body's own. It reports each generation, and writes the learning curve.
fn learn(body: &BodyConfig, arguments: &Arguments, curve: &OutputFile, interrupted: &AtomicBool) -> Result<Gait> {
    let mut speeds = Vec::new();
    let gait = learn_gait(body, arguments.seed, |_, stats| {
        let generation = speeds.len();
        speeds.push(stats.speed);
        let was_reported = report_generation(generation, stats, arguments.json).is_ok();
        was_reported && generation < arguments.generations && !interrupted.load(Relaxed)
    })?;
    ensure!(!interrupted.load(Relaxed), "learning was interrupted, and nothing is written");
    let mut svg = String::new();
    draw_learning_curve(&mut svg, &speeds)?;
    curve.write(svg.as_bytes())?;
    Ok(gait)
}

#[cfg(feature = "gait-learning")]
fn learn_gait(body: &BodyConfig, seed: u64, should_continue: impl FnMut(&Gait, &WalkStats) -> bool) -> Result<Gait> {
    Ok(clutch_sim::learn_gait(body, seed, should_continue))
}

#[cfg(not(feature = "gait-learning"))]
fn learn_gait(_body: &BodyConfig, _seed: u64, _should_continue: impl FnMut(&Gait, &WalkStats) -> bool) -> Result<Gait> {
    anyhow::bail!(
        "this build cannot learn gaits; build with the feature `gait-learning`, as `./run build` and `cargo install` do"
    )
}

fn report_generation(generation: usize, stats: &WalkStats, as_json: bool) -> Result<()> {
    let bar = "#".repeat((stats.speed * BAR_SCALE) as usize);
    tracing::info!("generation {generation:3}: {:.3} m/s {bar}", stats.speed);
    if as_json {
        output::line(json!({"generation": generation, "speed": rounded(stats.speed, 4), "falls": stats.falls}))?;
    }
    Ok(())
}

/// The keys and values of the table `[gait]`.
fn config_entries(gait: &Gait) -> [(&'static str, Value); 9] {
    [
        ("style", format!("{:?}", gait.pattern).to_lowercase().into()),
        ("speed_m_s", gait.speed.into()),
        ("period_s", gait.period.into()),
        ("duty", gait.duty.into()),
        ("lift_m", gait.lift.into()),
        ("height_m", gait.height.into()),
        ("stance_m", Value::from_iter([gait.foot_offset.forward, gait.foot_offset.outward])),
        ("levelling_hz", gait.levelling.into()),
        ("travel", gait.odometry_scale.into()),
    ]
}

fn print_result(gait: &Gait, checks: &Checks, as_json: bool) -> Result<()> {
    let Checks { count, nominal, weak, baseline } = checks;
    let gain = nominal.speed / baseline.speed;
    let table: String = config_entries(gait).iter().map(|(key, value)| format!("\n{key} = {value}")).collect();
    if as_json {
        let mut result = stats_as_json(nominal);
        result["weak"] = stats_as_json(weak);
        result["checks"] = json!(count);
        result["first_speed"] = json!(rounded(baseline.speed, 4));
        result["gain"] = json!(rounded(gain, 2));
        result["gait"] = json!(table.parse::<toml::Table>()?);
        return output::line(result);
    }
    tracing::info!("in {count} simulated walks on unseen floors, with the modelled servos: {}", describe(nominal));
    tracing::info!("in as many with servos 30% weaker and twice as late: {}", describe(weak));
    tracing::info!("the modelled speed is {gain:.2} times the first trot's {:.3} m/s", baseline.speed);
    output::line(format_args!("[gait]{table}"))
}

fn stats_as_json(stats: &WalkStats) -> serde_json::Value {
    json!({
        "falls": stats.falls,
        "speed": rounded(stats.speed, 4),
        "slowest": rounded(stats.min_speed, 4),
        "travel": rounded(stats.travel, 3),
        "turn_rate_deg_s": rounded(stats.turn_rate.to_degrees(), 1),
        "drift": rounded(stats.drift, 4),
        "sway_deg": rounded(stats.sway.to_degrees(), 2),
        "worst_tilt_deg": rounded(stats.max_tilt.to_degrees(), 1),
    })
}

fn describe(stats: &WalkStats) -> String {
    let WalkStats { speed, min_speed, travel, falls, .. } = stats;
    let turn_rate = stats.turn_rate.to_degrees();
    let sway = stats.sway.to_degrees();
    let tilt = stats.max_tilt.to_degrees();
    format!(
        "{speed:.3} m/s, the slowest {min_speed:.3}; {travel:.2} of each step travelled; turns at {turn_rate:.0}° a \
         second; {sway:.1}° of sway, and {tilt:.0}° at worst; {falls} falls"
    )
}

fn draw_learning_curve(svg: &mut String, speeds: &[f64]) -> Result<()> {
    let axis_top = 1.15 * speeds.iter().copied().fold(0.1, f64::max);
    let canvas = SVGBackend::with_string(svg, (800, 450)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption("Speed with a full basket, in simulation", ("sans-serif", 24))
        .margin(15)
        .x_label_area_size(50)
        .y_label_area_size(65)
        .build_cartesian_2d(0..speeds.len() - 1, 0.0..axis_top)?;
    chart
        .configure_mesh()
        .light_line_style(WHITE)
        .label_style(("sans-serif", 16))
        .x_desc("generation")
        .y_desc("m/s")
        .draw()?;
    chart.draw_series(LineSeries::new(speeds.iter().copied().enumerate(), BLUE.stroke_width(2)))?;
    Ok(())
}
