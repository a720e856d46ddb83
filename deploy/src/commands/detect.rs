//! `clutch detect`: eggs and hens in photos.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_perception::{Frame, Localiser};
use clutch_picture::{Picture, encode_grey_png};

use crate::options::Options;
use crate::output;
use crate::report::{Report, mask_values};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Photos, or folders of them: JPEG, PNG or WebP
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

/// A photo, and its path below the folder that was given, which its results mirror.
struct Input {
    path: PathBuf,
    relative: PathBuf,
}

/// Names for the files that are written. None is given twice, and none is an input's.
struct Names {
    inputs: HashSet<PathBuf>,
    given: HashSet<PathBuf>,
}

impl Names {
    /// `<stem>.<ending>` in `folder`; where two photos share a stem, the later gets a number.
    fn next(&mut self, folder: &Path, input: &Input, ending: &str) -> Result<PathBuf> {
        let (first, stem) =
            (folder.join(&input.relative).with_extension(ending), input.relative.file_stem().unwrap_or_default());
        let mut path = first.clone();
        for number in 2.. {
            if self.given.insert(path.clone()) {
                break;
            }
            path.set_file_name([stem, format!("-{number}.{ending}").as_ref()].join("".as_ref()));
        }
        if path != first {
            tracing::warn!(
                "{} shares its stem with another photo, so its result is {}",
                input.path.display(),
                path.display()
            );
        }
        let is_input = path.canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        ensure!(
            !is_input,
            "{} is one of the photos, and would be overwritten; write the results to another folder",
            path.display()
        );
        Ok(path)
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (config, mut detector) = (options.config()?, options.detector()?);
    let localiser = Localiser::new(&detector, config.geometry, config.egg_width);
    let values = mask_values(detector.classes());
    let (inputs, mut failures) = gather(arguments);
    let mut names = Names {
        inputs: inputs.iter().filter_map(|input| input.path.canonicalize().ok()).collect(),
        given: HashSet::new(),
    };

    let mut frame = Frame::default();
    for input in &inputs {
        frame.picture = match Picture::read(&input.path) {
            Ok(picture) => picture,
            Err(error) => {
                tracing::error!("{error}");
                failures += 1;
                continue;
            }
        };
        frame.name = input.path.display().to_string();
        detector.detect(&frame.picture, &mut frame.detections)?;
        localiser.localise(&mut frame);
        if config.geometry.is_some() {
            super::warn_if_unplaced(&frame);
        }
        let size = frame.picture.size();
        if let Some(folder) = &arguments.masks {
            let mask: Vec<u8> = frame.detections.mask(size).into_iter().map(|mark| values[usize::from(mark)]).collect();
            output::file(&names.next(folder, input, "png")?, &encode_grey_png(&mask, size))?;
        }
        if let Some(folder) = &arguments.overlay {
            frame.detections.draw_on(&mut frame.picture);
            let (ending, bytes) =
                frame.picture.to_jpeg(90).map_or_else(|| ("png", frame.picture.to_png()), |jpeg| ("jpg", jpeg));
            output::file(&names.next(folder, input, ending)?, &bytes)?;
        }
        Report::of(&frame, detector.classes()).print(arguments.json)?;
    }
    (failures == 0).then_some(()).with_context(|| format!("{failures} of the inputs could not be read"))
}

/// All photos, and the number of folders that could not be listed.
fn gather(arguments: &Arguments) -> (Vec<Input>, usize) {
    let results: Vec<PathBuf> =
        [&arguments.masks, &arguments.overlay].into_iter().flatten().flat_map(|folder| folder.canonicalize()).collect();
    let (mut inputs, mut failures) = (Vec::new(), 0);
    for given in &arguments.inputs {
        let photos = super::photos_at(given).unwrap_or_else(|error| {
            tracing::error!("{error:#}");
            failures += 1;
            Vec::new()
        });
        for path in photos {
            let below = path.strip_prefix(given).ok().filter(|_| given.is_dir());
            let relative: PathBuf = below.unwrap_or(path.file_name().unwrap_or_default().as_ref()).into();
            // The results of an earlier run may lie in a folder among the photos.
            let mut folders = relative.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            if !folders.any(|folder| given.join(folder).canonicalize().is_ok_and(|folder| results.contains(&folder))) {
                inputs.push(Input { path, relative });
            }
        }
    }
    (inputs, failures)
}
