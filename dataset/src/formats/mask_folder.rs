//! Folders of images with PNG masks of the same names: one mask a photo, or a folder of masks a class.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clutch_picture::Size;

use super::legend::{Legend, Meaning, describe};
use super::mask_file::{Code, MaskFile};
use crate::classes::intern;
use crate::{Dataset, Entry, Error, Mask, Region};

const IMAGE_FOLDERS: [&str; 7] = ["image", "images", "img", "imgs", "photos", "frames", "jpegimages"];
const MASK_FOLDERS: [&str; 7] =
    ["mask", "masks", "label", "labels", "annotations", "segmentationclass", "segmentationclasspng"];
const SPLITS: [&str; 5] = ["train", "val", "valid", "validation", "test"];
const MASK_SUFFIXES: [&str; 3] = ["_mask", "-mask", "_label"];

/// The masks of one photo.
#[derive(Clone, Debug)]
pub(crate) struct Labels {
    masks: Vec<(PathBuf, Holds)>,
}

#[derive(Clone, Debug)]
enum Holds {
    OneClass(usize),
    /// The legend, and the set's class for each of its names.
    AllClasses(Arc<(Legend, Vec<usize>)>),
}

/// A file's path within the set, less what tells photos from masks: the two have the same key.
fn key(folder: &Path, file: &Path) -> (bool, Vec<String>) {
    let inside = file.strip_prefix(folder).unwrap_or(file).with_extension("");
    let mut steps: Vec<String> = inside.iter().map(|step| step.to_string_lossy().into()).collect();
    let stem = steps.pop().unwrap_or_default();
    let among = |names: &[&str], step: &str| names.contains(&step.to_lowercase().as_str());
    let bare = MASK_SUFFIXES.iter().find_map(|suffix| stem.strip_suffix(suffix));
    let is_mask = bare.is_some() || steps.iter().any(|step| among(&MASK_FOLDERS, step));
    steps.retain(|step| !among(&MASK_FOLDERS, step) && !among(&IMAGE_FOLDERS, step));
    steps.push(bare.unwrap_or(&stem).into());
    (is_mask, steps)
}

pub(super) fn open(folder: &Path, files: &[PathBuf]) -> Result<Dataset, Error> {
    let mut dataset = Dataset::default();
    // Pascal VOC's second set of masks numbers objects, not classes.
    let files =
        files.iter().filter(|file| !file.iter().any(|step| step.to_string_lossy().starts_with("SegmentationObject")));
    let (masks, photos): (Vec<_>, Vec<_>) =
        files.map(|file| (key(folder, file), file)).partition(|((is_mask, _), _)| *is_mask);
    if masks.is_empty() {
        return Ok(dataset);
    }

    // Each photo's masks, with the name of the class folder that holds each, if any.
    let mut paired: BTreeMap<&[String], Vec<(&PathBuf, Option<String>)>> =
        photos.iter().map(|((_, key), _)| (key.as_slice(), Vec::new())).collect();
    for ((_, mut key), mask) in masks {
        let class = (!paired.contains_key(key.as_slice()) && key.len() > 1).then(|| key.remove(key.len() - 2));
        match paired.get_mut(key.as_slice()) {
            Some(of_photo) => of_photo.push((mask, class.filter(|name| !SPLITS.contains(&name.as_str())))),
            None => {
                dataset.warnings.push(format!("{}: no photo has this mask's name, so it is left out", mask.display()))
            }
        }
    }

    // An unreadable mask is reported when its photo is loaded.
    let shared = paired.values().flatten().filter(|(_, class)| class.is_none());
    let mut legend = if shared.clone().next().is_some() { Legend::read(folder)? } else { Legend::default() };
    let codes: BTreeSet<_> = shared
        .map(|(mask, _)| MaskFile::read(mask, &legend.colours).map(|mask| mask.used).unwrap_or_default())
        .collect();
    if !codes.is_empty() {
        dataset.warnings.extend(legend.infer(folder, &codes));
    }
    let classes = legend.names.iter().map(|name| intern(&mut dataset.classes, name)).collect();
    let legend = Arc::new((legend, classes));

    for ((_, key), photo) in &photos {
        let mut holds = |class: &Option<String>| match class {
            Some(name) => Holds::OneClass(intern(&mut dataset.classes, name)),
            None => Holds::AllClasses(legend.clone()),
        };
        let masks = paired[key.as_slice()].iter().map(|(mask, class)| ((*mask).clone(), holds(class))).collect();
        let source = if key.len() > 1 { key[..key.len() - 1].join("/") } else { "images".into() };
        dataset.entries.push(Entry { photo: (*photo).clone(), source, labels: super::Labels::Masks(Labels { masks }) });
    }
    Ok(dataset)
}

impl Labels {
    /// Each connected patch of a class is one object: a class mask cannot tell touching objects apart.
    pub(super) fn regions(&self, photo: &Path, size: Size) -> Result<Vec<Region>, Error> {
        if self.masks.is_empty() {
            return Err(Error::at(
                photo,
                "has no mask of the same name; add one, all black if the photo holds nothing",
            ));
        }
        let mut regions = Vec::new();
        for (path, holds) in &self.masks {
            let file =
                MaskFile::read(path, if let Holds::AllClasses(shared) = holds { &shared.0.colours } else { &[] })?;
            if file.size != size {
                return Err(Error::at(
                    path,
                    format!("is {}, but its photo is {size} when upright; make them alike", file.size),
                ));
            }
            let meanings = holds.meanings(&file).map_err(|problem| Error::at(path, problem))?;
            for (code, meaning) in meanings {
                let mask = Mask::select(&file.codes, size.width, |&pixel| pixel == code);
                match meaning {
                    Meaning::Ignore => regions.push(Region::new(None, true, mask)),
                    Meaning::Class(class) => {
                        regions.extend(mask.parts().into_iter().map(|part| Region::new(Some(class), false, part)));
                    }
                }
            }
        }
        Ok(regions)
    }
}

impl Holds {
    /// The meaning of each code in a mask, with classes numbered as in the whole set.
    fn meanings(&self, file: &MaskFile) -> Result<Vec<(Code, Meaning)>, String> {
        match self {
            Self::OneClass(_) if file.used.len() > 1 => {
                Err(format!("is an unclear mask: it holds {}; use one value for the object", describe(&file.used)))
            }
            Self::OneClass(class) => Ok(file.used.iter().map(|&code| (code, Meaning::Class(*class))).collect()),
            Self::AllClasses(shared) => {
                let (legend, classes) = &**shared;
                let mut meanings = legend.meanings(&file.used)?;
                for (_, meaning) in &mut meanings {
                    if let Meaning::Class(class) = meaning {
                        *class = classes[*class];
                    }
                }
                Ok(meanings)
            }
        }
    }
}
