//! The checks of the board and its system.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clutch_bus::Certificates;
use clutch_platform::{JetsonRelease, PowerModes, folders};
use rustix::fs::Access;

use super::System;
use super::finding::{Finding, Severity, Thresholds};
use crate::commands::web;

/// In megabytes. The robot needs the lower figure, and the higher is enough to fine-tune or record as well.
const FREE_MEMORY: Thresholds<u64> = Thresholds { fault_below: 200, warning_below: 1000 };
const FREE_DISK: Thresholds<u64> = Thresholds { fault_below: 100, warning_below: 2500 };
/// In degrees below the board's throttling point. At the lower figure the robot slows down, and at the higher it would
/// do so once it is under load.
const THERMAL_HEADROOM: Thresholds<f32> = Thresholds { fault_below: 5.0, warning_below: 15.0 };
const MIN_JETPACK: u8 = 5;
/// No release is older, so an earlier date means that the clock was never set.
const EARLIEST_YEAR: i16 = 2026;
/// The default ports of zenoh's router and of rerun, which listen on every interface unless told otherwise.
const DEFAULT_PORTS: [(u16, &str); 3] = [(7447, "zenoh"), (9876, "rerun"), (9090, "rerun's web viewer")];
/// How the names of the cameras and the GPU begin, in `/dev`.
const DEVICE_PREFIXES: [&str; 4] = ["video", "nvmap", "nvhost-gpu", "nvidiactl"];
const RENDER_NODE_PREFIX: &str = "renderD";
const GROUP_WRITE_BIT: u32 = 0o020;

pub(super) fn board(system: &System) -> Vec<Finding> {
    let Some(jetson) = system.platform.jetson() else {
        return vec![Finding::ok(format!("not a Jetson, but {} on {}", std::env::consts::OS, std::env::consts::ARCH))];
    };
    let Some(JetsonRelease { name, jetpack }) = jetson.release else {
        let found = format!("{}, with no /etc/nv_tegra_release", jetson.model);
        return vec![Finding::warning(found, "flash Jetson Linux, which has the GPU's driver")];
    };
    let found = format!("{}, JetPack {jetpack} ({name})", jetson.model);
    if jetpack < MIN_JETPACK {
        return vec![Finding::fault(found, "flash JetPack 5 or later")];
    }
    vec![Finding::ok(found)]
}

pub(super) fn memory(system: &System) -> Vec<Finding> {
    let Some(bytes) = system.platform.free_memory() else { return Vec::new() };
    let megabytes = bytes / 1_000_000;
    let remedy = "close other programs; `sudo systemctl set-default multi-user.target` boots without a desktop";
    vec![Finding::from_level(megabytes, FREE_MEMORY, format!("{megabytes} MB free"), remedy)]
}

pub(super) fn disk(_: &System) -> Vec<Finding> {
    let Some(folder) = folders::state() else { return Vec::new() };
    let Some(megabytes) = folders::free_megabytes(&folder) else { return Vec::new() };
    let found = format!("{megabytes} MB free for {}", folder.display());
    let remedy = "remove old recordings or run `sudo apt-get clean`; libtorch and a ring of recordings take 1 GB each";
    vec![Finding::from_level(megabytes, FREE_DISK, found, remedy)]
}

pub(super) fn power(system: &System) -> Vec<Finding> {
    let Some(PowerModes { current, strongest }) = system.platform.power_modes() else {
        return vec![Finding::ok("there are no power modes")];
    };
    if !current.is_weaker_than(&strongest) {
        return vec![Finding::ok(current.name)];
    }
    let remedy = format!(
        "`sudo nvpmodel -m {}` chooses {}, which is faster, if the battery can feed it",
        strongest.number, strongest.name
    );
    vec![Finding::warning(current.name, remedy)]
}

pub(super) fn temperature(system: &System) -> Vec<Finding> {
    let Some(zone) = system.platform.hottest_zone() else { return vec![Finding::ok("there is no sensor")] };
    let limit = zone.temperature + zone.headroom;
    let found = format!("{} is at {:.0} °C, and throttles at {limit:.0}", zone.name, zone.temperature);
    let remedy = "check that the fan turns, and clear the heat sink of dust and feathers";
    vec![Finding::from_level(zone.headroom, THERMAL_HEADROOM, found, remedy)]
}

pub(super) fn clock(system: &System) -> Vec<Finding> {
    let now = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC);
    let is_unsynchronised = !system.platform.is_clock_set();
    let mut found = format!("{} UTC", now.strftime("%F %R"));
    if is_unsynchronised {
        found += ", not set from a network";
    }
    if is_unsynchronised || now.year() < EARLIEST_YEAR {
        let remedy = "schedules wait for the time, and recordings may get wrong dates; connect a network, or give the \
                      page your phone's time";
        return vec![Finding::warning(found, remedy)];
    }
    vec![Finding::ok(found)]
}

pub(super) fn network(system: &System) -> Vec<Finding> {
    let bus = system.config().ok().map(|config| &config.bus);
    let page = web::folder(system.options.config.as_deref())
        .and_then(|folder| clutch_web::Access::new(&folder).address())
        .ok()
        .flatten();
    let gateway = match bus.and_then(|bus| bus.network.as_ref()) {
        None if page.is_some() => Finding::ok("zenoh listens on loopback only"),
        None => Finding::ok("the robot listens on loopback only"),
        Some(network) => match Certificates::read(&network.certificates) {
            Ok(_) => Finding::ok(format!("{} is open, to desktops with a certificate", network.endpoint)),
            Err(error) => Finding::from_error(Severity::Fault, error),
        },
    };
    let mut findings = vec![gateway];
    findings.extend(page.map(|address| Finding::ok(format!("the page is open on {address}, to paired devices"))));

    let mut known_ports = BTreeSet::from(DEFAULT_PORTS);
    if let Some(bus) = bus {
        known_ports.insert((bus.endpoint.port(), "zenoh"));
    }
    let open_ports = system.platform.open_ports();
    for (port, program) in known_ports {
        if open_ports.contains(&port) {
            findings.push(exposed_port(port, program));
        }
    }
    findings
}

/// An open zenoh port is a fault, because anyone who reaches it can steer the robot.
fn exposed_port(port: u16, program: &str) -> Finding {
    Finding::problem(
        if program == "zenoh" { Severity::Fault } else { Severity::Warning },
        format!("port {port}, which {program} uses, is open to the network"),
        "find the program with `sudo ss -ltnp`, and bind it to 127.0.0.1; `clutch certify` opens the robot safely",
    )
}

pub(super) fn permissions(system: &System) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in needed_paths(system) {
        if rustix::fs::access(&path, Access::READ_OK | Access::WRITE_OK).is_ok() {
            continue;
        }
        let remedy = match group_with_write_access(system, &path) {
            Some(group) => format!("`sudo usermod -aG {group} $USER`, and log in again"),
            None => "give it to a group of yours, or use sudo".into(),
        };
        findings.push(Finding::fault(format!("this user may not use {}", path.display()), remedy));
    }
    if findings.is_empty() {
        findings.push(Finding::ok("this user may use the devices and folders"));
    }
    findings
}

/// The devices and folders that the robot must be able to read and write.
fn needed_paths(system: &System) -> Vec<PathBuf> {
    let mut paths = system.platform.devices("/dev", &DEVICE_PREFIXES);
    // From JetPack 6 on, CUDA does not start without these.
    if system.platform.jetson().is_some() {
        paths.extend(system.platform.devices("/dev/dri", &[RENDER_NODE_PREFIX]));
    }
    if let Ok(config) = system.config() {
        let robot = &config.robot;
        let buses = robot.wiring.iter().map(|wiring| &wiring.bus).chain(robot.link.iter().map(|link| &link.port));
        paths.extend(buses.filter(|bus| bus.exists()).cloned());
    }
    if let Some(folder) = folders::state() {
        paths.push(folders::nearest_existing(&folder).into());
    }
    if let Some(folder) = system.options.config.as_deref().and_then(Path::parent) {
        paths.push(folders::nearest_existing(folder).into());
    }
    paths
}

/// The name of the group that may write to `path`, unless that is root's group.
fn group_with_write_access(system: &System, path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if metadata.gid() == 0 || metadata.mode() & GROUP_WRITE_BIT == 0 {
        return None;
    }
    let id = metadata.gid().to_string();
    // Each line is `name:password:id:members`.
    let groups = std::fs::read_to_string(system.platform.path("/etc/group")).ok()?;
    let line = groups.lines().find(|line| line.split(':').nth(2) == Some(&id))?;
    line.split(':').next().map(Into::into)
}
