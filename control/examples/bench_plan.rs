//! The time and the memory that a plan takes, in square pens up to the largest. `./run bench-plan` runs this.

use clutch_control::{HomePose, MissionConfig, Pen, time_plan};
use clutch_platform::Platform;

const ROUNDS: usize = 9;
/// Each pen has a post on each square metre, and a row of them this many metres from each wall.
const POST_OFFSET: f64 = 0.3;

fn pen_with_posts(side: u8) -> Pen {
    let length = f64::from(side);
    let home = HomePose { position: [0.8, 0.8], heading: 0.0 };
    let mut pen = Pen::new(vec![[0.0, 0.0], [length, 0.0], [length, length], [0.0, length]], home);
    let rows = || (0..side).map(|row| f64::from(row) + POST_OFFSET).chain([length - POST_OFFSET]);
    pen.obstacles = rows().flat_map(|x| rows().map(move |y| [x, y])).collect();
    pen
}

fn main() {
    for side in [3, 10, Pen::MAX_SIDE as u8] {
        let mut times: Vec<_> =
            (0..ROUNDS).map(|_| time_plan(pen_with_posts(side), MissionConfig::default())).collect();
        times.sort();
        let megabytes = Platform::process_memory().map_or(f64::NAN, |memory| memory.peak as f64 / 1e6);
        println!("{side} x {side} m: {:.1?} for a plan, and {megabytes:.0} MB at the peak", times[ROUNDS / 2]);
    }
}
