//! `clutch web`: the owner's page, with the history, the schedules and MQTT; and who may use it.

mod access;
mod installation;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clutch_bus::{Bus, Endpoint};
use clutch_control::body::so101::hand_eye::MARKER_SIDE;
use clutch_inference::{Detector, Model, ModelRegistry};
use clutch_perception::marker_sheet;
use clutch_web::{Printout, WebService};
use installation::RealRobot;
use sd_notify::NotifyState;

use super::calibrate;
use crate::config::{self, MISSION_EGG_SCORE};
use crate::engine::EngineOptions;
use crate::heartbeat::notify_systemd;
use crate::options::Options;
use crate::output;

const WATCHDOG_PERIOD: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    /// Where to serve the page. Beyond loopback it takes TLS, and only paired devices
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = parse_address)]
    listen: SocketAddr,
    /// The controller [default: the configuration's, or tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<Endpoint>,
    #[command(subcommand)]
    access: Option<access::Command>,
}

#[derive(Debug, Default, clap::Args)]
pub struct WebFlag {
    /// Also serve the owner's page here, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub web: Option<SocketAddr>,
}

/// A port alone is one on loopback.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    let on_loopback = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "give an address with its port, such as 127.0.0.1:8080")
}

/// Where the page's files are: beside the stop file, as all that belongs to one robot is.
pub fn folder(config_file: Option<&Path>) -> Result<PathBuf> {
    Ok(config::read_stop_file(config_file)?.with_file_name("web"))
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    if let Some(command) = &arguments.access {
        return access::run(options, command);
    }
    let interrupted = super::interrupt_flag()?;
    let service = start(options, arguments.listen, arguments.connect, false)?;
    notify_systemd(NotifyState::Ready);
    while !interrupted.load(Relaxed) {
        ensure!(service.is_running(), "the history and the schedules have failed; see above");
        notify_systemd(NotifyState::Watchdog);
        std::thread::sleep(WATCHDOG_PERIOD);
    }
    Ok(())
}

/// Serves the page of a real robot. A mistake in the configuration does not keep it from starting, since the page says
/// what that mistake is.
pub fn start(
    options: &Options,
    address: SocketAddr,
    controller: Option<Endpoint>,
    prints_json: bool,
) -> Result<WebService> {
    let config_file = options.config.as_deref();
    let bus = Bus::open(None, Some(controller.map_or_else(|| config::read_endpoint(config_file), Ok)?))?;
    let robot = RealRobot { program: Program::find()?, config_file: config_file.map(std::path::absolute).transpose()? };
    let service = WebService::start(address, &folder(config_file)?, &bus, Arc::new(robot))?;
    // A service's output goes to the journal, where no code should lie about.
    announce(&service, service.access().devices()?.is_empty(), prints_json)?;
    Ok(service)
}

/// Prints the address to open. If that takes pairing and `invites` is set, it comes with a code.
pub fn announce(service: &WebService, invites: bool, prints_json: bool) -> Result<()> {
    let address = service.address();
    let text = match address.ip().is_loopback() {
        true => format!("open http://{address}/"),
        false if invites => access::describe(&service.access().invite(address)?)?,
        false => format!("paired devices can open https://{address}/"),
    };
    if prints_json {
        tracing::info!("{text}");
        return Ok(());
    }
    output::line(text)
}

/// This program, for the page to run its commands.
pub struct Program(PathBuf);

impl Program {
    /// It is looked up once, since the kernel forgets its name when an upgrade replaces it.
    pub fn find() -> Result<Self> {
        Ok(Self(std::env::current_exe().context("cannot find this program's own file")?))
    }

    pub fn command(&self) -> Command {
        Command::new(&self.0)
    }
}

/// The model in use as a mission has it, on one thread of the processor.
pub fn review_detector(egg_score: Option<f32>) -> Result<Detector> {
    let model = ModelRegistry::open()?.file_in_use().map_or_else(|| Ok(Model::bundled()), |file| Model::read(&file))?;
    let mut detector = Detector::new(&model, Box::new(EngineOptions::one_cpu_thread().cpu(&model)?));
    detector.set_threshold(clutch_dataset::EGG, egg_score.unwrap_or(MISSION_EGG_SCORE));
    Ok(detector)
}

pub fn printout(printout: Printout, marker_side: f64) -> Result<String> {
    Ok(match printout {
        Printout::Marker(id) => marker_sheet::to_svg(id, marker_side)?,
        Printout::Board => calibrate::DEFAULT_BOARD.to_svg(),
        Printout::Card => marker_sheet::card_to_svg(MARKER_SIDE),
    })
}
