//! `clutch synth`: views of simulated coops, as a COCO set.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use clutch_dataset::CocoWriter;
use clutch_platform::{OutputKind, OutputPath};
use clutch_sim::{CoopContents, SyntheticSample};

use crate::options::Options;

const JPEG_QUALITY: u8 = 92;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A new or empty folder, which gets images/ and annotations.json
    #[arg(value_name = "DIR")]
    folder: OutputPath,
    /// How many views
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// Another gives other coops
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Take all views in the seed's first coop
    #[arg(long)]
    one_coop: bool,
    /// The same, with hens but no eggs: something to try `clutch finetune --empty` on
    #[arg(long)]
    empty: bool,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let Arguments { ref folder, count, seed, one_coop, empty } = *arguments;
    options.outputs.check_new_folder(folder)?;
    let interrupted = super::interrupt_flag()?;
    let samples: Box<dyn Iterator<Item = SyntheticSample>> = if one_coop || empty {
        let contents = if empty { CoopContents::HensOnly } else { CoopContents::EggsAndHens };
        Box::new(SyntheticSample::views_with(seed, count.into(), contents))
    } else {
        Box::new(SyntheticSample::views(seed))
    };

    let mut coco = CocoWriter::new(format!("synth-{seed}"));
    for (number, sample) in (1..=count).zip(samples) {
        if interrupted.load(Relaxed) {
            break;
        }
        let file_name = format!("coop{seed}_{number:05}.jpg");
        let jpeg = sample.image.to_jpeg(JPEG_QUALITY).context("a view fits in a JPEG")?;
        options.outputs.write(&folder.join("images").join(&file_name), OutputKind::SyntheticSet, &jpeg)?;
        coco.add(&file_name, sample.image.size(), &sample.instance_ids, &sample.is_hen, &sample.is_floor);
    }
    tracing::info!("{} views with {} eggs and hens, in {}", coco.image_count(), coco.object_count(), folder.display());
    let description = format!("Rendered by `clutch synth --seed {seed}`; the masks are the renderer's own");
    let annotations = coco.to_json(&description).to_string();
    Ok(options.outputs.write(&folder.join("annotations.json"), OutputKind::SyntheticSet, annotations.as_bytes())?)
}
