//! A simulation whose orders come from a real owner, over the bus. It goes on from one mission to the next.

use clutch_bus::Bus;
use clutch_bus::messages::{Order, Outcome, Overview};
use clutch_control::Pen;
use clutch_control::mapping::MapListener;

use super::stage::Knowledge;
use super::world::World;
use super::{InjectedFault, PerceptionOptions, Scenario, ScheduledFault, Simulation, SimulationError, Stage};

impl<'a> Simulation<'a> {
    /// A robot that lies at home, and waits for orders. It has mapped its coop beforehand, with modelled detections,
    /// which takes seconds where the walk would take minutes.
    pub fn interactive(scenario: Scenario, options: PerceptionOptions, bus: &'a Bus) -> Result<Self, SimulationError> {
        let own_bus = Bus::open(None, None)?;
        let mut mapping = Simulation::new(scenario.clone(), PerceptionOptions::default(), &own_bus)?;
        while mapping.stage() == Stage::Mapping {
            mapping.tick()?;
        }
        if let Some(Err(error)) = mapping.mapping().map(|result| result.map.clone()) {
            return Err(error.into());
        }
        let mut simulation = Self::new(scenario, options, bus)?;
        simulation.is_interactive = true;
        simulation.knowledge = mapping.knowledge;
        simulation.mapping = mapping.mapping;
        simulation.store = mapping.store;
        simulation.begin_day()?;
        Ok(simulation)
    }

    /// The pen as the robot knows it. During a mapping, that is the one from before.
    pub fn pen(&self) -> Option<&Pen> {
        match self.earlier.as_ref().unwrap_or(&self.knowledge) {
            Knowledge::Pen { pen, .. } => Some(pen),
            Knowledge::Mapping(_) | Knowledge::Nothing => None,
        }
    }

    /// Restarts the controller with these keep-out zones.
    pub fn set_keep_out(&mut self, zones: Vec<Vec<[f64; 2]>>) {
        if let Knowledge::Pen { pen, .. } = &mut self.knowledge {
            pen.keep_out = zones;
            self.control = None;
        }
    }

    /// Puts the robot down at home with an empty basket, and has it map the coop again.
    pub fn begin_mapping(&mut self) -> Result<(), SimulationError> {
        if let Some(control) = &self.control {
            control.node.obey(Order::Emptied);
        }
        self.abandon_mapping()?;
        let mapping = Knowledge::Mapping(MapListener::new(self.scenario.mapper_config(), self.bus)?);
        self.earlier = Some(std::mem::replace(&mut self.knowledge, mapping));
        self.stage_began = self.tick_count();
        Ok(())
    }

    /// Carries the robot home. It keeps the map that it had.
    pub fn abandon_mapping(&mut self) -> Result<(), SimulationError> {
        if let Some(earlier) = self.earlier.take() {
            self.knowledge = earlier;
        }
        self.store.place_at_home();
        self.begin_day()
    }

    /// Makes something go wrong from now on, for so many seconds or until the next day.
    pub fn inject(&mut self, kind: InjectedFault, seconds: f64) {
        let now = self.seconds();
        self.scenario.faults.push(ScheduledFault { kind, seconds: now..now + seconds });
    }

    /// The next morning: the hens have laid other eggs, and the robot is at home, charged, with a new controller.
    pub fn next_day(&mut self) -> Result<(), SimulationError> {
        self.day += 1;
        self.scenario.faults.clear();
        self.begin_day()
    }

    pub(super) fn begin_day(&mut self) -> Result<(), SimulationError> {
        self.control = None;
        self.status = Default::default();
        let is_modelled = self.options.new_detector.is_none();
        self.world = World::new(&self.scenario, Stage::Collecting, self.day, is_modelled, self.bus)?;
        Ok(())
    }

    /// Does what the owner has told the robot since the overview `before`: empties its basket, or carries it home. Once
    /// the coop has been searched and the basket emptied, the next day begins.
    pub fn do_as_told(&mut self, before: &Overview) -> Result<(), SimulationError> {
        let Overview { mission, used_pockets, at_home, .. } = &self.overview;
        if *at_home && !before.at_home && !mission.is_under_way() {
            self.world.carry_robot_home();
        }
        if *used_pockets == 0 && before.used_pockets > 0 {
            let is_cleared = mission.outcome == Outcome::Searched || self.world.eggs_on_floor().is_empty();
            if is_cleared && *at_home && !mission.is_under_way() {
                return self.next_day();
            }
            self.world.empty_basket();
        }
        Ok(())
    }
}
