//! The orders that the robot's owner would give.

use clutch_bus::messages::{Order, StateName};
use clutch_control::ControlNode;

/// A controller is told to start this many ticks after it began. Meanwhile it learns its gyroscope's bias.
const START_DELAY_TICKS: u64 = 75;
/// A refused order is given again after this many ticks, and this many times in all.
const RETRY_TICKS: u64 = 50;
const MAX_REFUSALS: u32 = 60;

/// The default one gives no order to start.
#[derive(Default)]
pub(super) struct Owner {
    /// The tick at which to start the robot; `None` once it has obeyed.
    start_at: Option<u64>,
    refusals: u32,
    has_stopped_it: bool,
}

impl Owner {
    /// For a controller that began at this tick.
    pub(super) fn new(tick: u64) -> Self {
        Self { start_at: Some(tick + START_DELAY_TICKS), refusals: 0, has_stopped_it: false }
    }

    pub(super) fn give_orders(&mut self, node: &ControlNode, wants_stop: bool, tick: u64) {
        if wants_stop {
            self.has_stopped_it = node.obey(Order::Stop).obeyed;
        } else if std::mem::take(&mut self.has_stopped_it) {
            node.obey(Order::Release);
            self.start(node, tick);
        } else if self.start_at.is_some_and(|start_at| tick >= start_at) {
            self.start(node, tick);
        }
    }

    /// A robot that cannot collect any more, as with a full basket, is called home.
    fn start(&mut self, node: &ControlNode, tick: u64) {
        let receipt = node.obey(Order::Start);
        if !receipt.obeyed && self.refusals == 0 {
            tracing::info!("the robot does not start: {}", receipt.words);
        }
        if receipt.obeyed || node.obey(Order::Home).obeyed {
            self.start_at = None;
        } else {
            self.start_at = Some(tick + RETRY_TICKS);
            self.refusals += 1;
        }
    }

    /// Tells the robot that its basket has been emptied, and starts it again after a moment.
    pub(super) fn send_out_again(&mut self, node: &ControlNode, tick: u64) {
        node.obey(Order::Emptied);
        *self = Self::new(tick);
    }

    /// Calls home a robot that is still at work, and does not send it out again.
    pub(super) fn call_home(&mut self, node: &ControlNode, state: StateName) {
        self.start_at = None;
        if matches!(state, StateName::Searching | StateName::Approaching | StateName::Grasping) {
            node.obey(Order::Home);
        }
    }

    pub(super) fn will_start_it(&self) -> bool {
        self.start_at.is_some()
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.refusals >= MAX_REFUSALS
    }
}
