//! Writes drawn training scenes into a folder, for `scripts/teacher/distil.py`. `./run retrain` runs this.

use std::error::Error;
use std::path::PathBuf;

use clutch_dataset::{Augmentation, CHICKEN, Composer, EGG, SceneSources};
use clutch_image::Size;
use clutch_platform::write_file;

const COUNT: u64 = 2000;
const SEED: u64 = 1;
const SIZE: Size = Size::new(288, 288);
/// That of the network's input.
const WORKING_AREA: usize = 640 * 480;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: scenes FOLDER")?);
    let augmentation = Augmentation { eggs: 0.9, litter: 0.8, ..Augmentation::default() };
    let composer = Composer::new(SceneSources::default(), &[CHICKEN.into(), EGG.into()], augmentation, WORKING_AREA)
        .with_synthetic_classes(Some(1), Some(0));
    for index in 0..COUNT {
        write_file(&folder.join(format!("{index:04}.png")), &composer.scene(SEED, index, SIZE)?.image.to_png())?;
    }
    Ok(())
}
