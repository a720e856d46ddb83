//! The table `[ros2]`: the network of ROS 2 that the robot joins, and what it takes from there.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clutch_bus::ros2::{Distribution, Name, RouterEndpoint, Settings};
use clutch_perception::Device;
use clutch_ros2::BaseTopics;
use serde::Deserialize;

use super::Config;
use super::source::Source;

/// ROS allows no higher domain.
const MAX_DOMAIN: u8 = 232;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ros2Table {
    endpoint: Option<String>,
    certificates: Option<PathBuf>,
    #[serde(default)]
    allow_unencrypted: bool,
    domain: Option<u8>,
    namespace: Option<Name>,
    distribution: Option<Distribution>,
    #[serde(default)]
    accept_orders: bool,
    camera: Option<Name>,
    base: Option<BaseTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaseTable {
    cmd_vel: Option<Name>,
    odom: Option<Name>,
    stamped: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ros2Config {
    pub settings: Settings,
    /// Whether ROS may give orders other than a stop.
    pub accepts_orders: bool,
    /// The base in ROS that the robot drives, if any.
    pub base: Option<BaseTopics>,
}

impl Ros2Table {
    /// Also takes the camera from ROS, if the table says so. `has_own_base` is whether `[body]` names a base of ours.
    pub(super) fn apply_to(&self, source: &Source, config: &mut Config, has_own_base: bool) -> Result<()> {
        let router = self.endpoint.as_deref().map(str::parse).transpose();
        let router = router.map_err(|error| source.error_at("ros2.endpoint", error))?.unwrap_or_default();
        source.require(self.domain.is_none_or(|domain| domain <= MAX_DOMAIN), "ros2.domain", "give 0 to 232")?;
        let mut ros2 = self.to_config(router)?;
        ros2.settings.certificates = self.certificates.as_ref().map(|folder| source.resolve_path(folder));
        ros2.settings.check().map_err(|error| source.error_at("ros2.endpoint", error))?;
        source.require(
            self.base.is_none() || !has_own_base,
            "ros2.base",
            "the robot cannot drive both its own base and one in ROS; set `kind = \"remote\"` under [body]",
        )?;
        if let Some(topic) = &self.camera {
            let problem = "[capture] names a camera too; keep one";
            source.require(config.capture.device == Device::First, "ros2.camera", problem)?;
            config.capture.device = Device::Ros2(topic.clone(), ros2.settings.clone());
        }
        config.ros2 = Some(ros2);
        Ok(())
    }

    /// Where the table is silent, ROS's own variables count.
    fn to_config(&self, router: RouterEndpoint) -> Result<Ros2Config> {
        let domain = match (self.domain, std::env::var("ROS_DOMAIN_ID").ok().filter(|text| !text.is_empty())) {
            (None, Some(text)) => text.trim().parse().context("ROS_DOMAIN_ID is no domain; give 0 to 232")?,
            (domain, _) => domain.unwrap_or(0),
        };
        let is_humble = std::env::var("ROS_DISTRO").is_ok_and(|name| name == "humble");
        let distribution =
            self.distribution.unwrap_or(if is_humble { Distribution::Humble } else { Distribution::Jazzy });
        let or_default =
            |name: &Option<Name>, default| name.clone().unwrap_or_else(|| Name::default().resolve(default));
        let base = self.base.as_ref().map(|base| BaseTopics {
            cmd_vel: or_default(&base.cmd_vel, "cmd_vel"),
            // Most bases have taken stamped velocities since Jazzy.
            is_stamped: base.stamped.unwrap_or(distribution != Distribution::Humble),
            odom: or_default(&base.odom, "odom"),
        });
        let settings = Settings {
            router,
            certificates: None,
            allow_unencrypted: self.allow_unencrypted,
            domain,
            namespace: or_default(&self.namespace, "clutch"),
            distribution,
        };
        Ok(Ros2Config { settings, accepts_orders: self.accept_orders, base })
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct Ros2Flag {
    /// Join ROS 2 as a node, through this rmw_zenoh router, such as tcp/127.0.0.1:7447
    #[arg(long, value_name = "ENDPOINT")]
    ros2: Option<RouterEndpoint>,
}

impl Ros2Flag {
    /// The flag's router takes the place of the configuration's. All else under `[ros2]` stays.
    pub fn apply_to(&self, mut config: Config) -> Result<Config> {
        let Some(router) = &self.ros2 else { return Ok(config) };
        let mut ros2 = config.ros2.map_or_else(|| Ros2Table::default().to_config(router.clone()), Ok)?;
        ros2.settings.router = router.clone();
        ros2.settings.check()?;
        if let Device::Ros2(_, settings) = &mut config.capture.device {
            settings.clone_from(&ros2.settings);
        }
        config.ros2 = Some(ros2);
        Ok(config)
    }
}
