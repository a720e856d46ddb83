//! How far tracks are from the truth, and whether their covariance says so.

use super::*;

/// The square of the standard deviations that hold 95% of a Gaussian on a plane.
const ELLIPSE: f64 = 5.991;

#[derive(Default)]
struct Errors {
    /// In metres, within 0.35 m; and as shares of the range, from there to 1.5 m.
    near: Vec<f64>,
    far: Vec<f64>,
    inside: [usize; 2],
    /// Of the near ones: in metres, and in degrees.
    widths: Vec<f64>,
    headings: Vec<f64>,
    /// The eggs that were passed, and those of them that had a track of 30 sightings by 0.35 m.
    eggs: [usize; 2],
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

/// Walks up to eight eggs at 0.1 m/s.
fn approach(seed: u64, errors: &mut Errors) {
    let mut trial = Trial::new(seed, rig());
    let mut lay = |number: u8| {
        let [ahead, aside, width, heading] = [(0.0, 0.08), (0.02, 0.14), (0.035, 0.05), (0.0, 6.3)]
            .map(|(low, high)| trial.dice.random_range(low..high));
        trial.lay(
            0.55 + 0.16 * f64::from(number) + ahead,
            if number.is_multiple_of(2) { aside } else { -aside },
            width,
            heading,
        )
    };
    let (eggs, mut tracked) = ((0..8).map(&mut lay).collect::<Vec<_>>(), [false; 8]);
    for frame in 0..310 {
        trial.step(0.1, 0.12 * (f64::from(frame) / 15.0).cos());
        if frame == 60 {
            trial.save(&format!("approach{seed}"));
        }
        for (egg, tracked) in eggs.iter().zip(&mut tracked) {
            let (truth, track) = (trial.seen_from_robot(egg.middle), trial.track_of(*egg));
            // Below 0.2 m an egg has left the picture.
            let range = Some(truth.x.hypot(truth.y)).filter(|&range| range <= 1.5 && truth.x > 0.2);
            let Some((range, track)) = range.zip(track.filter(|track| track.sightings >= 30)) else { continue };
            let ([x, y], [xx, xy, yy]) = ([track.position.x - truth.x, track.position.y - truth.y], track.covariance);
            errors.inside[usize::from(range > 0.35)] +=
                usize::from((yy * x * x - 2.0 * xy * x * y + xx * y * y) / (xx * yy - xy * xy) <= ELLIPSE);
            if range > 0.35 {
                errors.far.push(x.hypot(y) / range);
                continue;
            }
            *tracked = true;
            errors.near.push(truth.distance(track.position.into()));
            errors.widths.push((f64::from(track.width) - egg.width).abs());
            errors
                .headings
                .push((f64::from(track.heading) + trial.truth[2] - egg.heading).sin().abs().asin().to_degrees());
        }
    }
    errors.eggs = [errors.eggs[0] + 8, errors.eggs[1] + tracked.iter().filter(|&&tracked| tracked).count()];
}

/// `CLUTCH_TRIAL_SEEDS=100..140` takes other walks than the six of every run.
#[test]
fn tracks_meet_their_targets() {
    let seeds = std::env::var("CLUTCH_TRIAL_SEEDS").unwrap_or("0..6".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|seed| seed.parse::<u64>().unwrap());
    let mut errors = Errors::default();
    (first..end).for_each(|seed| approach(seed, &mut errors));
    let Errors { mut near, mut far, inside, mut widths, mut headings, eggs: [eggs, tracked] } = errors;
    let [median, p95, far_median] = [quantile(&mut near, 0.5), quantile(&mut near, 0.95), quantile(&mut far, 0.5)];
    let held = [inside[0] as f64 / near.len() as f64, inside[1] as f64 / far.len() as f64];
    let (width, heading) = (quantile(&mut widths, 0.5), quantile(&mut headings, 0.5));
    let figures = format!(
        "{tracked} of {eggs} eggs; near {median:.4} m (median), {p95:.4} m (p95); far {far_median:.4} of the range; \
         the ellipse holds {held:.3?} (near, far); width off by {width:.4} m, heading by {heading:.1} degrees (medians)"
    );
    println!("{figures}");
    assert!(median <= 0.005 && p95 <= 0.01 && far_median <= 0.03, "{figures}");
    assert!((0.9..=0.99).contains(&((inside[0] + inside[1]) as f64 / (near.len() + far.len()) as f64)), "{figures}");
    assert!(tracked * 10 >= eggs * 8 && width < 0.003 && heading < 15.0, "{figures}");
}
