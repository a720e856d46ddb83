//! Choosing what runs the network, and saying why. Only `auto` ever tries a second engine, and never on a Jetson.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail};
use clutch_inference::{
    AnyModel, CpuEngine, CudaEngine, Detector, Engine, ImportedModel, InstructionSet, Model, OnnxRuntimeEngine,
    Provider,
};
use clutch_platform::{Platform, folders};

/// The network gains little from more threads, and the other stages need a core too.
const MAX_DEFAULT_THREADS: NonZeroUsize = NonZeroUsize::new(4).unwrap();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineChoice {
    #[default]
    Auto,
    Cpu,
    Cuda,
    Onnxruntime,
    Tensorrt,
}

impl EngineChoice {
    /// Whether this asks for an engine that runs on the CPU.
    pub fn is_cpu(self) -> bool {
        matches!(self, Self::Cpu | Self::Onnxruntime)
    }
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

impl From<InstructionsChoice> for InstructionSet {
    fn from(choice: InstructionsChoice) -> Self {
        match choice {
            InstructionsChoice::Portable => Self::Portable,
            InstructionsChoice::Avx2 => Self::Avx2,
            InstructionsChoice::Vnni => Self::Avx512Vnni,
            InstructionsChoice::Neon => Self::Neon,
            InstructionsChoice::Sdot => Self::NeonSdot,
        }
    }
}

/// A detector on the chosen engine.
struct Selection {
    detector: Detector,
    /// Why `auto` did not take the GPU.
    gpu_error: Option<anyhow::Error>,
}

impl From<EngineChoice> for EngineOptions {
    fn from(choice: EngineChoice) -> Self {
        Self { choice, threads: None, instructions: None }
    }
}

impl EngineOptions {
    /// For work beside a running robot.
    pub fn one_cpu_thread() -> Self {
        Self { threads: Some(1), ..EngineChoice::Cpu.into() }
    }

    /// These options with the configuration's engine, unless `--engine` names one.
    pub fn or_configured(&self, configured: EngineChoice) -> Self {
        let choice = if self.choice == EngineChoice::Auto { configured } else { self.choice };
        Self { choice, ..self.clone() }
    }

    fn threads(&self) -> NonZeroUsize {
        if let Some(threads) = self.threads.and_then(|threads| NonZeroUsize::new(threads.into())) {
            return threads;
        }
        std::thread::available_parallelism().map_or(NonZeroUsize::MIN, |cores| cores.min(MAX_DEFAULT_THREADS))
    }

    pub fn cpu(&self, model: &Model) -> Result<CpuEngine> {
        let instructions = self.instructions.map_or_else(InstructionSet::best, InstructionSet::from);
        Ok(CpuEngine::new(model, instructions, self.threads())?)
    }

    /// Puts the model on the chosen engine, and logs which engine that is.
    pub fn detector(&self, model: &AnyModel) -> Result<Detector> {
        let Selection { detector, gpu_error } = match model {
            AnyModel::Native(model) => self.select_for_own(model)?,
            AnyModel::Imported(model) => self.select_for_imported(model)?,
        };
        let engine = detector.engine().description();
        match gpu_error {
            Some(error) => tracing::info!("engine: {engine}, because {}", without_remedy(&error.to_string())),
            None => tracing::info!("engine: {engine}"),
        }
        Ok(detector)
    }

    /// As [`Self::detector`], but `egg_score` replaces the model's own threshold for eggs.
    pub fn detector_with_egg_score(&self, model: &AnyModel, egg_score: Option<f32>) -> Result<Detector> {
        let mut detector = self.detector(model)?;
        if let Some(score) = egg_score {
            detector.set_threshold(clutch_inference::EGG, score);
        }
        Ok(detector)
    }

    fn select_for_own(&self, model: &Model) -> Result<Selection> {
        let mut gpu_error = None;
        let engine: Box<dyn Engine> = match self.choice {
            EngineChoice::Auto => match CudaEngine::new(model) {
                Ok(cuda) => Box::new(cuda),
                Err(error) => {
                    gpu_error = Some(allow_fallback(error.into(), EngineChoice::Cpu)?);
                    Box::new(self.cpu(model)?)
                }
            },
            EngineChoice::Cpu => Box::new(self.cpu(model)?),
            EngineChoice::Cuda => Box::new(CudaEngine::new(model)?),
            EngineChoice::Onnxruntime => Box::new(OnnxRuntimeEngine::new(model, Provider::Cpu(self.threads()))?),
            EngineChoice::Tensorrt => Box::new(OnnxRuntimeEngine::new(model, tensorrt_provider()?)?),
        };
        Ok(Selection { detector: Detector::new(model, engine), gpu_error })
    }

    fn select_for_imported(&self, model: &ImportedModel) -> Result<Selection> {
        let on_cpu = || Detector::imported(model, Provider::Cpu(self.threads()));
        let on_gpu = || anyhow::Ok(Detector::imported(model, tensorrt_provider()?)?);
        let mut gpu_error = None;
        let detector = match self.choice {
            EngineChoice::Auto => match on_gpu() {
                Ok(detector) => detector,
                Err(error) => {
                    gpu_error = Some(allow_fallback(error, EngineChoice::Onnxruntime)?);
                    on_cpu()?
                }
            },
            EngineChoice::Onnxruntime => on_cpu()?,
            EngineChoice::Tensorrt => on_gpu()?,
            other => bail!(
                "the {other} engine cannot run an imported network; use --engine onnxruntime or tensorrt, or set that \
                 as `engine` under [perception]"
            ),
        };
        Ok(Selection { detector, gpu_error })
    }
}

/// Gives the GPU's error back if the CPU may take over. On a Jetson it may not: the GPU is there, so something is
/// wrong, and the robot would see more slowly than its owner thinks.
fn allow_fallback(gpu_error: anyhow::Error, fallback: EngineChoice) -> Result<anyhow::Error> {
    if Platform::current().jetson().is_some() {
        bail!("{gpu_error}. {}", how_to_choose_cpu(fallback));
    }
    Ok(gpu_error)
}

pub fn how_to_choose_cpu(engine: EngineChoice) -> String {
    format!("A Jetson takes its CPU only if told to: for the services, set `engine = \"{engine}\"` under [perception]")
}

/// Whether an engine's description, which begins with its name, is that of one on a GPU.
pub fn is_on_gpu(description: &str) -> bool {
    [EngineChoice::Cuda, EngineChoice::Tensorrt].iter().any(|engine| description.starts_with(&engine.to_string()))
}

/// An engine's error is its cause, a semicolon and its remedy. After a fallback, the remedy is not needed.
fn without_remedy(error: &str) -> &str {
    error.rsplit_once("; ").map_or(error, |(cause, _)| cause)
}

fn tensorrt_provider() -> Result<Provider> {
    let cache = folders::cache().context("TensorRT has no folder for its engines; set XDG_CACHE_HOME")?;
    Ok(Provider::TensorRt(cache.join("tensorrt")))
}
