//! `clutch gait`: learning a trot in the simulator, and checking it on floors that it did not learn on.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use clutch_control::body::Gait;
use clutch_sim::{Walks, learn_gait};
use plotters::prelude::*;
use serde_json::json;
use toml_edit::Value;

use crate::config::Edit;
use crate::options::Options;
use crate::output::{self, rounded};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Of ten gaits each; 0 only checks the configured gait
    #[arg(long, value_name = "N", default_value_t = 30)]
    generations: usize,
    /// Walks on unseen floors with unseen loads, afterwards
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    checks: u64,
    /// Where the chance of learning comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Set [gait] in this configuration, unless a check ended in a fall
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the learning curve into this SVG file
    #[arg(long, value_name = "FILE", default_value = "gait.svg")]
    curve: PathBuf,
    /// Print JSON: an object for each generation, and then the checks
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (mut body, interrupted, mut speeds) = (options.config()?.robot.body, super::interruption()?, Vec::new());
    let mut first = body.clone();
    first.gait = Gait::FIRST_TROT;
    if arguments.generations > 0 {
        body.gait = learn_gait(&first, arguments.seed, |_, walks| {
            let (generation, speed, bar) = (speeds.len(), walks.speed, "#".repeat((walks.speed * 200.0) as usize));
            speeds.push(speed);
            tracing::info!("generation {generation:3}: {speed:.3} m/s {bar}");
            let line = json!({"generation": generation, "speed": rounded(speed, 4), "falls": walks.falls});
            (!arguments.json || output::line(line).is_ok())
                && generation < arguments.generations
                && !interrupted.load(Relaxed)
        });
        ensure!(!interrupted.load(Relaxed), "learning was interrupted, and nothing is written");
        output::file(&arguments.curve, curve(&speeds)?.as_bytes())?;
    }
    let (before, after) = std::thread::scope(|threads| {
        let before = threads.spawn(|| Walks::unseen(&first, arguments.checks));
        let after = Walks::unseen(&body, arguments.checks);
        (before.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), after)
    });
    print(arguments, &body.gait, before, after)?;
    ensure!(
        after.falls == 0,
        "the gait fell in {} of {} checks; learn again with another --seed",
        after.falls,
        arguments.checks
    );
    let set = |edit: &mut Edit| keys(&body.gait).into_iter().try_for_each(|(key, value)| edit.set("gait", key, value));
    arguments.out.as_ref().map_or(Ok(()), |file| Edit::apply(file, set))
}

fn keys(gait: &Gait) -> [(&'static str, Value); 9] {
    [
        ("style", format!("{:?}", gait.style).to_lowercase().into()),
        ("speed_m_s", gait.speed.into()),
        ("period_s", gait.period.into()),
        ("duty", gait.duty.into()),
        ("lift_m", gait.lift.into()),
        ("height_m", gait.height.into()),
        ("stance_m", gait.stance.into_iter().collect()),
        ("levelling_hz", gait.levelling.into()),
        ("travel", gait.travel.into()),
    ]
}

fn print(arguments: &Arguments, gait: &Gait, before: Walks, after: Walks) -> Result<()> {
    let (Walks { speed, slowest, sway, falls, .. }, gain, checks) =
        (after, after.speed / before.speed, arguments.checks);
    let table: String = keys(gait).iter().map(|(key, value)| format!("\n{key} = {value}")).collect();
    if arguments.json {
        return output::line(json!({
            "checks": checks, "falls": falls, "speed": rounded(speed, 4), "slowest": rounded(slowest, 4),
            "first_speed": rounded(before.speed, 4), "gain": rounded(gain, 2), "drift": rounded(after.drift, 4), "sway_deg": rounded(sway.to_degrees(), 2),
            "gait": table.parse::<toml::Table>()?,
        }));
    }
    tracing::info!(
        "in {checks} simulated walks on unseen floors: {speed:.3} m/s, the slowest {slowest:.3}; {gain:.2} times the first \
         trot's {:.3}; {:.1}° of sway; {falls} falls",
        before.speed,
        sway.to_degrees()
    );
    output::line(format_args!("[gait]{table}"))
}

fn curve(speeds: &[f64]) -> Result<String> {
    let mut svg = String::new();
    let sheet = SVGBackend::with_string(&mut svg, (800, 450)).into_drawing_area();
    sheet.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&sheet);
    chart
        .caption("Speed with a full basket, in simulation", ("sans-serif", 24))
        .margin(15)
        .x_label_area_size(50)
        .y_label_area_size(65);
    let mut chart =
        chart.build_cartesian_2d(0..speeds.len() - 1, 0.0..1.15 * speeds.iter().copied().fold(0.1, f64::max))?;
    chart
        .configure_mesh()
        .light_line_style(WHITE)
        .label_style(("sans-serif", 16))
        .x_desc("generation")
        .y_desc("m/s")
        .draw()?;
    chart.draw_series(LineSeries::new(speeds.iter().copied().enumerate(), BLUE.stroke_width(2)))?;
    drop((chart, sheet));
    Ok(svg)
}
