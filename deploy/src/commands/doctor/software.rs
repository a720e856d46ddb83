//! The checks of the configuration, the model and what runs it.

use anyhow::{Result, ensure};
use clutch_dataset::{CHICKEN, EGG};
use clutch_network::{Cuda, Detections, Engine, Model};
use clutch_sim::DrawnCoop;

use super::Verdict::{Fault, Warning};
use super::{Finding, Patient};
use crate::config::{REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
use crate::shelf::Shelf;

pub(super) fn configuration(patient: &Patient) -> Vec<Finding> {
    let Some(file) = &patient.options.config else {
        return vec![Finding::ok("there is none").unless(true, Warning, "run `clutch init`, or give --config")];
    };
    vec![match patient.config() {
        Err(error) => Finding::of(Fault, format!("{}: {:#}", file.display(), error.root_cause())),
        Ok(config) if config.pen.is_none() => Finding::ok(format!("{} has no pen", file.display())).unless(
            true,
            Warning,
            "missions need one; describe it under [pen]",
        ),
        Ok(_) => Finding::ok(file.display().to_string()),
    }]
}

/// The engine starts only once a test frame has given the CPU's bytes.
pub(super) fn gpu(patient: &Patient) -> Vec<Finding> {
    vec![match Cuda::new(&Model::bundled()) {
        Ok(engine) => Finding::ok(format!("{}: a test frame gives the same bytes as on the CPU", engine.description())),
        Err(error) => Finding::of(if patient.board.jetson().is_some() { Fault } else { Warning }, error),
    }]
}

pub(super) fn model(patient: &Patient) -> Vec<Finding> {
    let trial = || -> Result<String> {
        let name = patient.options.model.as_ref().map(|file| Ok(file.display().to_string()));
        let name = name.unwrap_or_else(|| Shelf::open().map(|shelf| shelf.in_use().name.clone()))?;
        let (mut detector, mut found) = (patient.options.detector()?, Detections::default());
        for class in [EGG, CHICKEN] {
            ensure!(
                detector.class_named(class).is_some(),
                "{name} has no class {class:?}; choose another with `clutch model use`"
            );
        }
        detector.detect(&DrawnCoop::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT).film(0), &mut found)?;
        Ok(format!("{name} runs on {}", detector.engine().description()))
    };
    vec![trial().map_or_else(|error| Finding::of(Fault, error), Finding::ok)]
}

/// The robot works without it.
pub(super) fn libtorch(_: &Patient) -> Vec<Finding> {
    let trial = || -> Result<String> {
        let (mut trainer, library) = crate::libtorch::trainer()?;
        let outcome = trainer.arg("--device-check").output()?;
        let [device, cause] =
            [&outcome.stdout, &outcome.stderr].map(|words| String::from_utf8_lossy(words.trim_ascii()));
        ensure!(outcome.status.success(), "the trainer does not start ({cause}); check that its libtorch is 2.11.0");
        let folder =
            library.as_deref().and_then(std::path::Path::parent).map(|folder| format!(", from {}", folder.display()));
        Ok(format!("training runs on {device}{}", folder.unwrap_or_default()))
    };
    vec![trial().map_or_else(|error| Finding::of(Warning, error), Finding::ok)]
}
