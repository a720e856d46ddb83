//! The steps of `clutch detect`, for one image at a time.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use clutch_config::Config;
use clutch_config::engine::{EngineChoice, EngineOptions};
use clutch_image::{Image, Size};
use clutch_inference::{AnyModel, Class, Model, ModelRegistry};
use clutch_perception::ObjectLocaliser;
use clutch_report::frame_report::{FrameReport, class_mask};
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::{EngineError, file_error, message};
use crate::gil;

/// A model on its engine, and the camera that gives its objects their positions.
#[pyclass(frozen, module = "clutch._native")]
pub struct Detector {
    /// It is locked only without the GIL, so a thread that waits its turn holds up no other.
    network: Mutex<clutch_inference::Detector>,
    localiser: ObjectLocaliser,
    classes: Arc<[Class]>,
    #[pyo3(get)]
    engine: String,
}

#[pymethods]
impl Detector {
    #[new]
    fn new(
        py: Python<'_>,
        model: Option<PathBuf>,
        config: Option<PathBuf>,
        engine: &str,
        threads: Option<u16>,
        conf: Option<f32>,
    ) -> PyResult<Self> {
        let mut options = EngineOptions::from(parse_engine(engine)?);
        options.threads = threads;
        gil::release(py, || {
            let config = match config {
                Some(file) => Config::read(&file).map_err(|error| file_error(&file, error))?,
                None => Config::default(),
            };
            let mut network = options
                .or_configured(config.engine)
                .detector_with_egg_score(&read_model(model)?, config.egg_score)
                .map_err(|error| EngineError::new_err(message(error)))?;
            if let Some(threshold) = conf {
                for class in network.classes().to_vec() {
                    network.set_threshold(&class.name, threshold);
                }
            }
            Ok(Self {
                localiser: ObjectLocaliser::new(&network, config.rig),
                classes: network.classes().into(),
                engine: network.engine().description(),
                network: Mutex::new(network),
            })
        })
    }

    #[getter]
    fn thresholds(&self) -> Vec<(&str, f32)> {
        self.classes.iter().map(|class| (class.name.as_str(), class.threshold)).collect()
    }

    /// `rgb` has three bytes for each pixel, row by row.
    fn detect_pixels(&self, py: Python<'_>, rgb: &[u8], width: usize, name: String, photo: bool) -> PyResult<Frame> {
        gil::release(py, || self.detect(to_image(rgb, width)?, name, photo))
    }

    fn detect_file(&self, py: Python<'_>, path: PathBuf, photo: bool) -> PyResult<Frame> {
        gil::release(py, || {
            let image = Image::read(&path).map_err(|error| file_error(&path, error))?;
            self.detect(image, path.display().to_string(), photo)
        })
    }
}

impl Detector {
    fn detect(&self, image: Image, name: String, is_photo: bool) -> PyResult<Frame> {
        let mut frame = clutch_perception::Frame::default();
        frame.name = name;
        frame.image = image;
        let search =
            if is_photo { clutch_inference::Detector::detect_photo } else { clutch_inference::Detector::detect };
        search(&mut self.network.lock(), &frame.image, &mut frame.detections)
            .map_err(|error| EngineError::new_err(message(error)))?;
        self.localiser.localise(&mut frame);
        Ok(Frame { frame, classes: self.classes.clone() })
    }
}

fn to_image(rgb: &[u8], width: usize) -> PyResult<Image> {
    let (pixels, rest) = rgb.as_chunks();
    if pixels.is_empty() || !rest.is_empty() || !pixels.len().is_multiple_of(width) {
        return Err(PyValueError::new_err(format!("{} bytes are not whole rows of {width} RGB pixels", rgb.len())));
    }
    let mut image = Image::default();
    image.reshape(Size::new(width, pixels.len() / width));
    image.pixels_mut().copy_from_slice(pixels);
    Ok(image)
}

fn parse_engine(name: &str) -> PyResult<EngineChoice> {
    let ignore_case = false;
    EngineChoice::from_str(name, ignore_case).map_err(|_| {
        let names: Vec<_> = EngineChoice::value_variants().iter().map(EngineChoice::to_string).collect();
        PyValueError::new_err(format!("{name:?} is not an engine; give one of {}", names.join(", ")))
    })
}

/// Without a file, it is the model in use.
fn read_model(file: Option<PathBuf>) -> PyResult<AnyModel> {
    let file = match file {
        Some(file) => Some(file),
        None => ModelRegistry::open().map_err(|error| PyValueError::new_err(message(error)))?.file_in_use(),
    };
    match file {
        Some(file) => AnyModel::read(&file).map_err(|error| file_error(&file, error)),
        None => Ok(AnyModel::Native(Model::bundled())),
    }
}

/// An image and what was found in it. Each form of the result is made only when it is asked for.
#[pyclass(frozen, module = "clutch._native")]
pub struct Frame {
    frame: clutch_perception::Frame,
    classes: Arc<[Class]>,
}

#[pymethods]
impl Frame {
    fn to_json(&self) -> String {
        FrameReport::new(&self.frame, &self.classes).to_json()
    }

    fn to_text(&self) -> String {
        FrameReport::new(&self.frame, &self.classes).to_string()
    }

    /// The image's height and width, as NumPy orders them.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        let Size { width, height } = self.frame.size();
        (height, width)
    }

    fn mask<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        PyByteArray::new(py, &py.detach(|| class_mask(&self.frame.detections, &self.classes)))
    }

    fn floor<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyByteArray>> {
        let floor: Vec<u8> = py.detach(|| {
            let floor = self.frame.detections.floor_mask(self.frame.size())?;
            Some(floor.into_iter().map(u8::from).collect())
        })?;
        Some(PyByteArray::new(py, &floor))
    }

    fn overlay<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        let overlay = py.detach(|| {
            let mut image = self.frame.image.clone();
            self.frame.detections.draw_on(&mut image);
            self.frame.detections.draw_captions_on(&mut image, &self.classes);
            image
        });
        PyByteArray::new(py, overlay.bytes())
    }
}
