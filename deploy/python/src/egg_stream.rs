//! The eggs of each frame that a robot's camera takes.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Instant;

use clutch_bus::messages::Sightings;
use clutch_bus::{Address, EGGS, Subscriber, Time};
use clutch_client::{Limits, MAX_SILENCE, POLL_PERIOD, WaitError, advice};
use clutch_report::frame_report::sighting_json;
use parking_lot::{Condvar, Mutex};
use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;
use serde_json::json;

use crate::errors::{NoAnswerError, RobotError, message, wait_error};
use crate::gil;
use crate::robot::Connection;

/// A subscription to `clutch/eggs`.
#[pyclass(frozen, module = "clutch._native")]
pub struct EggStream {
    backlog: Arc<Backlog>,
    /// The stream ends when its robot is closed.
    connection: Weak<Connection>,
    advice: String,
    _subscriber: Subscriber,
}

/// The frames that have not been read. When it is full the oldest is lost, so the robot never waits for a reader.
struct Backlog {
    frames: Mutex<VecDeque<Sightings>>,
    capacity: usize,
    arrival: Condvar,
}

impl Backlog {
    fn push(&self, frame: Sightings) {
        let mut frames = self.frames.lock();
        if frames.len() >= self.capacity {
            frames.pop_front();
        }
        frames.push_back(frame);
        self.arrival.notify_one();
    }

    /// Waits for at most [`POLL_PERIOD`].
    fn pop(&self) -> Option<Sightings> {
        let mut frames = self.frames.lock();
        self.arrival.wait_while_for(&mut frames, |frames| frames.is_empty(), POLL_PERIOD);
        frames.pop_front()
    }
}

#[pymethods]
impl EggStream {
    /// The next frame as JSON, or `None` once the robot is closed.
    fn receive(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<Option<String>> {
        gil::wait(py, timeout, |limits| Ok(self.next_frame(limits)?.as_ref().map(to_json)))
    }
}

impl EggStream {
    pub fn open(connection: &Arc<Connection>, address: &Address, capacity: usize) -> PyResult<Self> {
        let backlog = Arc::new(Backlog { frames: Mutex::default(), capacity, arrival: Condvar::new() });
        let subscriber = connection.bus.subscribe(&EGGS, {
            let backlog = backlog.clone();
            move |frame| backlog.push(frame)
        });
        let subscriber = subscriber.map_err(|error| RobotError::new_err(message(error)))?;
        Ok(Self { backlog, connection: Arc::downgrade(connection), advice: advice(address), _subscriber: subscriber })
    }

    /// A camera may rest for hours, so only a lost connection counts as silence.
    fn next_frame(&self, limits: Limits) -> PyResult<Option<Sightings>> {
        let started = Instant::now();
        let mut last_connected = started;
        while let Some(connection) = self.connection.upgrade().filter(|connection| !connection.is_closed.load(Relaxed))
        {
            if let Some(frame) = self.backlog.pop() {
                return Ok(Some(frame));
            }
            if (limits.is_interrupted)() {
                return Err(wait_error(WaitError::Interrupted));
            }
            if connection.bus.is_connected() {
                last_connected = Instant::now();
            } else if last_connected.elapsed() >= MAX_SILENCE {
                return Err(NoAnswerError::new_err(self.advice.clone()));
            }
            if limits.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                return Err(PyTimeoutError::new_err(
                    "no frame has come in time; the camera may rest, or be blind, as `clutch status` shows",
                ));
            }
        }
        Ok(None)
    }
}

/// The fields of Python's `EggFrame`.
fn to_json(frame: &Sightings) -> String {
    json!({
        "sequence": frame.sequence,
        "time": Time::from(frame.header.stamp).as_secs_f64(),
        "width": frame.width,
        "height": frame.height,
        "eggs": frame.sightings.iter().map(sighting_json).collect::<Vec<_>>(),
    })
    .to_string()
}
