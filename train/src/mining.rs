//! Finding what the network still takes for an egg or a hen in the backgrounds, so as to show it more often.

use anyhow::Result;
use clutch_dataset::{Composer, Mistake};
use clutch_network::{Detections, Detector};

use crate::crew::{Crew, Seat};
use crate::gradient::share_out;

/// Backgrounds searched in one round; later rounds go on where it left off.
const PHOTOS_PER_ROUND: usize = 280;
/// A crate of potatoes must not crowd out everything else.
const MOST_PER_PHOTO: usize = 3;
/// The oldest are forgotten past this many.
const MOST_KEPT: usize = 1500;

/// Adds the mistakes that the detectors, one for each thread, make in round number `round`, and gives their number.
/// The ranks share the search, and all get all of it.
pub fn mine(
    composer: &Composer,
    round: usize,
    detectors: Vec<Detector>,
    crew: &Crew,
    mistakes: &mut Vec<Mistake>,
) -> Result<usize> {
    let backgrounds = composer.backgrounds();
    let places =
        (0..backgrounds.len()).cycle().skip(round * PHOTOS_PER_ROUND).take(PHOTOS_PER_ROUND.min(backgrounds.len()));
    let (places, Seat { rank, size }) = (places.collect::<Vec<_>>(), crew.in_job);
    let found = share_out(
        &places[places.len() * rank / size..places.len() * (rank + 1) / size],
        detectors.into_iter(),
        |detector, &background| -> Result<Vec<_>> {
            let mut found = Detections::default();
            detector.detect(&backgrounds[background].load()?.picture, &mut found)?;
            Ok(found
                .instances()
                .iter()
                .take(MOST_PER_PHOTO)
                .map(|one| Mistake { background, bounds: one.bounds.into() })
                .collect())
        },
    );
    let all = crew.gather(serde_json::to_vec(&found.into_iter().collect::<Result<Vec<_>>>()?.concat())?)?;
    let new =
        all.iter().map(|theirs| serde_json::from_slice(theirs)).collect::<Result<Vec<Vec<Mistake>>, _>>()?.concat();
    mistakes.extend(&new);
    mistakes.drain(..mistakes.len().saturating_sub(MOST_KEPT));
    Ok(new.len())
}
