//! COCO instance files: polygons, run-length masks in both spellings, and crowds.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clutch_picture::{Bounds, Size};
use serde::Deserialize;
use serde_json::Value;

use super::{read_text, rle};
use crate::classes::intern;
use crate::{Dataset, EGG, Entry, Error, Mask, Region, canonical_name};

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    categories: Vec<Category>,
}

#[derive(Deserialize)]
struct Image {
    id: Loose,
    file_name: String,
    width: Option<Loose>,
    height: Option<Loose>,
    source: Option<Loose>,
}

#[derive(Deserialize)]
struct Category {
    id: Loose,
    name: String,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Loose,
    category_id: Loose,
    iscrowd: Option<Loose>,
    bbox: Option<Vec<f32>>,
    segmentation: Option<Segmentation>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a segmentation: lists of x and y, or an object with `size` and `counts`")]
enum Segmentation {
    Polygons(Vec<Vec<f32>>),
    Polygon(Vec<f32>),
    Runs { size: [f64; 2], counts: Vec<f64> },
    Compressed { size: [f64; 2], counts: String },
}

/// A scalar as text, because tools write the same field as `1`, `1.0`, `"1"` or `true`.
#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(from = "Value")]
struct Loose(String);

impl From<Value> for Loose {
    fn from(value: Value) -> Self {
        Self(match value {
            Value::String(text) => text.trim().into(),
            Value::Bool(flag) => u8::from(flag).to_string(),
            other => other.to_string().trim_end_matches(".0").into(),
        })
    }
}

/// The labels of one photo.
#[derive(Clone, Debug)]
pub(crate) struct Labels {
    file: Arc<Path>,
    stated_size: Option<Size>,
    objects: Vec<Object>,
}

#[derive(Clone, Debug)]
struct Object {
    class: usize,
    ignore: bool,
    bounds: Option<Bounds>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Polygons(Vec<Vec<[f32; 2]>>),
    Runs(Size, Vec<u32>),
    Compressed(Size, String),
}

/// Reads those of `files` that are COCO into one set; `None` if there are none.
pub(super) fn open(folder: &Path, files: &[PathBuf], photos: &[PathBuf]) -> Result<Option<Dataset>, Error> {
    let mut by_name: HashMap<&OsStr, Vec<&Path>> = HashMap::new();
    for photo in photos {
        by_name.entry(photo.file_name().unwrap_or_default()).or_default().push(photo);
    }
    let mut dataset = None;
    for path in files {
        let text = read_text(path)?;
        // Other JSON may lie in a set: notes, results, or the captions that come with COCO itself.
        let captions = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"captions_"));
        if text.contains("\"images\"")
            && (text.contains("\"file_name\"") || text.contains("\"annotations\""))
            && !captions
        {
            let broken = |cause| format!("is not valid COCO JSON ({cause}); export it again, or mend that place");
            let file = serde_json::from_str(&text).map_err(|cause| Error::at(path, broken(cause)))?;
            add(dataset.get_or_insert_default(), folder, path, file, &by_name)?;
        }
    }
    let mut seen = HashSet::new();
    let entries = dataset.iter().flat_map(|dataset: &Dataset| &dataset.entries);
    if let Some(entry) = entries.filter(|entry| entry.photo.exists()).find(|entry| !seen.insert(&entry.photo)) {
        let remedy = "restore the other photo of that name, or give the path of the one COCO file to use";
        return Err(Error::at(&entry.photo, format!("is the only match for two images in the labels; {remedy}")));
    }
    Ok(dataset)
}

fn add(
    dataset: &mut Dataset,
    folder: &Path,
    path: &Path,
    mut file: File,
    photos: &HashMap<&OsStr, Vec<&Path>>,
) -> Result<(), Error> {
    if file.categories.iter().any(|category| category.name.trim().is_empty()) {
        return Err(Error::at(path, "has a category with no name; give it one"));
    }
    file.categories.sort_by_key(|category| category.id.0.parse::<i64>().ok());
    let classes: HashMap<_, _> =
        file.categories.iter().map(|category| (&category.id, intern(&mut dataset.classes, &category.name))).collect();
    let mut objects: HashMap<_, Vec<Object>> = HashMap::new();
    for image in &file.images {
        if objects.insert(&image.id, Vec::new()).is_some() {
            return Err(Error::at(path, format!("gives the id {} to two images; number them apart", image.id.0)));
        }
    }

    let mut boxes_only = 0;
    for (place, annotation) in file.annotations.into_iter().enumerate() {
        let fault = |problem: String| Error::at(path, format!("annotation {} {problem}; mend or remove it", place + 1));
        let unlisted = |kind, id: &Loose| fault(format!("names {kind} {}, which the file does not list", id.0));
        let class =
            *classes.get(&annotation.category_id).ok_or_else(|| unlisted("category", &annotation.category_id))?;
        let of_image = objects.get_mut(&annotation.image_id).ok_or_else(|| unlisted("image", &annotation.image_id))?;
        let bounds = annotation.bbox.and_then(|numbers| <[f32; 4]>::try_from(numbers).ok()).map(Bounds::from);
        let bounds = bounds.filter(|bounds| bounds.width > 0.0 && bounds.height > 0.0);
        let mut ignore =
            annotation.iscrowd.is_some_and(|flag| !matches!(flag.0.to_lowercase().as_str(), "0" | "false" | ""));
        let shape = match (annotation.segmentation.and_then(Segmentation::into_shape), bounds) {
            (Some(Shape::Polygons(polygons)), _)
                if polygons.iter().flatten().flatten().all(|at| (0.0..1.0).contains(at)) =>
            {
                return Err(fault("lies within one pixel, as if in shares of the picture and not in pixels".into()));
            }
            (Some(shape), _) => shape,
            (None, Some(bounds)) => {
                boxes_only += 1;
                ignore |= canonical_name(&dataset.classes[class]) != EGG;
                Shape::Polygons(vec![if ignore { rectangle(bounds) } else { ellipse(bounds) }])
            }
            (None, None) => return Err(fault("has neither an outline nor a box".into())),
        };
        of_image.push(Object { class, ignore, bounds, shape });
    }
    if boxes_only > 0 {
        let treatment = "an egg is taken as the ellipse in its box, and other boxes are ignored";
        dataset.warnings.push(format!("{}: {boxes_only} objects have no outline; {treatment}", path.display()));
    }

    let label_file: Arc<Path> = path.into();
    let default_source = path.strip_prefix(folder).unwrap_or(path).with_extension("").display().to_string();
    for image in &file.images {
        let side = |side: &Option<Loose>| side.as_ref()?.0.parse().ok().filter(|&side| side > 0);
        let stated_size = side(&image.width).zip(side(&image.height)).map(|(width, height)| Size::new(width, height));
        let objects = objects.remove(&image.id).unwrap_or_default();
        dataset.entries.push(Entry {
            photo: locate(&image.file_name, folder, path, photos),
            source: image.source.as_ref().map_or_else(|| default_source.clone(), |source| source.0.clone()),
            labels: super::Labels::Coco(Labels { file: label_file.clone(), stated_size, objects }),
        });
    }
    Ok(())
}

/// The photo that a label file means. Its path often names a folder on its author's computer, so it is
/// never followed: of the photos in the set with that name, the one whose path agrees best is taken.
fn locate(file_name: &str, folder: &Path, label_file: &Path, photos: &HashMap<&OsStr, Vec<&Path>>) -> PathBuf {
    let steps: Vec<&str> = file_name.rsplit(['/', '\\']).collect();
    let split = label_file.file_stem().unwrap_or_default().to_string_lossy();
    let agreement = |photo: &&&Path| {
        let same_ending = photo.iter().rev().zip(&steps).take_while(|(a, b)| a == *b).count();
        let same_start = photo.iter().zip(label_file).take_while(|(a, b)| a == b).count();
        // `instances_train.json` means the photos in `train/`.
        let same_split = photo.iter().nth_back(1).is_some_and(|parent| split.ends_with(&*parent.to_string_lossy()));
        (same_ending, same_start, same_split, std::cmp::Reverse(photo.iter().count()))
    };
    let found = photos.get(OsStr::new(steps[0])).and_then(|candidates| candidates.iter().max_by_key(agreement));
    found.map_or_else(|| folder.join(steps[0]), |photo| photo.into())
}

impl Segmentation {
    fn into_shape(self) -> Option<Shape> {
        // Some tools write every number with a decimal point.
        let to_size = |[height, width]: [f64; 2]| Size::new(width as usize, height as usize);
        let polygons = match self {
            Self::Runs { size, counts } => {
                return Some(Shape::Runs(to_size(size), counts.iter().map(|&run| run as u32).collect()));
            }
            Self::Compressed { size, counts } => return Some(Shape::Compressed(to_size(size), counts)),
            Self::Polygon(numbers) => vec![numbers],
            Self::Polygons(polygons) => polygons,
        };
        let polygons: Vec<_> =
            polygons.iter().map(|numbers| numbers.as_chunks().0.to_vec()).filter(|corners| corners.len() > 2).collect();
        (!polygons.is_empty()).then_some(Shape::Polygons(polygons))
    }
}

fn rectangle(bounds: Bounds) -> Vec<[f32; 2]> {
    vec![
        [bounds.x, bounds.y],
        [bounds.right(), bounds.y],
        [bounds.right(), bounds.bottom()],
        [bounds.x, bounds.bottom()],
    ]
}

fn ellipse(bounds: Bounds) -> Vec<[f32; 2]> {
    let [x, y] = bounds.centre();
    let turns = (0..32u8).map(|corner| (f32::from(corner) * std::f32::consts::TAU / 32.0).sin_cos());
    turns.map(|(sin, cos)| [x + cos * bounds.width / 2.0, y + sin * bounds.height / 2.0]).collect()
}

impl Labels {
    pub(super) fn regions(&self, photo: &Path, size: Size) -> Result<Vec<Region>, Error> {
        let fault = |problem: String| Error::at(photo, format!("in {}, {problem}", self.file.display()));
        let other_size = |stated: Size| {
            let turned = stated == Size::new(size.height, size.width);
            let remedy =
                if turned { "they ignore its EXIF turn: remove that tag" } else { "use the photo that was labelled" };
            fault(format!("its labels are for {stated} pixels, but it has {size}; {remedy}"))
        };
        if let Some(stated) = self.stated_size.filter(|stated| *stated != size) {
            return Err(other_size(stated));
        }
        let region = |object: &Object| {
            let mask = match &object.shape {
                Shape::Runs(stated, _) | Shape::Compressed(stated, _) if *stated != size => {
                    return Err(other_size(*stated));
                }
                Shape::Polygons(polygons) => Some(Mask::from_polygons(polygons, size)),
                Shape::Runs(_, runs) => rle::to_mask(runs, size),
                Shape::Compressed(_, text) => rle::decompress(text).and_then(|runs| rle::to_mask(&runs, size)),
            };
            let mask =
                mask.ok_or_else(|| fault("a run-length mask does not add up to the picture; export it again".into()))?;
            let bounds = object.bounds.unwrap_or_else(|| mask.bounds());
            Ok(Region { class: Some(object.class), ignore: object.ignore, bounds, mask })
        };
        self.objects.iter().map(region).collect()
    }
}
