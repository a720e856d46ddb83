//! Passes the log on to Python's logger `clutch`.
//!
//! Events wait in a queue until a call returns to Python. A thread of zenoh's must not wait for the GIL, and no stop
//! must wait for a handler.

use std::fmt::Debug;
use std::sync::LazyLock;

use crossbeam_queue::ArrayQueue;
use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Beyond this many events between two calls, the oldest are lost.
const QUEUE_LENGTH: usize = 256;

static QUEUE: LazyLock<ArrayQueue<(Level, String)>> = LazyLock::new(|| ArrayQueue::new(QUEUE_LENGTH));

struct QueueLayer;

impl<S: Subscriber> Layer<S> for QueueLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                QUEUE.force_push((*event.metadata().level(), format!("{value:?}")));
            }
        });
    }
}

pub fn start() {
    let our_crates = Targets::new().with_target("clutch", Level::DEBUG);
    // It is set already if the module has been imported before.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(our_crates).with(QueueLayer)).ok();
}

pub fn flush(py: Python<'_>) -> PyResult<()> {
    while let Some((level, message)) = QUEUE.pop() {
        let method = match level {
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        py.import("logging")?.call_method1("getLogger", ("clutch",))?.call_method1(method, (message,))?;
    }
    Ok(())
}
