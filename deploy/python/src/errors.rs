//! Rust's errors as Python's exceptions. The package's own classes are defined in `clutch/_errors.py`.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use clutch_client::WaitError;
use pyo3::exceptions::{PyTimeoutError, PyValueError};
use pyo3::{PyErr, import_exception};

import_exception!(clutch._errors, EngineError);
import_exception!(clutch._errors, MissionError);
import_exception!(clutch._errors, NoAnswerError);
import_exception!(clutch._errors, RefusedError);
import_exception!(clutch._errors, RobotError);
import_exception!(clutch._errors, StopError);

/// An error with its causes, as the program prints it.
pub fn message(error: impl Into<anyhow::Error>) -> String {
    format!("{:#}", error.into())
}

/// For a file that could not be used: the `OSError` that `open` would raise, or else a `ValueError` for its content.
pub fn file_error(path: &Path, error: impl Into<anyhow::Error>) -> PyErr {
    let kind = match File::open(path) {
        Err(cause) => cause.kind(),
        Ok(_) if path.is_dir() => ErrorKind::IsADirectory,
        Ok(_) => return PyValueError::new_err(message(error)),
    };
    io::Error::new(kind, message(error)).into()
}

pub fn wait_error(error: WaitError) -> PyErr {
    let message = error.to_string();
    match error {
        WaitError::Unreachable(_) | WaitError::Silent => NoAnswerError::new_err(message),
        WaitError::Stopped | WaitError::Restarted => MissionError::new_err(message),
        WaitError::TimedOut => PyTimeoutError::new_err(message),
        WaitError::Interrupted => RobotError::new_err(message),
    }
}
