//! The label formats, and how a folder's format is recognised.

mod coco;
mod legend;
mod mask_file;
mod mask_folder;
mod rle;

use std::path::{Path, PathBuf};

use clutch_picture::{Size, find_photos};

use crate::{Dataset, Error, Region};

/// The largest label file that is read.
const MAX_TEXT_BYTES: u64 = 1 << 30;

/// One photo's labels, in the compact form that their format has.
#[derive(Clone, Debug)]
pub(crate) enum Labels {
    Nothing,
    Coco(coco::Labels),
    Masks(mask_folder::Labels),
}

impl Labels {
    pub(crate) fn regions(&self, photo: &Path, size: Size) -> Result<Vec<Region>, Error> {
        match self {
            Self::Nothing => Ok(Vec::new()),
            Self::Coco(labels) => labels.regions(photo, size),
            Self::Masks(labels) => labels.regions(photo, size),
        }
    }
}

/// `path` is a data set's folder, or the one COCO file to read in it.
pub(crate) fn open(path: &Path) -> Result<Dataset, Error> {
    let (folder, label_files) = if path.is_file() {
        let parent = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        // COCO's own layout keeps `annotations/` beside the images.
        let above = parent.ends_with("annotations").then(|| parent.join(".."));
        (above.unwrap_or_else(|| parent.into()), vec![path.into()])
    } else {
        (path.into(), json_files(path))
    };
    let photos = find_photos(&folder).map_err(|cause| Error::unreadable(path, cause))?;
    let dataset = match coco::open(&folder, &label_files, &photos)? {
        Some(dataset) => dataset,
        None => mask_folder::open(&folder, &photos)?,
    };
    if dataset.entries.is_empty() {
        let expected =
            "expected a COCO .json file with its images, or images/ beside masks/ with PNGs of the same names";
        return Err(Error::at(path, format!("holds no labelled photos; {expected}")));
    }
    Ok(dataset)
}

fn json_files(folder: &Path) -> Vec<PathBuf> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = walkdir::WalkDir::new(folder).max_depth(2).sort_by_file_name().into_iter().filter_entry(visible);
    let is_json =
        |path: &PathBuf| path.is_file() && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
    entries.flatten().map(walkdir::DirEntry::into_path).filter(is_json).collect()
}

/// A text file in UTF-8, or in the UTF-16 that Windows marks as such.
fn read_text(path: &Path) -> Result<String, Error> {
    let unreadable = |cause| Error::unreadable(path, cause);
    if path.metadata().map_err(unreadable)?.len() > MAX_TEXT_BYTES {
        return Err(Error::at(path, "is larger than 1 GiB; split it into several files"));
    }
    match encoding_rs::UTF_8.decode(&std::fs::read(path).map_err(unreadable)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Error::at(path, "is not UTF-8 text; save it as UTF-8")),
    }
}
