//! From the network's maps to single objects, by a watershed.
//!
//! For each cell the network gives a logit for each class, against a background of 0. It then gives, for each
//! class, the logit of a *core* value, which rises from 0 at an object's outline to 1 in its middle. So each
//! object is a peak of the core map. Cells are visited from the highest core down, and each joins the region of
//! its highest neighbour. Two regions that meet are merged, unless the lower peak stands far enough above the
//! point where they meet. Touching eggs therefore come out one by one.

use clutch_image::{BoundingBox, Size};

use crate::detections::BACKGROUND;
use crate::outline::{cell_centre, distance_to_edge, neighbours};
use crate::{Class, Detections, Instance, Tensor};

/// The quantisation scale of the network's output.
pub const LOGIT_SCALE: f32 = 1.0 / 8.0;

/// The rank of a background cell.
const UNRANKED: u32 = u32::MAX;

/// Splits maps into instances. It keeps its working memory between images.
#[derive(Debug)]
pub(crate) struct InstanceSplitter {
    classes: Vec<Class>,
    /// The exponential of each quantised logit, indexed by the logit's bits.
    exp_table: [f32; 256],
    /// The cells of any class, highest core first. A cell's index in this list is its *rank*.
    sorted_cells: Vec<RankedCell>,
    /// For each cell of the grid, its rank.
    ranks: Vec<u32>,
    /// The statistics of each region, at the rank of its peak.
    regions: Vec<Region>,
    /// The objects of the last image whose scores were below the threshold.
    rejected: Vec<Instance>,
}

#[derive(Clone, Copy, Debug, Default)]
struct RankedCell {
    cell: u32,
    /// From 0 to 1.
    core: f32,
    /// In a union-find forest, the rank of a cell that is nearer to the region's peak. A peak is its own parent.
    parent: u32,
}

/// The statistics of one region. Its edges are in cells.
#[derive(Clone, Copy, Debug)]
struct Region {
    cell_count: u32,
    probability_sum: f32,
    left: f32,
    top: f32,
    right: f32,
    bottom: f32,
}

impl Region {
    const EMPTY: Self =
        Self { cell_count: 0, probability_sum: 0.0, left: f32::MAX, top: f32::MAX, right: f32::MIN, bottom: f32::MIN };

    /// The bounding box in pixels, given the size of a cell.
    fn bounds(&self, [width, height]: [f32; 2]) -> BoundingBox {
        BoundingBox::from_edges(self.left * width, self.top * height, self.right * width, self.bottom * height)
    }
}

impl InstanceSplitter {
    pub(crate) fn new(classes: &[Class]) -> Self {
        Self {
            classes: classes.into(),
            exp_table: std::array::from_fn(|bits| libm::expf(f32::from(bits as i8) * LOGIT_SCALE)),
            sorted_cells: Vec::new(),
            ranks: Vec::new(),
            regions: Vec::new(),
            rejected: Vec::with_capacity(Detections::MAX_INSTANCES),
        }
    }

    pub(crate) fn set_classes(&mut self, classes: &[Class]) {
        classes.clone_into(&mut self.classes);
    }

    /// What the last [`split`](Self::split) left out. These instances have no cells.
    pub(crate) fn rejected(&self) -> &[Instance] {
        &self.rejected
    }

    /// Fills in the instances of `detections`, whose size, logits and labels must be set.
    /// Cells that belong to no instance become background.
    pub(crate) fn split(&mut self, detections: &mut Detections) {
        let cell_size = detections.cell_size();
        let Detections { instances, logits, labels, instance_ids, tiles, .. } = detections;
        tiles.clear();
        self.sort_cells(logits, labels);
        self.grow_regions(logits.size(), labels);
        self.measure_regions(logits, labels);

        instances.clear();
        self.rejected.clear();
        instance_ids.clear();
        instance_ids.resize(labels.len(), 0);
        for (rank, &RankedCell { cell, core, parent }) in self.sorted_cells.iter().enumerate() {
            let cell = cell as usize;
            // A peak is sorted before the rest of its region, so its fate is known by now.
            if parent as usize != rank {
                let peak = self.sorted_cells[parent as usize].cell as usize;
                labels[cell] = labels[peak];
                instance_ids[cell] = instance_ids[peak];
                continue;
            }
            let class = usize::from(labels[cell]) - 1;
            let region = self.regions[rank];
            let cells = region.cell_count as f32;
            let mean_probability = region.probability_sum / cells;
            let evidence = cells / (cells + self.classes[class].prior_cells);
            let score = (mean_probability * core).sqrt() * evidence;
            let instance = Instance { class, score, bounds: region.bounds(cell_size), id: 0, tile: None };
            if score < self.classes[class].threshold || instances.len() == Detections::MAX_INSTANCES {
                if self.rejected.len() < Detections::MAX_INSTANCES {
                    self.rejected.push(instance);
                }
                labels[cell] = BACKGROUND;
                continue;
            }
            let id = instances.len() as u16 + 1;
            instance_ids[cell] = id;
            instances.push(Instance { id, ..instance });
        }
        instances.sort_unstable_by(Instance::best_first);
    }

    fn exp(&self, logit: i8) -> f32 {
        self.exp_table[usize::from(logit.cast_unsigned())]
    }

    /// A counting sort, since a core logit has only 256 values. Cells with the same one stay in their order.
    fn sort_cells(&mut self, logits: &Tensor, labels: &[u8]) {
        let bucket = |cell: u32| i8::MAX.abs_diff(core_logit(logits, labels, cell)) as usize;
        let mut next_ranks = [0; 256];
        for_each_labelled(labels, |cell| next_ranks[bucket(cell)] += 1);
        let mut count = 0;
        for next_rank in &mut next_ranks {
            count += std::mem::replace(next_rank, count);
        }

        self.sorted_cells.clear();
        self.sorted_cells.reserve(labels.len());
        self.sorted_cells.resize(count as usize, RankedCell::default());
        self.ranks.clear();
        self.ranks.resize(labels.len(), UNRANKED);
        for_each_labelled(labels, |cell| {
            let rank = next_ranks[bucket(cell)];
            next_ranks[bucket(cell)] += 1;
            let odds = self.exp(core_logit(logits, labels, cell));
            self.sorted_cells[rank as usize] = RankedCell { cell, core: odds / (1.0 + odds), parent: rank };
            self.ranks[cell as usize] = rank;
        });
    }

    /// Sets the parent of each labelled cell to the peak of its region.
    fn grow_regions(&mut self, grid: Size, labels: &[u8]) {
        for rank in 0..self.sorted_cells.len() as u32 {
            let RankedCell { cell, core, .. } = self.sorted_cells[rank as usize];
            let label = labels[cell as usize];
            // A neighbour that is not yet visited, or is of another class, counts as the cell itself.
            let visited = neighbours(cell as usize, grid).map(|neighbour| match neighbour {
                Some(neighbour) if labels[neighbour] == label => self.ranks[neighbour].min(rank),
                _ => rank,
            });
            let mut peak = self.find_peak(visited.into_iter().fold(rank, u32::min));
            self.sorted_cells[rank as usize].parent = peak;
            for neighbour in visited {
                let other_peak = self.find_peak(neighbour);
                if other_peak == peak {
                    continue;
                }
                let lower = &mut self.sorted_cells[peak.max(other_peak) as usize];
                if lower.core - core <= self.classes[usize::from(label) - 1].min_prominence {
                    peak = peak.min(other_peak);
                    lower.parent = peak;
                }
            }
        }
        // A parent has a lower rank, so it already points at its peak.
        for rank in 0..self.sorted_cells.len() {
            self.sorted_cells[rank].parent = self.parent(self.sorted_cells[rank].parent);
        }
    }

    fn parent(&self, rank: u32) -> u32 {
        self.sorted_cells[rank as usize].parent
    }

    fn find_peak(&mut self, mut rank: u32) -> u32 {
        while self.parent(rank) != self.parent(self.parent(rank)) {
            // Path halving keeps later searches short.
            let grandparent = self.parent(self.parent(rank));
            self.sorted_cells[rank as usize].parent = grandparent;
            rank = grandparent;
        }
        self.parent(rank)
    }

    fn measure_regions(&mut self, logits: &Tensor, labels: &[u8]) {
        let grid = logits.size();
        self.regions.resize(labels.len(), Region::EMPTY);
        for (rank, &RankedCell { cell, parent, .. }) in self.sorted_cells.iter().enumerate() {
            let cell = cell as usize;
            let peak = parent as usize;
            // A peak is sorted before the rest of its region, so it can reset what the last image left.
            let mut region = if rank == peak { Region::EMPTY } else { self.regions[peak] };

            // This is a softmax over the classes and the background, whose logit is 0.
            let class_logits = &logits.cell(cell)[..self.classes.len()];
            let total: f32 = class_logits.iter().map(|&logit| self.exp(logit)).sum();
            region.probability_sum += self.exp(class_logits[usize::from(labels[cell]) - 1]) / (1.0 + total);
            region.cell_count += 1;

            // An edge lies within one cell of the centre, so most cells cannot widen the box.
            let [x, y] = cell_centre(cell, grid);
            if x - 1.0 < region.left || y - 1.0 < region.top || x + 1.0 > region.right || y + 1.0 > region.bottom {
                let [left, up, right, down] =
                    neighbours(cell, grid).map(|neighbour| distance_to_edge(logits, labels, cell, neighbour));
                region.left = region.left.min(x - left);
                region.top = region.top.min(y - up);
                region.right = region.right.max(x + right);
                region.bottom = region.bottom.max(y + down);
            }
            self.regions[peak] = region;
        }
    }
}

/// Calls `visit` for each cell that is not background. Most are, so they are skipped in blocks.
fn for_each_labelled(labels: &[u8], mut visit: impl FnMut(u32)) {
    const BLOCK: usize = 16;
    for (index, block) in labels.chunks(BLOCK).enumerate() {
        if block.as_array() == Some(&[BACKGROUND; BLOCK]) {
            continue;
        }
        for (cell, &label) in (index * BLOCK..).zip(block) {
            if label != BACKGROUND {
                visit(cell as u32);
            }
        }
    }
}

/// The core logit of a labelled cell's own class.
fn core_logit(logits: &Tensor, labels: &[u8], cell: u32) -> i8 {
    logits.cell(cell as usize)[logits.channels() / 2 + usize::from(labels[cell as usize]) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EdgeKind;
    use crate::segment::classify;

    /// A round object, in pixels.
    struct Disc {
        centre: [f32; 2],
        radius: f32,
        /// The core value at its centre.
        peak: f32,
    }

    impl Disc {
        fn new(centre: [f32; 2], radius: f32) -> Self {
            Self { centre, radius, peak: 1.0 }
        }

        /// How far a point lies inside the outline.
        fn depth(&self, [x, y]: [f32; 2]) -> f32 {
            let [centre_x, centre_y] = self.centre;
            self.radius - (x - centre_x).hypot(y - centre_y)
        }
    }

    fn split(discs: &[Disc]) -> Detections {
        split_with_prior(discs, 0.0)
    }

    /// The instances in ideal maps of discs, on a 40x30 grid of 4-pixel cells.
    fn split_with_prior(discs: &[Disc], prior_cells: f32) -> Detections {
        let grid = Size::new(40, 30);
        let mut detections = Detections { size: Size::new(160, 120), ..Detections::default() };
        for (cell, logits) in detections.logits.reshape(grid, 2).chunks_mut(2).enumerate() {
            let point = cell_centre(cell, grid).map(|cells| cells * 4.0);
            let disc = discs.iter().max_by(|a, b| a.depth(point).total_cmp(&b.depth(point))).unwrap();
            let depth = disc.depth(point);
            let core = (depth * (disc.peak / disc.radius)).clamp(0.01, 0.99);
            let core_logit = (core / (1.0 - core)).ln();
            logits.copy_from_slice(&[depth, core_logit].map(|logit| (logit / LOGIT_SCALE).round() as i8));
        }
        classify(&[0], &mut detections.logits, &mut detections.labels);
        let egg = Class { name: "egg".into(), threshold: 0.5, min_prominence: 0.15, logit_bias: 0.0, prior_cells };
        InstanceSplitter::new(&[egg]).split(&mut detections);
        detections
    }

    #[test]
    fn a_box_is_finer_than_a_cell() {
        for shift in [0.0, 0.7, 1.3, 2.9] {
            let detections = split(&[Disc::new([60.0 + shift, 50.0], 20.5)]);
            let [egg] = detections.instances() else { panic!("{detections:?}") };
            assert!((egg.bounds.x - (39.5 + shift)).abs() < 0.3, "{egg:?}");
            assert!((egg.bounds.width - 41.0).abs() < 0.5, "{egg:?}");
            let area = detections.mask(detections.size()).iter().filter(|&&label| label == 1).count() as f32;
            assert!((area / (std::f32::consts::PI * 20.5 * 20.5) - 1.0).abs() < 0.02);
        }
    }

    #[test]
    fn overlapping_discs_come_apart() {
        let detections =
            split(&[Disc::new([50.0, 60.0], 20.0), Disc::new([82.0, 60.0], 16.0), Disc::new([64.0, 88.0], 16.0)]);
        assert_eq!(detections.instances().len(), 3);
        let second = BoundingBox::from([66.0, 44.0, 32.0, 32.0]);
        assert!(detections.instances().iter().any(|egg| egg.bounds.iou(second) > 0.8));
    }

    #[test]
    fn an_outline_is_finer_than_a_cell_and_says_what_lies_beyond() {
        let detections =
            split(&[Disc::new([50.3, 60.0], 20.0), Disc::new([82.0, 60.0], 16.0), Disc::new([150.0, 20.0], 18.0)]);
        let edge_points = |centre_x: f32, kind: EdgeKind| -> Vec<[f32; 2]> {
            let egg = detections.instances().iter().find(|egg| (egg.bounds.centre()[0] - centre_x).abs() < 9.0);
            detections.outline(egg.unwrap()).filter(|&(_, beyond)| beyond == kind).map(|(point, _)| point).collect()
        };
        for [x, y] in edge_points(50.0, EdgeKind::Background) {
            assert!(((x - 50.3).hypot(y - 60.0) - 20.0).abs() < 0.5, "{x} {y}");
        }
        assert!(edge_points(50.0, EdgeKind::Background).len() > 30);
        assert!(edge_points(50.0, EdgeKind::Instance).len() > 2);
        assert!(edge_points(50.0, EdgeKind::Border).is_empty());
        assert!(edge_points(150.0, EdgeKind::Border).len() > 5);
    }

    #[test]
    fn peaks_with_little_prominence_are_one_object() {
        let detections = split(&[Disc::new([60.0, 60.0], 40.0), Disc::new([68.0, 60.0], 40.0)]);
        assert_eq!(detections.instances().len(), 1);
    }

    #[test]
    fn a_prior_lowers_the_score_of_a_small_object_far_more_than_that_of_a_large_one() {
        let score_ratio = |radius: f32| {
            let score = |prior| split_with_prior(&[Disc::new([62.0, 62.0], radius)], prior).instances()[0].score;
            score(3.0) / score(0.0)
        };
        // This disc covers three by three cells.
        assert!((score_ratio(7.0) - 0.75).abs() < 1e-6);
        assert!(score_ratio(40.0) > 0.99);
    }

    #[test]
    fn an_object_below_the_threshold_leaves_no_mask() {
        let detections = split(&[Disc { centre: [60.0, 60.0], radius: 20.0, peak: 0.2 }]);
        assert!(detections.instances().is_empty());
        assert!(detections.mask(detections.size()).iter().all(|&label| label == BACKGROUND));
    }
}
