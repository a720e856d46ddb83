//! What all missions of one controller share. It is prepared once, so that beginning a mission delays no step.

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::DAffine2;

use super::floor_map::FloorMap;
use super::world_model::GRID_MARGIN;
use super::{MissionConfig, Pen};
use crate::grid::Grid;
use crate::saved_state::HomeOffset;
use crate::scheduling::Executor;
use crate::{Scheduling, TopSpeeds};

/// A trip may take this many seconds, and then the time to cross the pen this many times.
const TRIP_BASE_TIME: f64 = 30.0;
const TRIP_CROSSINGS: f64 = 3.0;
/// Looking around may take as long as this many turns at `SLOW_TURN_RATE`, which is in radians a second.
const LOOK_AROUND_TURNS: f64 = 3.0;
const SLOW_TURN_RATE: f64 = 0.15;

/// In seconds on the mission's clock. They grow with the pen, and for a slow robot.
#[derive(Clone, Copy, Debug)]
pub(super) struct TimeLimits {
    pub(super) look_around: f64,
    /// For one trip to one goal.
    pub(super) trip: f64,
    /// For the whole way home.
    pub(super) way_home: f64,
    /// For a search that sees no new floor and tries no egg.
    pub(super) without_progress: f64,
    /// For the whole search, since false eggs can keep it going.
    pub(super) search: f64,
}

impl TimeLimits {
    pub(super) fn new(pen_diagonal: f64, speeds: TopSpeeds) -> Self {
        let trip = TRIP_BASE_TIME + TRIP_CROSSINGS * pen_diagonal / speeds.forward;
        Self {
            look_around: LOOK_AROUND_TURNS * TAU / speeds.turn.min(SLOW_TURN_RATE),
            trip,
            way_home: 2.0 * trip,
            without_progress: 4.0 * trip,
            search: 30.0 * trip,
        }
    }
}

/// What a mission is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MissionKind {
    Collect,
    /// To see all of a pen that is not known yet, so that it can be mapped.
    Explore,
}

pub(crate) struct MissionSetup {
    pub(crate) kind: MissionKind,
    pub(crate) config: MissionConfig,
    pub(super) pen: Arc<Pen>,
    /// The pen's cells, with none of them seen.
    pub(super) floor: FloorMap,
    /// The lower of the mission's limits and the base's.
    pub(super) speeds: TopSpeeds,
    pub(super) executor: Arc<Executor>,
}

impl MissionSetup {
    pub(crate) fn new(
        kind: MissionKind,
        pen: Pen,
        config: MissionConfig,
        base: TopSpeeds,
        scheduling: Scheduling,
    ) -> Self {
        let floor = match kind {
            MissionKind::Collect => FloorMap::new(&pen),
            MissionKind::Explore => {
                FloorMap::on(Grid::covering([pen.home_position()], config.detection_range + GRID_MARGIN), &pen)
            }
        };
        let speeds = TopSpeeds {
            forward: base.forward.min(config.max_speed),
            turn: base.turn.min(config.max_turn_rate),
            ..base
        };
        Self { kind, config, pen: Arc::new(pen), floor, speeds, executor: Arc::new(Executor::new(scheduling)) }
    }

    /// The pose of a robot that is at home. A new map has its home just where the robot stands.
    pub(super) fn pen_from_parked(&self, offset: HomeOffset) -> DAffine2 {
        match self.kind {
            MissionKind::Collect => self.pen.pen_from_home() * offset.home_from_robot(),
            MissionKind::Explore => self.pen.pen_from_home(),
        }
    }
}
