//! Joining ROS 2, for each kind of program that may.

use anyhow::Result;
use clutch_bus::Bus;
use clutch_geometry::Mount;
use clutch_ros2::{Bridge, BridgeConfig, Orders};
use clutch_sim::Scenario;

use crate::config::{Config, Ros2Config};

/// For a real robot's controller. It is `None` unless the configuration joins ROS.
pub fn join_as_robot(config: &Config, bus: &Bus) -> Result<Option<Bridge>> {
    join(config, bus, |ros2| BridgeConfig {
        base: ros2.base.clone(),
        links: config.robot.body.links(),
        ..with_controller(ros2, config.rig.as_ref().map(|rig| rig.mount))
    })
}

/// A simulation never drives the configuration's base, which may be a real one.
pub fn join_as_simulation(config: &Config, scenario: &Scenario, bus: &Bus) -> Result<Option<Bridge>> {
    join(config, bus, |ros2| BridgeConfig {
        links: scenario.body.links(),
        ..with_controller(ros2, Some(scenario.rig().mount))
    })
}

/// A replay only publishes.
pub fn join_as_replay(config: &Config, mount: Mount, bus: &Bus) -> Result<Option<Bridge>> {
    join(config, bus, |ros2| BridgeConfig { orders: Orders::None, ..with_controller(ros2, Some(mount)) })
}

fn join(config: &Config, bus: &Bus, describe: impl FnOnce(&Ros2Config) -> BridgeConfig) -> Result<Option<Bridge>> {
    Ok(config.ros2.as_ref().map(|ros2| Bridge::start(describe(ros2), bus)).transpose()?)
}

fn with_controller(ros2: &Ros2Config, mount: Option<Mount>) -> BridgeConfig {
    let orders = if ros2.accepts_orders { Orders::All } else { Orders::OnlyStop };
    BridgeConfig { settings: ros2.settings.clone(), orders, base: None, links: Vec::new(), mount }
}
