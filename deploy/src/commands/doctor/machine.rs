//! The checks of the board and its system.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clutch_bus::Certificates;
use rustix::fs::Access;

use super::Verdict::{Fault, Warning};
use super::{Finding, Patient};
use crate::folders;

/// In megabytes: what the robot needs, and what is enough to fine-tune or record beside it.
const MEMORY: [u64; 2] = [200, 1000];
const DISK: [u64; 2] = [100, 2500];
/// Degrees below throttling: where the robot slows down, and where it would once it works.
const HEADROOM: [f32; 2] = [5.0, 15.0];
/// No release is older, so an earlier date means that the clock was never set.
const EARLIEST_YEAR: i16 = 2026;
/// The usual ports of zenoh's router and of rerun, whose own defaults are open to all.
const UNGUARDED: [(u16, &str); 3] = [(7447, "zenoh"), (9876, "rerun"), (9090, "rerun's web viewer")];

pub(super) fn board(patient: &Patient) -> Vec<Finding> {
    let Some(jetson) = patient.board.jetson() else {
        return vec![Finding::ok(format!("not a Jetson, but {} on {}", std::env::consts::OS, std::env::consts::ARCH))];
    };
    vec![match jetson.release {
        Some((release, jetpack)) => Finding::ok(format!("{}, JetPack {jetpack} ({release})", jetson.model)).unless(
            jetpack < 5,
            Fault,
            "flash JetPack 5 or later",
        ),
        None => Finding::ok(format!("{}, with no /etc/nv_tegra_release", jetson.model)).unless(
            true,
            Warning,
            "flash Jetson Linux, which has the GPU's driver",
        ),
    }]
}

pub(super) fn memory(patient: &Patient) -> Vec<Finding> {
    let remedy = "close other programs; `sudo systemctl set-default multi-user.target` boots without a desktop";
    let free = patient.board.free_memory().map(|bytes| bytes / 1_000_000);
    Vec::from_iter(free.map(|free| {
        Finding::ok(format!("{free} MB free")).unless(free < MEMORY[1], Warning, remedy).unless(
            free < MEMORY[0],
            Fault,
            remedy,
        )
    }))
}

pub(super) fn disk(_: &Patient) -> Vec<Finding> {
    let remedy = "remove old recordings or run `sudo apt-get clean`; libtorch and a ring of recordings take 1 GB each";
    Vec::from_iter(folders::state().and_then(|folder| {
        let free = folders::free_megabytes(&folder)?;
        let finding = Finding::ok(format!("{free} MB free for {}", folder.display()));
        Some(finding.unless(free < DISK[1], Warning, remedy).unless(free < DISK[0], Fault, remedy))
    }))
}

pub(super) fn power(patient: &Patient) -> Vec<Finding> {
    let Some([now, best]) = patient.board.power_modes() else { return vec![Finding::ok("there are no power modes")] };
    let remedy = format!(
        "`sudo nvpmodel -m {}` chooses {}, which is faster, if the battery can feed it",
        best.number, best.name
    );
    vec![Finding::ok(&now.name).unless(now.is_weaker_than(&best), Warning, remedy)]
}

pub(super) fn temperature(patient: &Patient) -> Vec<Finding> {
    let Some(heat) = patient.board.heat() else { return vec![Finding::ok("there is no sensor")] };
    let found =
        format!("{} is at {:.0} °C, and throttles at {:.0}", heat.zone, heat.degrees, heat.degrees + heat.headroom);
    let remedy = "check that the fan turns, and clear the heat sink of dust and feathers";
    vec![Finding::ok(found).unless(heat.headroom < HEADROOM[1], Warning, remedy).unless(
        heat.headroom < HEADROOM[0],
        Fault,
        remedy,
    )]
}

pub(super) fn clock(patient: &Patient) -> Vec<Finding> {
    let now = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC);
    // systemd starts a clock that has no battery from where it last stood, and makes this file once it knows better.
    let keeper = patient.board.path("/run/systemd/timesync");
    let is_adrift = keeper.is_dir() && !keeper.join("synchronized").exists();
    let found = format!("{} UTC{}", now.strftime("%F %R"), if is_adrift { ", not set from a network" } else { "" });
    let remedy = "if that is wrong, recordings get wrong dates; connect a network, or `sudo date --set`. The robot itself does not mind";
    vec![Finding::ok(found).unless(now.year() < EARLIEST_YEAR || is_adrift, Warning, remedy)]
}

pub(super) fn network(patient: &Patient) -> Vec<Finding> {
    let (open, config) = (patient.board.open_ports(), patient.config().ok());
    let ports: BTreeSet<_> =
        UNGUARDED.into_iter().chain(config.map(|config| (config.endpoint.port(), "zenoh"))).collect();
    let exposed = ports.into_iter().filter(|(port, _)| open.contains(port)).map(|(port, usual)| {
        let remedy =
            "find the program with `sudo ss -ltnp`, and bind it to 127.0.0.1; `clutch certify` opens the robot safely";
        let found = format!("port {port}, which {usual} uses, is open to the network");
        Finding::ok(found).unless(true, if usual == "zenoh" { Fault } else { Warning }, remedy)
    });
    let ours = match config.and_then(|config| config.network.as_ref()) {
        None => Finding::ok("the robot listens on loopback only"),
        Some((endpoint, folder)) => match Certificates::read(folder) {
            Ok(_) => Finding::ok(format!("{endpoint} is open, to desktops with a certificate")),
            Err(error) => Finding::of(Fault, error),
        },
    };
    [ours].into_iter().chain(exposed).collect()
}

pub(super) fn permissions(patient: &Patient) -> Vec<Finding> {
    let devices = patient.board.path("/dev").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_ours = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ["video", "nvmap", "nvhost-gpu", "nvidiactl"].iter().any(|start| name.starts_with(start))
    };
    let bus = patient.config().ok().and_then(|config| config.robot.wiring.as_ref()).map(|wiring| wiring.bus.clone());
    let folders =
        folders::state().into_iter().chain(patient.options.config.as_deref().and_then(Path::parent).map(Into::into));
    let folders = folders.map(|folder| folders::nearest_existing(&folder).to_owned());
    let all = devices.filter(|path| is_ours(path)).chain(bus.filter(|bus| bus.exists())).chain(folders);
    let denied = all.filter(|path| rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK).is_err()).map(|path| {
        let remedy = match group_of(patient, &path) {
            Some(group) => format!("`sudo usermod -aG {group} $USER`, and log in again"),
            None => "give it to a group of yours, or use sudo".into(),
        };
        Finding::ok(format!("this user may not use {}", path.display())).unless(true, Fault, remedy)
    });
    Some(denied.collect::<Vec<_>>())
        .filter(|all| !all.is_empty())
        .unwrap_or(vec![Finding::ok("this user may use the devices and folders")])
}

/// The group that may write to it, unless that is root's.
fn group_of(patient: &Patient, path: &Path) -> Option<String> {
    let id = path.metadata().ok().filter(|file| file.gid() != 0 && file.mode() & 0o020 != 0)?.gid().to_string();
    let groups = std::fs::read_to_string(patient.board.path("/etc/group")).ok()?;
    groups.lines().find(|line| line.split(':').nth(2) == Some(&id))?.split(':').next().map(Into::into)
}
