//! `clutch synth`: views of simulated coops, as a COCO set.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clutch_dataset::{CHICKEN, EGG};
use clutch_picture::Size;
use clutch_sim::Synthetic;
use serde_json::{Value, json};

use crate::output;

/// An object of fewer pixels is marked as a crowd, which training and scores ignore.
const FEWEST_PIXELS: usize = 50;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A new or empty folder, which gets images/ and annotations.json
    #[arg(value_name = "DIR")]
    folder: PathBuf,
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

pub fn run(&Arguments { ref folder, count, seed, one_coop, empty }: &Arguments) -> Result<()> {
    ensure!(
        folder.read_dir().map_or(true, |mut all| all.next().is_none()),
        "{} is not empty; name a new folder",
        folder.display()
    );
    let (mut images, mut annotations, interrupted) = (Vec::new(), Vec::new(), super::interruption()?);
    let views: Box<dyn Iterator<Item = _>> = match one_coop || empty {
        true => Box::new(Synthetic::views_of(seed, count.into(), !empty)),
        false => Box::new(Synthetic::views(seed)),
    };
    let views = (1..=count).zip(views);
    for (image, view) in views.take_while(|_| !interrupted.load(std::sync::atomic::Ordering::Relaxed)) {
        let (name, size) = (format!("coop{seed}_{image:05}.jpg"), view.picture.size());
        output::file(&folder.join("images").join(&name), &view.picture.to_jpeg(92).context("a view fits in a JPEG")?)?;
        images.push(
            json!({"id": image, "file_name": name, "width": size.width, "height": size.height, "source": "synth"}),
        );
        for (owner, &is_hen) in (1..).zip(&view.is_hen) {
            let Some(mut object) = outline(&view.owners, owner, size) else { continue };
            (object["id"], object["image_id"]) = (json!(annotations.len() + 1), json!(image));
            object["category_id"] = json!(if is_hen { 1 } else { 2 });
            annotations.push(object);
        }
    }
    tracing::info!("{} views with {} eggs and hens, in {}", images.len(), annotations.len(), folder.display());
    let all = json!({
        "info": {"description": format!("Rendered by `clutch synth --seed {seed}`; the masks are the renderer's own")},
        "categories": [{"id": 1, "name": CHICKEN}, {"id": 2, "name": EGG}], "images": images, "annotations": annotations,
    });
    output::file(&folder.join("annotations.json"), all.to_string().as_bytes())
}

/// One object's mask as COCO's runs, which go down the columns and begin with the background; `None` if it has no pixel.
fn outline(owners: &[u16], owner: u16, Size { width, height }: Size) -> Option<Value> {
    let (mut runs, mut area, mut edges) = (vec![0], 0, [width, height, 0, 0]);
    for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
        let is_own = owners[y * width + x] == owner;
        if is_own == (runs.len() % 2 == 1) {
            runs.push(0);
        }
        *runs.last_mut()? += 1;
        if is_own {
            (area, edges) = (area + 1, [edges[0].min(x), edges[1].min(y), edges[2].max(x + 1), edges[3].max(y + 1)]);
        }
    }
    let [left, top, right, bottom] = edges;
    (area > 0).then(|| {
        json!({
            "segmentation": {"size": [height, width], "counts": runs}, "area": area,
            "bbox": [left, top, right - left, bottom - top], "iscrowd": u8::from(area < FEWEST_PIXELS),
        })
    })
}
