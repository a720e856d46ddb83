//! Choosing frames from a recording of any length, in bounded memory.

use super::draft::Draft;

/// It holds up to so many times the frames that are wanted, and at least so many; then it keeps the better half.
const SLACK: usize = 3;
const LEAST_HELD: usize = 120;
/// Frames further apart than this are simply different.
const UNRELATED: f32 = 0.6;

pub struct Shortlist {
    wanted: usize,
    drafts: Vec<Draft>,
}

impl Shortlist {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, drafts: Vec::new() }
    }

    pub fn offer(&mut self, draft: Draft) {
        self.drafts.push(draft);
        if self.drafts.len() >= (SLACK * self.wanted).max(LEAST_HELD) {
            self.keep(self.drafts.len() / 2);
        }
    }

    /// In the order of the recording.
    pub fn finish(mut self) -> Vec<Draft> {
        self.keep(self.wanted);
        self.drafts.sort_by_key(|draft| draft.sequence);
        self.drafts
    }

    /// Takes in turn the frame with the most interest for its distance from all that are taken.
    fn keep(&mut self, count: usize) {
        let mut left: Vec<(f32, Draft)> = self.drafts.drain(..).map(|draft| (UNRELATED, draft)).collect();
        let worth = |(distance, draft): &(f32, Draft)| distance * draft.interest();
        while self.drafts.len() < count
            && let Some(best) = (0..left.len()).max_by(|&a, &b| worth(&left[a]).total_cmp(&worth(&left[b])))
        {
            let (_, taken) = left.swap_remove(best);
            left.retain(|(_, draft)| !draft.glance.is_same_photo(&taken.glance));
            left.iter_mut()
                .for_each(|(distance, draft)| *distance = distance.min(draft.glance.distance(&taken.glance)));
            self.drafts.push(taken);
        }
    }
}
