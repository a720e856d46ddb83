//! The topics, and the messages by which Home Assistant finds the robot and reads its state.

use clutch_bus::messages::{Order, Overview, StateName};
use serde_json::{Value, json};

use crate::Summary;

/// Home Assistant says here that it has started, and then wants the discovery messages again.
pub(super) const HOME_ASSISTANT_STATUS: &str = "homeassistant/status";
/// The orders that a broker can give, each with its button's name and icon. Those that need a person at the robot are left out.
pub(super) const BUTTONS: [(Order, &str, &str); 5] = [
    (Order::Stop, "Stop", "mdi:stop"),
    (Order::Start, "Start", "mdi:play"),
    (Order::Pause, "Pause", "mdi:pause"),
    (Order::Home, "Go home", "mdi:home"),
    (Order::Emptied, "Basket emptied", "mdi:basket-check"),
];

#[derive(Clone)]
pub(super) struct Topics {
    pub(super) robot_name: String,
}

impl Topics {
    /// Such as `clutch/robot/state`.
    pub(super) fn of(&self, name: &str) -> String {
        format!("clutch/{}/{name}", self.robot_name)
    }

    /// Each entity's topic and configuration. An empty one removes a button that is not allowed.
    pub(super) fn discovery(&self, accepts_orders: bool) -> Vec<(String, String)> {
        let reading = |name: &str, template: &str, mut rest: Value| {
            rest["name"] = name.into();
            rest["state_topic"] = self.of("state").into();
            rest["value_template"] = format!("{{{{ {template} }}}}").into();
            rest
        };
        let attributes = json!({"icon": "mdi:robot", "json_attributes_topic": self.of("state")});
        let eggs = json!({"icon": "mdi:egg", "state_class": "total_increasing", "unit_of_measurement": "eggs"});
        let battery = json!({"device_class": "battery", "state_class": "measurement", "unit_of_measurement": "%"});
        let basket = json!({"icon": "mdi:basket", "state_class": "measurement", "unit_of_measurement": "eggs"});
        let problem = json!({"device_class": "problem", "json_attributes_topic": self.of("state")});
        let picture = json!({"name": "Picture", "image_topic": self.of("picture"), "content_type": "image/jpeg"});
        let mut messages = vec![
            self.entity("sensor", "state", reading("State", "value_json.state", attributes)),
            self.entity("sensor", "eggs_today", reading("Eggs today", "value_json.eggs_today", eggs)),
            self.entity("sensor", "battery", reading("Battery", "value_json.battery", battery)),
            self.entity("sensor", "basket", reading("Basket", "value_json.basket", basket)),
            self.entity(
                "binary_sensor",
                "problem",
                reading("Problem", "'ON' if value_json.problem else 'OFF'", problem),
            ),
            self.entity("image", "picture", picture),
        ];
        for (order, name, icon) in BUTTONS {
            let button = json!({"name": name, "icon": icon, "command_topic": self.of("order"), "payload_press": order.to_string()});
            let (topic, config) = self.entity("button", &order.to_string(), button);
            messages.push((topic, if accepts_orders || order == Order::Stop { config } else { String::new() }));
        }
        messages
    }

    fn entity(&self, component: &str, object: &str, mut config: Value) -> (String, String) {
        let device = format!("clutch_{}", self.robot_name);
        let version = env!("CARGO_PKG_VERSION");
        config["unique_id"] = format!("{device}_{object}").into();
        config["availability_topic"] = self.of("availability").into();
        config["origin"] = json!({"name": "Clutch", "sw_version": version});
        config["device"] = json!({
            "identifiers": [device], "name": format!("Clutch {}", self.robot_name), "model": "Egg collector", "sw_version": version,
        });
        (format!("homeassistant/{component}/{device}/{object}/config"), config.to_string())
    }
}

/// What is not known is null, which Home Assistant shows as unknown.
pub(super) fn state(overview: Option<&Overview>, summary: &Summary, eggs_today: Option<u32>) -> String {
    let charge = overview.map(|overview| overview.charge).filter(|charge| charge.is_finite());
    json!({
        "state": overview.map_or(StateName::Unknown, |overview| overview.status.state).to_string(),
        "headline": summary.headline,
        "detail": summary.detail,
        "problem": summary.needs_help,
        "eggs_today": eggs_today,
        // In steps of 5%, so that a voltage that dips with each step does not flood the broker.
        "battery": charge.map(|charge| 5 * (20.0 * charge).round() as u8),
        "basket": overview.map(|overview| overview.used_pockets),
        "basket_full": overview.map(Overview::is_basket_full),
    })
    .to_string()
}
