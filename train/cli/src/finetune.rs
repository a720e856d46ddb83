//! The arguments of `clutch finetune`.

use std::path::PathBuf;

use clutch_dataset::ClassMapping;
use clutch_platform::OutputPath;

use crate::{DeviceChoice, FlagConflict, parse_minutes};

/// The arguments of `clutch finetune`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Run the same command again to resume.")]
pub struct FinetuneArguments {
    /// Labelled photos, in any format; or a recording or video, which the model's own tracks then label
    #[arg(value_name = "DIR", required_unless_present = "empty")]
    pub data: Vec<PathBuf>,
    /// The new model. Its report goes beside it, as .html
    #[arg(long, value_name = "FILE")]
    pub out: OutputPath,
    /// A recording, video or folder of photos of the coop with no eggs in it; hens may be there
    #[arg(long, value_name = "RECORDING")]
    pub empty: Vec<PathBuf>,
    /// No input of --empty shows a hen either, so whatever looks like one there is not one
    #[arg(long, requires = "empty")]
    pub no_hens: bool,
    /// A few photos of your own eggs, lying apart on a plain cloth, to paste into it [default: drawn eggs]
    #[arg(long, value_name = "DIR", requires = "empty")]
    pub eggs: Option<PathBuf>,
    /// Take one of the labels' classes as another, as `background`, or as something to `ignore`
    #[arg(long = "class", value_name = "FROM=TO")]
    pub classes: Vec<ClassMapping>,
    /// Put the new model to use, unless it is worse than the old
    #[arg(long = "use")]
    pub put_to_use: bool,
    /// Put it to use even then
    #[arg(long)]
    pub force: bool,
    /// The model to start from [default: the one in use]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Finish in about this time
    #[arg(long, value_name = "N", value_parser = parse_minutes)]
    pub minutes: Option<f64>,
    /// Stop after this many steps [default: 4 for each photo, from 200 to 2000, unless --minutes is given]
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Stay under this much memory, such as 1.5G [default: two thirds of what is free; on the CPU at most 1.3G]
    #[arg(long, value_name = "SIZE", value_parser = clutch_platform::parse_size)]
    pub max_memory: Option<u64>,
    /// Where to compute; `auto` says what it chose and why
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// Threads that compute [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub threads: Option<u16>,
    /// Where all of the run's randomness comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Print JSON: an object with the `progress` from time to time, and then the scores and the verdict
    #[arg(long)]
    pub json: bool,
    /// The robot's TOML file, for a video from the robot's camera. A recording carries its own camera
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl FinetuneArguments {
    /// The kind of device, from `--device` or the global `--engine`.
    pub fn device(&self, engine: DeviceChoice) -> Result<DeviceChoice, FlagConflict> {
        self.device.or_engine(engine)
    }
}
