//! `clutch._native`, the extension module of the Python package.
//!
//! What users call is Python, in `../clutch`, where it has its docstrings and its types. This crate only joins that to
//! the libraries that the program uses. Pixels cross as bytes, which ties the module to no release of NumPy, and
//! results as the JSON that the program prints. All work is done through [`gil`], so that other Python threads run.

mod detector;
mod egg_stream;
mod errors;
mod gil;
mod logging;
mod robot;

/// The Rust half of the package `clutch`. It is not a public interface.
#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::detector::{Detector, Frame};
    #[pymodule_export]
    use crate::egg_stream::EggStream;
    #[pymodule_export]
    use crate::robot::Robot;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_PIXELS: usize = clutch_image::MAX_PIXELS;

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::logging::start();
        Ok(())
    }
}
