//! Orders from ROS, as services. Each goes to the controller as that of `clutch send` does, and meets the same rules.

use clutch_bus::messages::{Command, Order, Receipt};
use clutch_bus::ros2::{Declaration, Node};
use clutch_bus::{Bus, BusError, COMMAND};

/// Releasing a stop needs a person at the robot, so it is no service.
const SERVICES: [(&str, Order); 5] = [
    ("stop", Order::Stop),
    ("start", Order::Start),
    ("pause", Order::Pause),
    ("home", Order::Home),
    ("emptied", Order::Emptied),
];

/// Which orders ROS may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orders {
    /// There are no services, since this program has no controller.
    None,
    /// The other services refuse, and say why.
    OnlyStop,
    /// The owner has switched them on.
    All,
}

/// The controller is in this process, so a request cannot be lost on its way.
pub(crate) fn serve(node: &Node, bus: &Bus, allowed: Orders) -> Result<Vec<Declaration>, BusError> {
    let serve_one = |(name, order): (&'static str, Order)| {
        let bus = bus.clone();
        node.serve_trigger(&node.resolve(name), move || {
            if allowed != Orders::All && order != Order::Stop {
                return refusal("orders from ROS are switched off, apart from stop; set `accept_orders` under [ros2]");
            }
            let command = Command::new(order);
            let receipt = bus.request(&COMMAND, &command, command.timeout()).ok().flatten();
            receipt.unwrap_or_else(|| refusal("the controller does not answer"))
        })
    };
    SERVICES.into_iter().filter(|_| allowed != Orders::None).map(serve_one).collect()
}

fn refusal(words: &str) -> Receipt {
    Receipt { obeyed: false, words: words.into() }
}
