//! `clutch web open`, `close`, `pair`, `devices` and `revoke`. A running page follows them by itself.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use clutch_platform::{Platform, ServiceState, folders, printable};
use clutch_web::{Access, Invitation};
use serde_json::json;

use super::parse_address;
use crate::options::Options;
use crate::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Open the page to the network, with TLS, and pair a phone
    Open {
        /// Where it is to listen
        #[arg(value_name = "ADDRESS", default_value = "0.0.0.0:8443", value_parser = parse_address)]
        address: SocketAddr,
        /// Print the code and its links as JSON
        #[arg(long)]
        json: bool,
    },
    /// Close it to the network again. Its devices stay paired
    Close,
    /// Give a one-time code for one more phone
    Pair {
        /// Where the page listens [default: where it was opened]
        #[arg(value_name = "ADDRESS", value_parser = parse_address)]
        address: Option<SocketAddr>,
        /// Print the code and its links as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the paired devices
    Devices {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
    /// End a device's access, at once
    Revoke {
        /// Its number in the list
        #[arg(value_name = "NUMBER")]
        device: u32,
    },
}

pub fn run(options: &Options, command: &Command) -> Result<()> {
    // The services keep their files elsewhere once they have a configuration.
    let has_package = folders::system_configuration().parent().is_some_and(std::path::Path::is_dir);
    ensure!(
        options.config.is_some() || !has_package,
        "this robot has no configuration yet; run `sudo clutch init` first"
    );
    let access = Access::new(&super::folder(options.config.as_deref())?);
    match *command {
        Command::Open { address, json } => {
            access.set_address(Some(address))?;
            start_services();
            print(&access.invite(address)?, json)
        }
        Command::Close => {
            access.set_address(None)?;
            output::line("the page listens on loopback only")
        }
        Command::Pair { address, json } => {
            let address = address.or(access.address()?).context("the page is closed; run `clutch web open`")?;
            print(&access.invite(address)?, json)
        }
        Command::Devices { json: true } => access.devices()?.iter().try_for_each(|device| output::line(json!(device))),
        Command::Devices { json: false } => {
            let mut rows = vec![["number", "name", "paired"].map(String::from).to_vec()];
            for device in access.devices()? {
                let paired = device.paired.map(|time| time.strftime("%F").to_string()).unwrap_or_default();
                rows.push(vec![device.id.to_string(), device.name, paired]);
            }
            output::table(&rows, 3)
        }
        Command::Revoke { device } => output::line(format_args!("revoked {}", printable(&access.revoke(device)?.name))),
    }
}

/// The services of a robot that has only just got its configuration have not been started yet.
fn start_services() {
    match Platform::current().service("clutch-web").map(|service| service.state) {
        None => tracing::info!("this takes effect while `clutch web` runs"),
        Some(ServiceState::Stopped) => {
            let arguments = ["start", "--no-block", "--no-ask-password", "clutch.target"];
            if !std::process::Command::new("systemctl").args(arguments).status().is_ok_and(|status| status.success()) {
                tracing::warn!("the page is not running yet; run `sudo systemctl start clutch.target`");
            }
        }
        Some(_) => {}
    }
}

fn print(invitation: &Invitation, as_json: bool) -> Result<()> {
    if as_json { output::line(json!(invitation)) } else { output::line(describe(invitation)?) }
}

pub(super) fn describe(invitation: &Invitation) -> Result<String> {
    let Invitation { code, links, fingerprint, minutes } = invitation;
    Ok(format!(
        "{}\nScan this with a phone on the same network, or open\n  {}\nThe code {code} pairs one device, within {minutes} \
         minutes.\nThe browser warns of the robot's own certificate. Its SHA-256 is\n  {fingerprint}",
        invitation.to_text()?,
        links.join("\n  "),
    ))
}
