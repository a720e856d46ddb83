//! `clutch control`: the control node, on the robot's own servos or on someone else's base.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use clutch_bus::messages::{Overview, Status};
use clutch_bus::{Bus, Endpoint, MonotonicClock, Rate};
use clutch_control::body::Body;
use clutch_control::{CONTROL_PERIOD, ControlNode, FollowerReport, Job, Report, Scheduling, SupervisorDevices};
use serde_json::json;

use crate::config::Config;
use crate::heartbeat::Heartbeat;
use crate::lending::{self, Device, Tenure};
use crate::mission_status::{self, WithReason};
use crate::options::Options;
use crate::output::{self, rounded};
use crate::power_off;
use crate::printer::Printer;
use crate::ros2;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each change of the mission's state; with no pen, for each frame acted on
    #[arg(long)]
    json: bool,
    /// Listen for perception and the body here [default: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    listen: Option<Endpoint>,
    /// Connect to a listener, such as `clutch replay --listen`, instead
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<Endpoint>,
    /// Wait for `clutch send start`, as the controller always does
    #[arg(long = "idle")]
    _idle: bool,
}

/// How the controller says what it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    Json,
    Lines,
    /// In the log, where standard output is perception's.
    Log,
}

/// What goes to the printing thread.
enum Update {
    Mission(Status),
    Following {
        report: FollowerReport,
        previous: Option<FollowerReport>,
    },
    /// Without a pen: what the intent does not say, such as why frames are refused.
    Notice(String),
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let format = if arguments.json { OutputFormat::Json } else { OutputFormat::Lines };
    lending::serve(options.config.as_deref(), &[Device::Servos], &*super::interrupt_flag()?, |tenure| {
        let config = options.checked_config()?;
        let listen = arguments.listen.or(arguments.connect.is_none().then_some(config.bus.endpoint));
        run_node(&config, &config.bus.open(listen, arguments.connect)?, format, tenure)
    })
}

/// Steps the node until its tenure ends, and then until the robot lies.
pub fn run_node(config: &Config, bus: &Bus, format: OutputFormat, tenure: &Tenure) -> Result<()> {
    let (job, purpose) = match &config.pen {
        None => (Job::Follow(config.steering), "to steer for the nearest egg, on clutch/cmd_vel"),
        Some(pen) => {
            let purpose = if config.robot.has_servos() {
                "for a mission on the robot's own servos"
            } else {
                "for a mission on another base, through clutch/cmd_vel and clutch/grasp"
            };
            (Job::Collect { pen: pen.clone(), config: config.mission, body: open_body(config, bus)? }, purpose)
        }
    };
    let node = start_node(job, config, bus)?;
    let _bridge = ros2::join_as_robot(config, bus)?;
    tracing::info!("ready {purpose}; nothing moves until `clutch send start`");
    let mut was_flat = false;
    drive(node, bus, format, &tenure.must_end, |overview| {
        tenure.is_on_mission.store(overview.mission.is_under_way(), Relaxed);
        if overview.flat && !was_flat {
            power_off::request(config.power.shutdown);
        }
        was_flat = overview.flat;
        false
    })
}

/// The same for any node. It also ends once an overview `is_final`.
pub fn drive(
    mut node: ControlNode,
    bus: &Bus,
    format: OutputFormat,
    interrupted: &AtomicBool,
    mut is_final: impl FnMut(&Overview) -> bool,
) -> Result<()> {
    let mut has_ended = false;
    let printer = Printer::start(move |update| print(update, format));
    let heartbeat = Heartbeat::for_control(bus)?;
    let mut rate = Rate::new(CONTROL_PERIOD);
    let mut period = CONTROL_PERIOD;
    let mut last_status = Status::default();
    let mut last_report = None;
    loop {
        let must_end = has_ended || interrupted.load(Relaxed) || printer.has_failed();
        if must_end && node.shut_down() {
            break;
        }
        let Report { status, overview, following, .. } = node.step()?;
        has_ended = has_ended || is_final(overview);
        let has_changed = mission_status::has_changed(status, &last_status);
        if has_changed {
            last_status.clone_from(status);
        }
        if let Some(report) = following {
            let notice =
                if [Status::BLIND, Status::HEN].contains(&status.reason.as_str()) { "" } else { &status.reason };
            if has_changed && !notice.is_empty() {
                printer.push(Update::Notice(notice.into()));
            }
            printer.push(Update::Following { report, previous: last_report.replace(report) });
            heartbeat.beat(WithReason(report.decision.intent, notice), period, bad_messages(bus), 0.0);
        } else {
            if has_changed {
                printer.push(Update::Mission(status.clone()));
            }
            heartbeat.beat(WithReason(status.state, &status.reason), period, bad_messages(bus), status.volts);
        }
        period = rate.sleep();
    }
    drop(node);
    super::log_dropped(bus);
    printer.finish()
}

pub fn open_body(config: &Config, bus: &Bus) -> Result<Body> {
    Ok(config.robot.body.assemble(config.robot.open()?, Some((bus, Arc::new(MonotonicClock))))?)
}

pub fn start_node(job: Job, config: &Config, bus: &Bus) -> Result<ControlNode> {
    let devices = SupervisorDevices { charger: config.power.open_charger()?, ..config.stop.open()? };
    Ok(ControlNode::new(job, devices, Scheduling::Threads, bus, Arc::new(MonotonicClock))?)
}

fn bad_messages(bus: &Bus) -> u64 {
    let dropped = bus.dropped();
    dropped.malformed + dropped.oversized
}

fn print(update: Update, format: OutputFormat) -> Result<()> {
    match update {
        Update::Mission(status) if format == OutputFormat::Json => output::line(mission_status::to_json(&status)),
        Update::Mission(status) => print_line(&mission_status::to_text(&status), format),
        Update::Following { report, previous } => print_change(report, previous, format),
        Update::Notice(notice) => print_line(&notice, OutputFormat::Log),
    }
}

/// Says how a step without a pen differs from the one before.
fn print_change(report: FollowerReport, previous: Option<FollowerReport>, format: OutputFormat) -> Result<()> {
    let FollowerReport { sequence, eggs, hens, decision, .. } = report;
    if report.late && previous.is_none_or(|previous| !previous.late) {
        tracing::warn!("frames take too long from capture to here to steer by; use smaller ones, or `replay --live`");
    }
    if format == OutputFormat::Json {
        if previous != Some(report) {
            output::line(json!({
                "sequence": sequence, "eggs": eggs, "hens": hens, "intent": decision.intent,
                "linear": rounded(decision.twist.linear.x, 4), "angular": rounded(decision.twist.angular.z, 4),
            }))?;
        }
    } else if previous.is_none_or(|previous| previous.decision.intent != decision.intent) {
        let seen = sequence.map(|frame| format!(" (frame {frame}; eggs: {eggs}, hens: {hens})"));
        print_line(&format!("{}{}", decision.intent, seen.unwrap_or_default()), format)?;
    }
    Ok(())
}

fn print_line(line: &str, format: OutputFormat) -> Result<()> {
    if format == OutputFormat::Log {
        tracing::info!("{line}");
        return Ok(());
    }
    output::line(line)
}
