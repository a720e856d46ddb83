//! `clutch certify`: the certificates that open a robot to a network.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clutch_bus::{Certificates, TlsEndpoint};

use crate::config::{Config, Edit};
use crate::{folders, output};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A new folder, which gets the folders `robot` and `desktop`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A name or an address by which desktops will reach the robot; give each of them
    #[arg(long, value_name = "HOST", required = true, value_parser = parse_host)]
    host: Vec<String>,
    /// Where the robot listens for desktops
    #[arg(long, value_name = "ENDPOINT", default_value = "tls/0.0.0.0:7450")]
    listen: TlsEndpoint,
    /// Open the robot in this configuration, keeping all else in it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let is_host = text.parse::<std::net::IpAddr>().is_ok() || format!("tls/{text}:1").parse::<TlsEndpoint>().is_ok();
    is_host.then(|| text.into()).ok_or("give a name or an address, without a port")
}

/// The services are another user, and have no home folders. Of the configuration's own folder they have the group.
fn share_with_the_services(robot: &Path, configuration: &Path) -> Result<()> {
    let (name, place) = (robot.display(), configuration.with_file_name("certificates"));
    let is_beside = std::path::absolute(robot)?.starts_with(configuration.with_file_name(""));
    ensure!(is_beside, "the services could not read {name}; remove it, and name the folder {}", place.display());
    Ok(robot.read_dir()?.try_for_each(|file| std::fs::set_permissions(file?.path(), Permissions::from_mode(0o640)))?)
}

pub fn run(Arguments { folder, host, listen, out }: &Arguments) -> Result<()> {
    let [robot, desktop] = ["robot", "desktop"].map(|side| folder.join(side));
    ensure!(!robot.exists() && !desktop.exists(), "{} holds certificates already; name a new folder", folder.display());
    out.iter().filter(|file| file.exists()).try_for_each(|file| Config::read(file).map(drop))?;
    Certificates::issue(host)?.iter().zip([&robot, &desktop]).try_for_each(|(side, folder)| side.write(folder))?;
    match out {
        Some(file) => Edit::apply(file, |edit| {
            if std::path::absolute(file)? == folders::system_configuration() {
                share_with_the_services(&robot, file)?;
            }
            edit.set("bus", "network", listen.to_string())?;
            edit.set_path("bus", "certificates", &robot)
        })?,
        None => {
            tracing::info!("to open the robot, put this into its configuration, or use --out:");
            let robot = toml::Value::from(std::path::absolute(&robot)?.to_string_lossy().as_ref());
            output::line(format_args!("[bus]\nnetwork = \"{listen}\"\ncertificates = {robot}"))?;
        }
    }
    let (endpoint, host) =
        (listen.to_string(), if host[0].contains(':') { format!("[{}]", host[0]) } else { host[0].clone() });
    let port = endpoint.rsplit(':').next().unwrap_or_default();
    tracing::info!(
        "copy {} to each desktop, and there run `clutch view --connect tls/{host}:{port} --certificates desktop`; \
         whoever has that folder can steer the robot",
        desktop.display()
    );
    Ok(())
}
