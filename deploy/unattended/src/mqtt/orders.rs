//! Orders from the broker.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use clutch_bus::messages::{Order, Receipt};

use super::discovery::BUTTONS;
use crate::Context;

/// More orders than this do not wait for their turn, and are refused.
const QUEUE_LENGTH: usize = 3;

/// Passes the allowed orders on in the order of their arrival. A stop waits for no other.
pub(super) struct OrderQueue {
    stops: SyncSender<Order>,
    others: SyncSender<Order>,
    accepts_orders: bool,
}

impl OrderQueue {
    /// `answer` gets each receipt.
    pub(super) fn start(
        context: &Arc<Context>,
        accepts_orders: bool,
        answer: impl Fn(Receipt) + Clone + Send + 'static,
    ) -> Self {
        let start_worker = || {
            let (sender, orders) = mpsc::sync_channel(QUEUE_LENGTH);
            let (context, answer) = (context.clone(), answer.clone());
            std::thread::spawn(move || orders.into_iter().for_each(|order| answer(context.order(order))));
            sender
        };
        Self { stops: start_worker(), others: start_worker(), accepts_orders }
    }

    /// The error says why a message is not passed on.
    pub(super) fn push(&self, payload: &[u8], is_retained: bool) -> Result<(), &'static str> {
        let is_named = |order: &Order| payload.trim_ascii().eq_ignore_ascii_case(order.to_string().as_bytes());
        match BUTTONS.into_iter().map(|(order, ..)| order).find(is_named) {
            None => Err("that is no order; send stop, start, pause, home or emptied"),
            // A full queue holds a stop already.
            Some(Order::Stop) => self.stops.try_send(Order::Stop).or(Ok(())),
            Some(_) if !self.accepts_orders => Err("orders over MQTT are switched off, apart from stop"),
            Some(_) if is_retained => Err("a retained order is never obeyed; send it without the retain flag"),
            Some(order) => self.others.try_send(order).map_err(|_| "too many orders are waiting"),
        }
    }
}
