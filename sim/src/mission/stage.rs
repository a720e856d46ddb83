//! The two walks of a simulation: the one on which the robot maps its pen, and the mission.

use clutch_bus::messages::{Fate, StateName, Status, Vector3};
use clutch_control::mapping::{MapListener, MapperConfig, MappingError, PenMap};
use clutch_control::{MemoryStore, Pen};
use glam::{DAffine2, DVec2, dvec2};

use super::map_accuracy::MapAccuracy;
use super::{Outcome, Scenario, Simulation, SimulationError, SimulationState};

/// Which walk is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The robot explores a pen that it knows nothing of.
    Mapping,
    /// It collects eggs.
    Collecting,
}

/// What the walk for the map gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MappingResult {
    /// The map and how true it is, or why there is none. Without a map there is no mission.
    pub map: Result<(PenMap, MapAccuracy), MappingError>,
    /// What happened on the walk.
    pub outcome: Outcome,
    /// What the robot said at its end.
    pub status: Status,
}

/// What the robot knows of its pen.
pub(super) enum Knowledge {
    /// Nothing yet.
    Mapping(MapListener),
    Pen {
        pen: Pen,
        /// From the robot's frame of the pen to the simulator's.
        true_from_pen: DAffine2,
    },
    /// The walk gave no map.
    Nothing,
}

impl Scenario {
    pub(super) fn mapper_config(&self) -> MapperConfig {
        let marker_side = Pen::DEFAULT_MARKER_SIDE;
        MapperConfig { lens: self.rig().mount.position, marker_side, mission: self.mission_config() }
    }
}

impl Simulation<'_> {
    /// Which walk is under way.
    pub fn stage(&self) -> Stage {
        if matches!(self.knowledge, Knowledge::Mapping(_)) { Stage::Mapping } else { Stage::Collecting }
    }

    /// The result of the mapping, once it is over. A bare pen is described to the robot, and so has none.
    pub fn mapping(&self) -> Option<&MappingResult> {
        self.mapping.as_ref()
    }

    /// Solves the map. It is then the next day, and the owner has put the robot down at home with a new controller.
    pub(super) fn finish_mapping(&mut self) -> Result<(), SimulationError> {
        let Knowledge::Mapping(listener) = std::mem::replace(&mut self.knowledge, Knowledge::Nothing) else {
            return Ok(());
        };
        // A robot that gets no new map keeps its old one.
        self.knowledge = self.earlier.take().unwrap_or(Knowledge::Nothing);
        let earlier = self.pen().cloned();
        let map = listener.finish().build(earlier.as_ref()).and_then(|map| {
            let mut pen = map.to_pen()?;
            pen.keep_out = earlier.map(|earlier| earlier.keep_out).unwrap_or_default();
            let accuracy = MapAccuracy::of(&map, &pen, &self.world.layout, self.world.start);
            self.knowledge = Knowledge::Pen { pen, true_from_pen: accuracy.true_from_map };
            Ok((map, accuracy))
        });
        // A robot that came home keeps what it has learnt of its odometry. Any other is reset by its owner.
        if self.status.state != StateName::Done || !self.status.reason.is_empty() {
            self.store = MemoryStore::default();
        }
        self.mapping = Some(MappingResult { map, outcome: self.outcome(), status: std::mem::take(&mut self.status) });
        self.stage_began = self.tick_count();
        self.begin_day()
    }

    /// From the frame of the controller's status to the simulator's.
    pub(super) fn true_from_pen(&self) -> DAffine2 {
        match self.earlier.as_ref().unwrap_or(&self.knowledge) {
            &Knowledge::Pen { true_from_pen, .. } => true_from_pen,
            Knowledge::Mapping(_) | Knowledge::Nothing => self.world.start.to_affine(),
        }
    }

    /// This moment, for the viewer.
    pub fn state(&self) -> SimulationState {
        let to_truth = |point: DVec2| self.true_from_pen().transform_point2(point).as_vec2();
        let on_floor = |point: &Vector3| to_truth(dvec2(point.x, point.y));
        let Status { pose, plan, eggs, .. } = &self.status;
        let waiting = eggs.iter().filter(|egg| egg.fate == Fate::Waiting);
        let mapped_outline = match (&self.knowledge, &self.mapping) {
            (Knowledge::Pen { pen, .. }, Some(_)) => {
                pen.outline.iter().map(|&corner| to_truth(corner.into())).collect()
            }
            _ => Vec::new(),
        };
        SimulationState {
            stage: self.stage(),
            outline: self.world.layout.coop.plan.corners(),
            boxes: self.world.furniture(true),
            cylinders: self.world.furniture(false),
            truth: self.world.truth.clone(),
            hen_parts: self.world.hen_parts(),
            mapped_outline,
            path: std::iter::once(&pose.position).chain(plan).map(on_floor).collect(),
            waiting_eggs: waiting.map(|egg| on_floor(&egg.position)).collect(),
            status: self.status.clone(),
        }
    }
}
