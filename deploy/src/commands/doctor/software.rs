//! The checks of the configuration, the model and what runs it.

use anyhow::{Context, Result, ensure};
use clutch_dataset::{CHICKEN, EGG};
use clutch_inference::{AnyModel, Class, CudaEngine, Detections, Detector, Engine, Model, ModelRegistry};
use clutch_sim::ScriptedWalk;

use super::System;
use super::finding::{Finding, Severity};
use crate::commands::model::trial;
use crate::config::{REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT};
use crate::engine::{EngineChoice, how_to_choose_cpu, is_on_gpu};

pub(super) fn configuration(system: &System) -> Vec<Finding> {
    let Some(file) = &system.options.config else {
        return vec![Finding::warning("there is none", "run `clutch init`, or give --config")];
    };
    let file = file.display();
    vec![match system.options.checked_config() {
        Err(error) => Finding::from_error(Severity::Fault, format!("{file}: {:#}", error.root_cause())),
        Ok(config) if config.pen.is_none() => Finding::warning(
            format!("{file} has no pen"),
            "missions need one; run `clutch map`, or describe it under [pen]",
        ),
        Ok(_) => Finding::ok(file.to_string()),
    }]
}

pub(super) fn gpu(system: &System) -> Vec<Finding> {
    let choice = system.engine().choice;
    let is_required = system.platform.jetson().is_some() || choice != EngineChoice::Auto;
    let severity = if is_required { Severity::Fault } else { Severity::Warning };
    vec![match &system.reports().perception {
        Some(health) => running_engine(&health.engine, choice, severity),
        None if choice.is_cpu() => Finding::ok(format!("it is not used, since the engine `{choice}` was chosen")),
        None => try_gpu(severity),
    }]
}

/// `severity` is that of doing without the GPU.
fn running_engine(engine: &str, choice: EngineChoice, severity: Severity) -> Finding {
    let found = format!("the running robot's network is on {engine}");
    if is_on_gpu(engine) || choice.is_cpu() {
        return Finding::ok(found);
    }
    let mut remedy = String::from("the line `engine:` of its log says why (`journalctl -u clutch-perception`)");
    if severity == Severity::Fault && choice == EngineChoice::Auto {
        remedy += &format!(". {}", how_to_choose_cpu(EngineChoice::Cpu));
    }
    Finding::problem(severity, found, remedy)
}

/// Starting the engine is the whole test, because it first checks a test frame against the CPU's result.
fn try_gpu(severity: Severity) -> Finding {
    match CudaEngine::new(&Model::bundled()) {
        Ok(engine) => Finding::ok(format!("{} gives this user the same bytes as the CPU", engine.description())),
        Err(error) if severity == Severity::Warning => Finding::from_error(severity, error),
        Err(error) => Finding::from_error(severity, format!("{error}. {}", how_to_choose_cpu(EngineChoice::Cpu))),
    }
}

pub(super) fn model(system: &System) -> Vec<Finding> {
    vec![try_model(system).unwrap_or_else(|error| Finding::from_error(Severity::Fault, error))]
}

/// Checks the model's classes, and runs it on a test image.
fn try_model(system: &System) -> Result<Finding> {
    let name = match &system.options.model {
        Some(file) => file.display().to_string(),
        None => ModelRegistry::open()?.in_use().name.clone(),
    };
    let engine = match system.options.model()? {
        AnyModel::Native(model) => {
            check_classes(&name, &model.metadata().classes)?;
            try_own_model(system, model)?
        }
        AnyModel::Imported(model) => {
            check_classes(&name, model.classes())?;
            let file = system.options.model_file()?.context("the bundled model is not imported")?;
            trial::run_in_child(&file, system.engine().choice).context(name.clone())?
        }
    };
    Ok(Finding::ok(format!("{name} runs on {engine}, in a test")))
}

fn check_classes(name: &str, classes: &[Class]) -> Result<()> {
    for needed in [EGG, CHICKEN] {
        let has_class = classes.iter().any(|class| class.name == needed);
        ensure!(has_class, "{name} has no class {needed:?}; choose another with `clutch model use`");
    }
    Ok(())
}

/// Gives the engine's description. The GPU has its own check and gives the CPU's bytes, so the CPU stands in for it.
fn try_own_model(system: &System, model: Model) -> Result<String> {
    let engine = system.engine();
    let mut detector = match engine.choice {
        EngineChoice::Onnxruntime | EngineChoice::Tensorrt => engine.detector(&AnyModel::Native(model))?,
        _ => Detector::new(&model, Box::new(engine.cpu(&model)?)),
    };
    let test_image = ScriptedWalk::new(REFERENCE_FIELD_OF_VIEW, REFERENCE_MOUNT).render(0);
    detector.detect(&test_image, &mut Detections::default())?;
    Ok(detector.engine().description())
}

/// A failure is only a warning, because the robot works without libtorch.
pub(super) fn libtorch(_: &System) -> Vec<Finding> {
    let device = crate::libtorch::TrainerProgram::find().and_then(|trainer| trainer.check_device());
    vec![device.map_or_else(|error| Finding::from_error(Severity::Warning, error), Finding::ok)]
}
