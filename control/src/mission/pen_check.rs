//! Whether a mission can work in a pen, judged from its description alone.

use clutch_geometry::polygon::{self, Flaw};
use glam::DVec2;

use super::{MissionConfig, Pen, PenMarker, ReachableFloor};

/// A marker or a zone may be this many metres outside the walls, since all were measured with a tape.
const TAPE_TOLERANCE: f64 = 0.1;
/// Two markers have a wall between them if the point midway is this many metres deeper inside it than they are.
const MIN_WALL_DEPTH: f64 = 0.005;
/// Less floor than this many square metres may be cut off, as the corner behind a feeder is.
const MAX_CUT_OFF_AREA: f64 = 0.5;
/// At least this share of the floor must be within reach.
const MIN_REACHABLE_SHARE: f64 = 2.0 / 3.0;

/// What keeps a mission from working in a pen. Lengths are in metres, and a zone is given by its index.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum PenProblem {
    /// The walls outline no region.
    Outline(Flaw),
    /// A keep-out zone outlines no region.
    Zone { zone: usize, flaw: Flaw },
    /// A keep-out zone lies at a distance outside the walls, so whatever it stands for is unprotected.
    ZoneOutside { zone: usize, distance: f64 },
    /// Home is nearer to a wall or a zone than the arm's reach, or beyond one.
    Home,
    /// A marker is listed twice.
    MarkerRepeated { id: u32 },
    /// A marker is at a distance outside the walls.
    MarkerOutside { id: u32, distance: f64 },
    /// A marker is at such a distance from all walls and zones that the robot would walk into what it hangs on.
    MarkerInOpen { id: u32, distance: f64 },
    /// A marker would cover another.
    MarkersOverlap { id: u32, other_id: u32 },
    /// No way as wide as `door_width` leads from home to an area around a position.
    CutOff { position: [f64; 2], area: f64, door_width: f64 },
    /// Only this share of the floor is within reach, since the rest is narrower than `door_width`.
    TooNarrow { reachable_share: f64, door_width: f64 },
}

impl Pen {
    /// Checks that a mission can work here.
    pub fn check(&self, config: &MissionConfig) -> Result<(), PenProblem> {
        self.check_outlines()?;
        if self.clearance_at(self.home.position) < config.reach {
            return Err(PenProblem::Home);
        }
        for (index, marker) in self.markers.iter().enumerate() {
            self.check_marker(marker, &self.markers[..index], config.radius)?;
        }
        self.check_passages(config)
    }

    /// The same for a pen that the robot has mapped. It has stood at home, so only the owner's zones can be wrong.
    pub fn check_zones(&self, config: &MissionConfig) -> Result<(), PenProblem> {
        self.check_outlines()?;
        let is_at_home = |zone: &Vec<[f64; 2]>| polygon::signed_distance(zone, self.home.position) > -config.reach;
        if self.keep_out.iter().any(is_at_home) { Err(PenProblem::Home) } else { Ok(()) }
    }

    fn check_outlines(&self) -> Result<(), PenProblem> {
        if let Some(flaw) = polygon::find_flaw(&self.outline) {
            return Err(PenProblem::Outline(flaw));
        }
        for (zone, corners) in self.keep_out.iter().enumerate() {
            if let Some(flaw) = polygon::find_flaw(corners) {
                return Err(PenProblem::Zone { zone, flaw });
            }
            let distance = polygon::gap(&self.outline, corners);
            if distance > TAPE_TOLERANCE {
                return Err(PenProblem::ZoneOutside { zone, distance });
            }
        }
        Ok(())
    }

    fn check_marker(&self, marker: &PenMarker, others: &[PenMarker], robot_radius: f64) -> Result<(), PenProblem> {
        let PenMarker { id, position } = *marker;
        if others.iter().any(|other| other.id == id) {
            return Err(PenProblem::MarkerRepeated { id });
        }
        let beyond_walls = -polygon::signed_distance(&self.outline, position);
        if beyond_walls > TAPE_TOLERANCE {
            return Err(PenProblem::MarkerOutside { id, distance: beyond_walls });
        }
        let clearance = self.clearance_at(position);
        if clearance > robot_radius.max(TAPE_TOLERANCE) {
            return Err(PenProblem::MarkerInOpen { id, distance: clearance });
        }
        match others.iter().find(|other| self.do_markers_overlap(position.into(), other.position.into())) {
            Some(other) => Err(PenProblem::MarkersOverlap { id, other_id: other.id }),
            None => Ok(()),
        }
    }

    /// Markers on the two sides of a partition are near each other, but do not overlap.
    fn do_markers_overlap(&self, first: DVec2, second: DVec2) -> bool {
        let clearance = |point: DVec2| self.clearance_at(point.into());
        let is_wall_between =
            clearance(first.midpoint(second)) < clearance(first).min(clearance(second)) - MIN_WALL_DEPTH;
        first.distance(second) < self.marker_side / 2.0 && !is_wall_between
    }

    fn check_passages(&self, config: &MissionConfig) -> Result<(), PenProblem> {
        let ReachableFloor { total_area, reachable_area, door_width, largest_cut_off } =
            ReachableFloor::new(self, config);
        if let Some(region) = largest_cut_off.filter(|region| region.area > MAX_CUT_OFF_AREA) {
            return Err(PenProblem::CutOff { position: region.position, area: region.area, door_width });
        }
        let reachable_share = reachable_area / total_area;
        if reachable_share < MIN_REACHABLE_SHARE {
            return Err(PenProblem::TooNarrow { reachable_share, door_width });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine2, dvec2};
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::HomePose;

    fn rectangle([left, bottom]: [f64; 2], [right, top]: [f64; 2]) -> Vec<[f64; 2]> {
        vec![[left, bottom], [right, bottom], [right, top], [left, top]]
    }

    /// A pen of 3 by 2 m.
    fn pen(keep_out: Vec<Vec<[f64; 2]>>, markers: &[[f64; 2]]) -> Pen {
        let home = HomePose { position: [0.5, 0.5], heading: 0.0 };
        let markers = (0..).zip(markers).map(|(id, &position)| PenMarker { id, position }).collect();
        Pen { keep_out, markers, ..Pen::new(rectangle([0.0, 0.0], [3.0, 2.0]), home) }
    }

    fn check(pen: &Pen) -> Result<(), PenProblem> {
        pen.check(&MissionConfig::default())
    }

    /// The same pen in another frame.
    fn transformed(mut pen: Pen, new_from_old: DAffine2) -> Pen {
        let corners = pen.outline.iter_mut().chain(pen.keep_out.iter_mut().flatten());
        for point in corners.chain([&mut pen.home.position]) {
            *point = new_from_old.transform_point2((*point).into()).into();
        }
        pen
    }

    #[test]
    fn in_any_frame_a_door_is_refused_if_the_robot_does_not_fit_and_passed_if_it_is_as_wide_as_advised() {
        let config = MissionConfig::default();
        let door_width = ReachableFloor::new(&pen(Vec::new(), &[]), &config).door_width;
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..40 {
            let frame = DAffine2::from_angle_translation(rng.random_range(-3.2..3.2), dvec2(rng.random(), -40.0));
            let x = rng.random_range(1.0..2.0);
            let y = rng.random_range(0.1..1.2);
            let thickness = rng.random_range(0.01..0.3);
            let with_door = |width: f64| {
                let below = rectangle([x, -0.1], [x + thickness, y]);
                let above = rectangle([x, y + width], [x + thickness, 2.0]);
                transformed(pen(vec![below, above], &[]), frame)
            };

            assert_eq!(check(&with_door(door_width)), Ok(()));
            let narrow = check(&with_door(rng.random_range(0.0..2.0 * config.radius)));
            let Err(PenProblem::CutOff { position, area, .. }) = narrow else { panic!("{narrow:?}") };
            assert!(frame.inverse().transform_point2(position.into()).x > x);
            assert!((area - 2.0 * (3.0 - x - thickness)).abs() < 0.3, "{area}");
        }
    }

    #[test]
    fn a_corner_or_a_slot_behind_a_feeder_may_be_out_of_reach_but_not_most_of_the_floor() {
        let feeder = pen(vec![rectangle([2.2, 1.2], [2.52, 1.52])], &[]);
        assert!(ReachableFloor::new(&feeder, &MissionConfig::default()).largest_cut_off.is_some());
        assert_eq!(check(&feeder), Ok(()));
        assert_eq!(check(&pen(vec![rectangle([0.7, 1.5], [2.3, 1.7])], &[])), Ok(()));

        let mut corridor = pen(Vec::new(), &[]);
        corridor.outline = vec![[0.0, 0.0], [5.0, 0.0], [5.0, 0.4], [1.0, 0.4], [1.0, 1.0], [0.0, 1.0]];
        assert!(matches!(check(&corridor), Err(PenProblem::TooNarrow { .. })));
    }

    #[test]
    fn a_zone_may_touch_or_overlap_a_wall_but_not_lie_outside() {
        let with_zone_from = |x: f64| check(&pen(vec![rectangle([x, 0.5], [4.0, 1.0])], &[]));
        for x in [2.5, 3.0, 3.05] {
            assert_eq!(with_zone_from(x), Ok(()));
        }
        assert_eq!(with_zone_from(3.5), Err(PenProblem::ZoneOutside { zone: 0, distance: 0.5 }));
    }

    #[test]
    fn markers_hang_on_walls_or_zones_within_the_error_of_a_tape() {
        let with_markers = |markers: &[[f64; 2]]| check(&pen(vec![rectangle([1.5, 0.0], [1.55, 1.0])], markers));
        assert_eq!(with_markers(&[[0.5, -0.06], [3.0, 1.0], [1.0, 1.92], [1.5, 0.5], [1.55, 0.5]]), Ok(()));
        assert_eq!(with_markers(&[[3.5, 1.0]]), Err(PenProblem::MarkerOutside { id: 0, distance: 0.5 }));
        assert_eq!(with_markers(&[[0.5, 1.0]]), Err(PenProblem::MarkerInOpen { id: 0, distance: 0.5 }));
        assert_eq!(with_markers(&[[0.0, 1.0], [0.0, 1.03]]), Err(PenProblem::MarkersOverlap { id: 1, other_id: 0 }));
    }
}
