//! Labelled images: reading them, checking them, multiplying them and scoring against them.
//!
//! [`Dataset::open`] recognises a folder's format and indexes it; pixels stay on disk until
//! [`Entry::load`]. A [`Survey`] reads everything once and names each fault. A [`Composer`] then makes
//! an endless stream of training scenes from the photos, and a [`Scorecard`] judges a model's results.

mod augment;
mod classes;
mod formats;
mod mask;
mod score;
mod split;
mod survey;
mod targets;

use std::path::{Path, PathBuf};

pub use augment::{Augmentation, Composer, Material, Mistake, Scene};
pub use classes::{CHICKEN, EGG, canonical_name};
use clutch_picture::{Bounds, PhotoError, Picture};
pub use mask::Mask;
pub use score::{Figures, Scorecard};
pub use split::Split;
pub use survey::{Counts, Survey};
pub use targets::Targets;

/// A fault in a data set.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A photo cannot be read.
    #[error(transparent)]
    Photo(#[from] PhotoError),
    /// A label file, a mask or the folder itself is wrong.
    #[error("{}: {problem}", path.display())]
    Labels {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it, and the remedy.
        problem: String,
    },
}

impl Error {
    fn at(path: &Path, problem: impl Into<String>) -> Self {
        Self::Labels { path: path.into(), problem: problem.into() }
    }

    fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::at(path, format!("cannot be read ({cause}); check the path and its permissions"))
    }
}

/// The index of a folder of labelled photos.
#[derive(Debug, Default)]
pub struct Dataset {
    /// The class names as the labels spell them. A class is known by its place in this list.
    pub classes: Vec<String>,
    /// One for each photo.
    pub entries: Vec<Entry>,
    /// What was assumed or passed over while reading.
    pub warnings: Vec<String>,
}

impl Dataset {
    /// Indexes a COCO set, or a folder of images with PNG masks.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        formats::open(folder)
    }
}

/// One photo and where its labels are.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The photo's file.
    pub photo: PathBuf,
    /// The camera or collection that it came from. Scores are given, and photos held out, by source.
    pub source: String,
    labels: formats::Labels,
}

impl Entry {
    /// A photo known to hold nothing of any class.
    pub fn background(photo: PathBuf) -> Self {
        Self { photo, source: "backgrounds".into(), labels: formats::Labels::Nothing }
    }

    /// Reads the photo and draws its labels.
    pub fn load(&self) -> Result<Labelled, Error> {
        let picture = Picture::read(&self.photo)?;
        let regions = self.labels.regions(&self.photo, picture.size())?;
        Ok(Labelled { picture, regions })
    }
}

/// A photo with its labels.
#[derive(Clone, Debug)]
pub struct Labelled {
    /// The upright pixels.
    pub picture: Picture,
    /// Its objects and the regions to ignore. They may overlap.
    pub regions: Vec<Region>,
}

/// One object, or a region that counts neither way.
#[derive(Clone, Debug)]
pub struct Region {
    /// Its class; `None` for a region that is ignored whatever the class.
    pub class: Option<usize>,
    /// Whether it is a crowd, or otherwise not to be learnt from or judged.
    pub ignore: bool,
    /// Its box.
    pub bounds: Bounds,
    /// Its pixels.
    pub mask: Mask,
}

impl Region {
    fn new(class: Option<usize>, ignore: bool, mask: Mask) -> Self {
        Self { class, ignore, bounds: mask.bounds(), mask }
    }

    /// Whether this is a single object of `class`.
    pub fn is_instance_of(&self, class: usize) -> bool {
        !self.ignore && self.class == Some(class)
    }
}

impl Labelled {
    /// For each pixel, row by row, whether one of the `wanted` regions covers it.
    fn coverage(&self, wanted: impl Fn(&Region) -> bool) -> Vec<bool> {
        let size = self.picture.size();
        let mut covered = vec![false; size.area()];
        for region in self.regions.iter().filter(|region| wanted(region)) {
            region.mask.fill(&mut covered, size.width, true);
        }
        covered
    }
}
