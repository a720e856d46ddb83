//! `clutch detect`: eggs and hens in photos and videos.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clutch_perception::{Capture, Frame, Localiser, Source, Video};
use clutch_picture::encode_grey_png;
use clutch_sim::Photos;

use crate::options::Options;
use crate::report::{Report, mask_values};
use crate::results::{ResultFiles, is_result};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Photos (JPEG, PNG or WebP), folders of them, or videos (MP4, AVI or MKV)
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print one JSON object for each photo
    #[arg(long)]
    json: bool,
    /// Write <stem>.png there for each photo: 0 background, 1 chicken, 2 egg
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// Write <stem>.jpg there: each photo with its masks and boxes
    #[arg(long, value_name = "DIR")]
    overlay: Option<PathBuf>,
}

/// A photo or a video, and its path below the folder that was given, which its results mirror.
struct Input {
    path: PathBuf,
    relative: PathBuf,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.config()?;
    let mut detector = options.detector_for(&config)?;
    let localiser = Localiser::on_rig(&detector, config.rig.clone());
    let values = mask_values(detector.classes());
    let (mut frame, mut files, mut failures) = (Frame::default(), ResultFiles::default(), 0);
    let mut fail = |error: anyhow::Error| {
        tracing::error!("{error:#}");
        failures += 1;
    };

    // Everything is listed before anything is written.
    let inputs: Vec<Input> =
        arguments.inputs.iter().flat_map(|given| gather(given).map_err(&mut fail).unwrap_or_default()).collect();
    for Input { path, relative } in &inputs {
        let is_video = Video::is_at(path);
        let Ok(mut source) = open(path, is_video).map_err(&mut fail) else { continue };
        for number in 0.. {
            match source.capture_frame(&mut frame) {
                Capture::Done => {}
                Capture::Failed(error) => {
                    fail(anyhow::Error::from_boxed(error));
                    break;
                }
                _ => break,
            }
            // A video's results get a folder of their own.
            let relative =
                &if is_video { relative.with_extension("").join(format!("{number:06}")) } else { relative.clone() };
            detector.detect(&frame.picture, &mut frame.detections)?;
            localiser.localise(&mut frame);
            if config.rig.is_some() {
                super::warn_if_unplaced(&frame);
            }
            let size = frame.picture.size();
            if let Some(folder) = &arguments.masks {
                let mask: Vec<u8> =
                    frame.detections.mask(size).into_iter().map(|mark| values[usize::from(mark)]).collect();
                files.write(&folder.join(relative), encode_grey_png(&mask, size)).unwrap_or_else(&mut fail);
            }
            if let Some(folder) = &arguments.overlay {
                frame.detections.draw_on(&mut frame.picture);
                let file = frame.picture.to_jpeg(90).unwrap_or_else(|| frame.picture.to_png());
                files.write(&folder.join(relative), file).unwrap_or_else(&mut fail);
            }
            Report::of(&frame, detector.classes()).print(arguments.json)?;
        }
    }
    ensure!(failures == 0, "{failures} of the files could not be read or written");
    Ok(())
}

fn open(path: &Path, is_video: bool) -> Result<Box<dyn Source>> {
    Ok(if is_video { Box::new(Video::open(path)?) } else { Box::new(Photos::new(vec![path.into()])) })
}

/// The photos at a path. In a folder, the results of an earlier run are not photos.
fn gather(given: &Path) -> Result<Vec<Input>> {
    if !given.is_dir() {
        return Ok(vec![Input { path: given.into(), relative: given.file_name().unwrap_or_default().into() }]);
    }
    let photos = super::photos_at(given)?.into_iter().filter(|path| !is_result(path));
    Ok(photos.map(|path| Input { relative: path.strip_prefix(given).unwrap_or(&path).into(), path }).collect())
}
