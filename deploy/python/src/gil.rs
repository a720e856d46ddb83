//! Working without Python's global interpreter lock.

use std::cell::OnceCell;
use std::time::Duration;

use clutch_client::Limits;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::logging;

/// Some 30 years. A clock cannot add much more.
const MAX_TIMEOUT_SECONDS: f64 = 1e9;

/// Lets other Python threads run during `work`, and then passes on what it has logged.
pub fn release<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let result = py.detach(work);
    logging::flush(py)?;
    result
}

/// Like [`release`], for a wait with a timeout in seconds. Python's signal handlers run during it, and one that raises
/// ends it, as Ctrl-C's does. The wait's own error is then the cause of that exception, since it may tell of a stop
/// that was not answered.
pub fn wait<T: Send>(
    py: Python<'_>,
    timeout: Option<f64>,
    work: impl FnOnce(Limits) -> PyResult<T> + Send,
) -> PyResult<T> {
    let timeout = timeout.map(to_duration).transpose()?;
    release(py, || {
        let signal = OnceCell::new();
        let is_interrupted = || Python::attach(|py| py.check_signals()).map_err(|raised| signal.set(raised)).is_err();
        let result = work(Limits { timeout, is_interrupted: &is_interrupted });
        let Some(raised) = signal.into_inner() else { return result };
        Python::attach(|py| raised.set_cause(py, result.err()));
        Err(raised)
    })
}

fn to_duration(seconds: f64) -> PyResult<Duration> {
    if seconds >= 0.0 {
        return Ok(Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS)));
    }
    Err(PyValueError::new_err(format!("timeout is {seconds}; give a number of seconds from 0 on, or None")))
}
