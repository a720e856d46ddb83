//! Choosing what runs the network, and saying why. Only `auto` ever tries a second engine.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail};
use clutch_network::{
    AnyModel, Cuda, Detector, Engine, Imported, Instructions, Model, OnnxRuntime, Provider, Threaded,
};

/// The network gains little from more, and the other stages need a core too.
const DEFAULT_MOST_THREADS: NonZeroUsize = NonZeroUsize::new(4).unwrap();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineChoice {
    #[default]
    Auto,
    Cpu,
    Cuda,
    Onnxruntime,
    Tensorrt,
}

impl std::fmt::Display for EngineChoice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum InstructionsChoice {
    Portable,
    Avx2,
    Vnni,
    Neon,
    Sdot,
}

#[derive(Clone, Debug, clap::Args)]
pub struct EngineOptions {
    /// What runs the network; auto takes the GPU where it works
    #[arg(long = "engine", global = true, value_name = "ENGINE", value_enum, default_value_t)]
    pub choice: EngineChoice,
    /// Threads for the network [default: the cores, up to 4]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
    /// The CPU engine's vector instructions [default: the fastest that the processor has]
    #[arg(long, global = true, value_name = "SET", value_enum, hide_short_help = true)]
    instructions: Option<InstructionsChoice>,
}

impl EngineOptions {
    fn threads(&self) -> NonZeroUsize {
        let cores =
            std::thread::available_parallelism().map_or(NonZeroUsize::MIN, |cores| cores.min(DEFAULT_MOST_THREADS));
        self.threads.and_then(|threads| NonZeroUsize::new(threads.into())).unwrap_or(cores)
    }

    pub fn cpu(&self, model: &Model) -> Result<Threaded> {
        let instructions = self.instructions.map_or_else(Instructions::best, |choice| match choice {
            InstructionsChoice::Portable => Instructions::Portable,
            InstructionsChoice::Avx2 => Instructions::Avx2,
            InstructionsChoice::Vnni => Instructions::Avx512Vnni,
            InstructionsChoice::Neon => Instructions::Neon,
            InstructionsChoice::Sdot => Instructions::NeonSdot,
        });
        Ok(Threaded::new(model, instructions, self.threads())?)
    }

    /// The model on the chosen engine. It says which that is.
    pub fn detector(&self, model: &AnyModel) -> Result<Detector> {
        let (detector, passed_over) = match model {
            AnyModel::Own(model) => self.own(model).map(|(engine, why)| (Detector::new(model, engine), why))?,
            AnyModel::Imported(model) => self.imported(model)?,
        };
        let reason = passed_over.map(|error| format!(", because {}", cause_of(&error.to_string())));
        tracing::info!("engine: {}{}", detector.engine().description(), reason.unwrap_or_default());
        Ok(detector)
    }

    /// The same, with another score for eggs than the model's own.
    pub fn detector_for(&self, model: &AnyModel, egg_score: Option<f32>) -> Result<Detector> {
        let mut detector = self.detector(model)?;
        egg_score.into_iter().for_each(|score| detector.set_threshold(clutch_dataset::EGG, score));
        Ok(detector)
    }

    /// The engine, and why `auto` did not take the GPU.
    fn own(&self, model: &Model) -> Result<(Box<dyn Engine>, Option<anyhow::Error>)> {
        let engine: Box<dyn Engine> = match self.choice {
            EngineChoice::Auto => match Cuda::new(model) {
                Ok(cuda) => Box::new(cuda),
                Err(error) => return Ok((Box::new(self.cpu(model)?), Some(error.into()))),
            },
            EngineChoice::Cpu => Box::new(self.cpu(model)?),
            EngineChoice::Cuda => Box::new(Cuda::new(model)?),
            EngineChoice::Onnxruntime => Box::new(OnnxRuntime::new(model, Provider::Cpu(self.threads()))?),
            EngineChoice::Tensorrt => Box::new(OnnxRuntime::new(model, tensorrt()?)?),
        };
        Ok((engine, None))
    }

    fn imported(&self, model: &Imported) -> Result<(Detector, Option<anyhow::Error>)> {
        let on_cpu = || Detector::imported(model, Provider::Cpu(self.threads()));
        let on_gpu = || anyhow::Ok(Detector::imported(model, tensorrt()?)?);
        Ok(match self.choice {
            EngineChoice::Auto => match on_gpu() {
                Ok(detector) => (detector, None),
                Err(error) => (on_cpu()?, Some(error)),
            },
            EngineChoice::Onnxruntime => (on_cpu()?, None),
            EngineChoice::Tensorrt => (on_gpu()?, None),
            ours => bail!("the {ours} engine cannot run an imported network; use --engine onnxruntime or tensorrt"),
        })
    }
}

/// An engine's error is its cause, a semicolon and its remedy. `auto` has found its own remedy.
fn cause_of(error: &str) -> &str {
    error.rsplit_once("; ").map_or(error, |(cause, _)| cause)
}

fn tensorrt() -> Result<Provider> {
    let caches = crate::folders::cache().context("TensorRT has no folder for its engines; set XDG_CACHE_HOME")?;
    Ok(Provider::TensorRt(caches.join("tensorrt")))
}
