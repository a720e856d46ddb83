//! The owner's files, read once into working copies. A phone's photo or a long recording then costs no more
//! memory or time than a webcam's frame.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clutch_dataset::{Dataset, EGG, Entry, Labelled, Survey, eggs_on_cloth};
use clutch_network::Model;
use clutch_picture::Glance;
use sha2::{Digest, Sha256};

use super::Arguments;
use crate::data::{open_backgrounds, refuse_faults};
use crate::folder::RunFolder;

/// A working copy has at most so many times the pixels of the network's input.
const DETAIL: usize = 2;
/// So many frames are taken from a recording.
const FRAMES: usize = 150;
const WARNINGS_SHOWN: usize = 10;
/// `clutch label` writes this last.
const LAST_FILE: &str = "for-cvat.json";

/// One photo, ready to learn from.
#[derive(Clone)]
pub struct Photo {
    pub entry: Entry,
    pub glance: Glance,
    /// The classes of which it holds a single object.
    pub classes: Vec<usize>,
}

/// What one of the command's inputs gave.
pub struct Batch {
    pub photos: Vec<Photo>,
    pub warnings: Vec<String>,
    /// Changes when its labels do.
    pub counts: String,
}

pub struct Workshop<'a> {
    folder: &'a RunFolder,
    pub arguments: &'a Arguments,
    model_file: Option<PathBuf>,
    pub classes: Vec<String>,
    /// The pixels of the network's input.
    pub area: usize,
    most_photos: usize,
    copies: Cell<usize>,
}

impl<'a> Workshop<'a> {
    pub fn new(
        folder: &'a RunFolder,
        arguments: &'a Arguments,
        model_file: Option<PathBuf>,
        model: &Model,
        most_photos: usize,
    ) -> Self {
        let classes = model.metadata().classes.iter().map(|class| class.name.clone()).collect();
        Self {
            folder,
            arguments,
            model_file,
            classes,
            area: model.input_size().area(),
            most_photos,
            copies: Cell::new(0),
        }
    }

    pub fn class_named(&self, name: &str) -> Option<usize> {
        self.classes.iter().position(|class| class == name)
    }

    /// A labelled set; or a recording, with the eggs that its tracks are sure of.
    pub fn labelled(&self, path: &Path) -> Result<Batch> {
        let dataset = match Dataset::open(path) {
            Ok(dataset) => dataset.renamed(&self.arguments.classes),
            Err(_) if is_film(path) => {
                let frames = Dataset::open(&self.frames_of(path, Some("--tracked-only"))?)?;
                let warning =
                    format!("{}: has no labels, so its eggs are model-labelled, by their tracks", path.display());
                Dataset { warnings: vec![warning], ..frames }
            }
            Err(error) => return Err(error.into()),
        };
        self.read(dataset.for_classes(&self.classes), path, |photo| photo)
    }

    /// Frames without eggs.
    pub fn empty(&self, path: &Path) -> Result<Batch> {
        let folder = if is_film(path) { self.frames_of(path, None)? } else { path.into() };
        self.read(open_backgrounds(&folder, "--empty")?, path, |photo| photo)
    }

    /// Photos of eggs on a cloth, labelled with those that can be cut out.
    pub fn on_cloth(&self, path: &Path, egg: usize) -> Result<Batch> {
        let cut_out = |photo: Labelled| Labelled { regions: eggs_on_cloth(&photo.picture, egg), ..photo };
        let mut batch = self.read(open_backgrounds(path, "--eggs")?, path, cut_out)?;
        let (all, advice) =
            (batch.photos.len(), "lay them apart on a plain cloth of another colour, away from the edges");
        batch.photos.retain(|photo| !photo.classes.is_empty());
        ensure!(!batch.photos.is_empty(), "no {EGG} can be cut out of {}; {advice}", path.display());
        eprintln!("cut eggs out of {} of the {all} photos in {}", batch.photos.len(), path.display());
        Ok(batch)
    }

    /// Has `clutch label` choose a recording's frames, unless a run that was cut short already did.
    fn frames_of(&self, film: &Path, flag: Option<&str>) -> Result<PathBuf> {
        let changed = film.metadata().and_then(|file| file.modified()).ok();
        let identity = Sha256::digest(format!("{film:?} {changed:?} {flag:?} {:?}", self.model_file));
        let folder = self.folder.path_of(&format!("frames-{identity:.12x}"));
        if !folder.join(LAST_FILE).exists() {
            std::fs::remove_dir_all(&folder).ok();
            let mut label = super::clutch();
            label
                .args(["label", "--count", &FRAMES.min(self.most_photos).to_string()])
                .args(flag)
                .arg("--out")
                .arg(&folder);
            for (name, file) in [("--model", &self.model_file), ("--config", &self.arguments.config)] {
                label.args(file.iter().flat_map(|file| [name.as_ref(), file.as_os_str()]));
            }
            let status = label.arg("--").arg(film).stdout(std::process::Stdio::null()).status();
            let status = status.context("cannot start clutch, which reads recordings; put it on the PATH")?;
            ensure!(status.success(), "no frames could be taken from {}", film.display());
        }
        Ok(folder)
    }

    /// Reads the photos one at a time, so that a bad file stops the run now.
    fn read(&self, mut dataset: Dataset, path: &Path, finish: impl Fn(Labelled) -> Labelled) -> Result<Batch> {
        let (all, most) = (dataset.entries.len(), self.most_photos);
        if all > most {
            dataset.entries = (0..most).map(|at| dataset.entries[at * all / most].clone()).collect();
            eprintln!("taking {most} of the {all} photos, from all through {}", path.display());
        }
        // What was not labelled is no news here.
        let (mut photos, expected) = (Vec::new(), |warning: &String| warning.ends_with("has no examples"));
        let survey = Survey::watched(&dataset, |entry, photo| {
            let photo = finish(photo.reduced(DETAIL * self.area));
            let holds = |class: &usize| photo.regions.iter().any(|region| region.is_instance_of(*class));
            let (glance, classes) = (Glance::of(&photo.picture), (0..self.classes.len()).filter(holds).collect());
            photos.push(self.keep(&photo, &entry.photo).map(|entry| Photo { entry, glance, classes }));
        });
        refuse_faults(&survey.faults)?;
        let warnings: Vec<String> =
            survey.warnings.into_iter().filter(|warning| !expected(warning)).take(WARNINGS_SHOWN).collect();
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(Batch {
            photos: photos.into_iter().collect::<Result<_>>()?,
            warnings,
            counts: format!("{:?}", survey.total),
        })
    }

    /// Writes a working copy. Its source is the name of the file that it came from.
    pub fn keep(&self, photo: &Labelled, origin: &Path) -> Result<Entry> {
        let path = self.folder.path_of(&format!("{}.jpg", self.copies.replace(self.copies.get() + 1)));
        let file = photo.picture.to_jpeg(96).unwrap_or_else(|| photo.picture.to_png());
        std::fs::write(&path, file).with_context(|| format!("cannot write {}; free some space", path.display()))?;
        Ok(Entry::drawn(path, origin.file_name().unwrap_or_default().display().to_string(), &photo.regions))
    }
}

/// A video, a recording, or a folder of recordings.
fn is_film(path: &Path) -> bool {
    let ends_in = |path: &Path, endings: &[&str]| {
        path.extension().is_some_and(|end| endings.iter().any(|one| end.eq_ignore_ascii_case(one)))
    };
    let mut inside = path.read_dir().into_iter().flatten().flatten();
    path.is_file() && !ends_in(path, &["json", "zip"]) || inside.any(|entry| ends_in(&entry.path(), &["mcap", "db3"]))
}
