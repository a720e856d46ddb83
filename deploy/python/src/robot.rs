//! A running robot's orders and status.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clutch_bus::messages::{Order, Overview, Receipt};
use clutch_bus::{Address, Bus};
use clutch_client::{AnyEndpoint, AwaitedMission, Limits, OverviewWatch, send_order, send_stop};
use clutch_geometry::BodyPose;
use clutch_platform::{folders, printable};
use clutch_report::rounded;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;

use crate::egg_stream::EggStream;
use crate::errors::{NoAnswerError, RefusedError, RobotError, StopError, message, wait_error};
use crate::gil;

/// A client of one robot.
#[pyclass(frozen, module = "clutch._native")]
pub struct Robot {
    address: Address,
    /// `None` once it is closed. A call that is under way has its own reference.
    connection: Mutex<Option<Arc<Connection>>>,
    /// The mission of the last `start` or `home`.
    awaited: Mutex<AwaitedMission>,
}

/// What is heard from the robot comes this way. Each order makes a connection of its own.
pub struct Connection {
    overviews: OverviewWatch,
    pub bus: Bus,
    /// Calls in other threads may outlast `close`.
    pub is_closed: AtomicBool,
}

#[pymethods]
impl Robot {
    #[new]
    fn new(py: Python<'_>, endpoint: &str, certificates: Option<PathBuf>) -> PyResult<Self> {
        gil::release(py, || {
            let address =
                parse_address(endpoint, certificates).map_err(|error| PyValueError::new_err(message(error)))?;
            let connection = Connection::open(&address).map_err(|error| RobotError::new_err(message(error)))?;
            Ok(Self { address, connection: Mutex::new(Some(Arc::new(connection))), awaited: Mutex::default() })
        })
    }

    #[getter]
    fn endpoint(&self) -> String {
        self.address.to_string()
    }

    fn send(&self, py: Python<'_>, order: &str, timeout: Option<f64>) -> PyResult<String> {
        let order = order.parse().map_err(|_| PyValueError::new_err(format!("{order:?} is not an order")))?;
        // A stop is sent even if the caller's time has run out.
        let timeout = timeout.map(|seconds| if order == Order::Stop { seconds.max(0.0) } else { seconds });
        gil::wait(py, timeout, |limits| {
            let answer = match order {
                Order::Stop => self.stop(limits),
                order => self.order(order, limits),
            };
            if let Ok(connection) = self.connection() {
                connection.overviews.mark_outdated();
            }
            answer
        })
    }

    fn status(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<String> {
        gil::wait(py, timeout, |limits| Ok(to_json(&self.connection()?.overviews.current(limits).map_err(wait_error)?)))
    }

    fn wait(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<String> {
        let awaited = *self.awaited.lock();
        gil::wait(py, timeout, |limits| {
            let connection = self.connection()?;
            let is_interrupted = || (limits.is_interrupted)() || connection.is_closed.load(Relaxed);
            match connection.overviews.wait_for_end(awaited, Limits { is_interrupted: &is_interrupted, ..limits }) {
                Ok(overview) => Ok(to_json(&overview)),
                Err(_) if connection.is_closed.load(Relaxed) => Err(closed_error()),
                Err(error) => Err(wait_error(error)),
            }
        })
    }

    fn eggs(&self, py: Python<'_>, backlog: usize) -> PyResult<EggStream> {
        gil::release(py, || EggStream::open(&self.connection()?, &self.address, backlog))
    }

    fn close(&self, py: Python<'_>) {
        let Some(connection) = self.connection.lock().take() else { return };
        connection.is_closed.store(true, Relaxed);
        py.detach(|| drop(connection));
    }
}

impl Robot {
    fn connection(&self) -> PyResult<Arc<Connection>> {
        self.connection.lock().clone().ok_or_else(closed_error)
    }

    fn order(&self, order: Order, limits: Limits) -> PyResult<String> {
        let connection = self.connection()?;
        // The overview from before the order tells its mission from the last one.
        let before =
            order.causes_motion().then(|| connection.overviews.current(limits)).transpose().map_err(wait_error)?;
        let receipt =
            send_order(order, &self.address, limits).map_err(|error| NoAnswerError::new_err(message(error)))?;
        let words = words_if_obeyed(&receipt).map_err(RefusedError::new_err)?;
        if let Some(before) = before {
            *self.awaited.lock() = AwaitedMission::ordered_after(&before);
        }
        Ok(words)
    }

    /// It waits for nothing before it sends, and works after `close` too.
    fn stop(&self, limits: Limits) -> PyResult<String> {
        let is_remote = matches!(self.address, Address::Gateway(_));
        let installed_config = Some(folders::system_configuration()).filter(|file| file.exists());
        let receipt = send_stop(Ok(self.address.clone()), is_remote, installed_config.as_deref(), limits);
        receipt.map_err(message).and_then(|receipt| words_if_obeyed(&receipt)).map_err(StopError::new_err)
    }
}

impl Connection {
    fn open(address: &Address) -> anyhow::Result<Self> {
        let bus = Bus::connect(address.clone())?;
        Ok(Self { overviews: OverviewWatch::start(&bus, address)?, bus, is_closed: false.into() })
    }
}

fn closed_error() -> PyErr {
    RobotError::new_err("this Robot is closed; make a new one")
}

fn parse_address(endpoint: &str, certificates: Option<PathBuf>) -> anyhow::Result<Address> {
    endpoint.parse::<AnyEndpoint>()?.address(certificates.as_deref(), "certificates=")
}

fn words_if_obeyed(receipt: &Receipt) -> Result<String, String> {
    let words = printable(&receipt.words);
    if receipt.obeyed { Ok(words) } else { Err(words) }
}

/// The fields of Python's `Status`. Lengths are rounded to a millimetre, and a NaN becomes `null`.
fn to_json(overview: &Overview) -> String {
    let Overview { status, mission, .. } = overview;
    let pose = BodyPose::from(status.pose);
    let eggs = status.eggs.iter().map(|egg| {
        json!({"position": [rounded(egg.position.x, 3), rounded(egg.position.y, 3)], "fate": egg.fate.to_string()})
    });
    let mission = (mission.id != 0).then(|| {
        json!({
            "id": mission.id,
            "purpose": mission.purpose.to_string(),
            "outcome": mission.outcome.to_string(),
            "succeeded": mission.outcome.is_success(),
            "reason": mission.reason,
            "duration": rounded(mission.duration().as_secs_f64(), 2),
        })
    });
    json!({
        "state": status.state.to_string(),
        "reason": status.reason,
        "position": [rounded(pose.position.x, 3), rounded(pose.position.y, 3)],
        "heading": rounded(pose.heading(), 3),
        "at_home": overview.at_home,
        "collected": status.collected(),
        "eggs": eggs.collect::<Vec<_>>(),
        "pockets": overview.pockets,
        "used_pockets": overview.used_pockets,
        "battery": overview.battery.to_string(),
        "charge": rounded(overview.charge, 2),
        "volts": (status.volts > 0.0).then(|| rounded(status.volts, 2)),
        "mission": mission,
    })
    .to_string()
}
