//! The node: the one loop body that the robot and the simulator both run.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use clutch_bus::messages::{Overview, Purpose, StateName};
use clutch_bus::{Clock, Time};
use clutch_inference::Detector;

use crate::alerts::AlertFilter;
use crate::history::Mission;
use crate::mission_logger::MissionLogger;
use crate::mqtt::MqttClient;
use crate::scheduler::Scheduler;
use crate::still_collector::{self, StillCollector};
use crate::{Alert, Context, Error, webhook};

/// How often [`UnattendedNode::step`] should be called.
pub const STEP_PERIOD: Duration = Duration::from_millis(200);

/// Puts the model in use on an engine, to find the pictures that it is unsure of.
pub type NewDetector = Box<dyn Fn() -> Result<Detector, Box<dyn std::error::Error + Send + Sync>> + Send>;

/// The controller's reports in; the history, scheduled starts, alerts and MQTT out.
pub struct UnattendedNode {
    context: Arc<Context>,
    clock: Arc<dyn Clock>,
    logger: MissionLogger,
    /// Only while the robot looks for eggs.
    stills: Option<StillCollector>,
    new_detector: Option<NewDetector>,
    scheduler: Scheduler,
    alerts: AlertFilter,
    webhook: mpsc::Sender<Alert>,
    mqtt: Option<MqttClient>,
}

impl UnattendedNode {
    /// Without `new_detector`, no pictures are kept to be marked.
    pub fn new(context: Arc<Context>, new_detector: Option<NewDetector>, clock: Arc<dyn Clock>) -> Self {
        Self {
            webhook: webhook::start(context.clone()),
            context,
            clock,
            logger: MissionLogger::default(),
            stills: None,
            new_detector,
            scheduler: Scheduler::default(),
            alerts: AlertFilter::default(),
            mqtt: None,
        }
    }

    /// Does what is due. A history that cannot be written stops the schedules, and is reported as a problem.
    pub fn step(&mut self) {
        let now = self.clock.now();
        let error = self.keep_history(now).err().map(|error| error.to_string());
        let last_error = std::mem::replace(&mut self.context.links.lock().history_error, error.clone());
        if let Some(error) = error.filter(|error| last_error.as_ref() != Some(error)) {
            tracing::error!("{error}");
        }

        let summary = self.context.summary();
        let alert = self.alerts.on_summary(&summary, now);
        self.send(alert);
        self.follow_mqtt_settings();
        if let Some(mqtt) = &mut self.mqtt {
            mqtt.update(&self.context, &summary);
        }
    }

    fn keep_history(&mut self, now: Time) -> Result<(), Error> {
        for overview in self.context.robot.take_overviews() {
            let ended =
                self.logger.update(&overview, self.context.wall_clock.now(), &mut self.context.history.lock())?;
            self.report(ended, now);
        }
        match self.context.robot.overview() {
            Some(overview) if overview.mission.purpose == Purpose::Collect && overview.status.state.is_moving() => {
                self.keep_pictures(&overview, now)?;
            }
            _ => self.stills = None,
        }
        let skipped = self.scheduler.step(&self.context, &mut self.logger)?;
        self.report(skipped, now);
        Ok(())
    }

    fn keep_pictures(&mut self, overview: &Overview, now: Time) -> Result<(), Error> {
        let stills = match &mut self.stills {
            Some(stills) => stills,
            none => none.insert(StillCollector::start(self.context.robot.bus(), self.new_detector.as_ref())?),
        };
        let Some(still) = stills.take() else { return Ok(()) };
        if let Some(mqtt) = &mut self.mqtt {
            mqtt.offer_picture(&still.image.data, now);
        }
        // The jaws hide the egg, and are no thing to mark.
        if overview.status.state == StateName::Grasping {
            return Ok(());
        }
        still_collector::add_photos(self.logger.photos(), &still, overview);
        let Some(review) = stills.review(&still, now) else { return Ok(()) };
        self.context.history.lock().add_frame(self.context.wall_clock.now(), &review, &still.image.data)
    }

    fn report(&mut self, mission: Option<Mission>, now: Time) {
        let alert = mission.and_then(|mission| self.alerts.on_mission(&mission, now));
        self.send(alert);
    }

    fn send(&self, alert: Option<Alert>) {
        let Some(alert) = alert else { return };
        tracing::info!("{}: {}", alert.title, clutch_platform::printable(&alert.text));
        // The thread lives for as long as this sender does.
        self.webhook.send(alert).ok();
    }

    fn follow_mqtt_settings(&mut self) {
        let wanted = self.context.settings().mqtt;
        if wanted.as_ref() == self.mqtt.as_ref().map(|mqtt| &mqtt.settings) {
            return;
        }
        // The old connection says goodbye a step before the new one says hello.
        if self.mqtt.take().is_some() {
            let mut links = self.context.links.lock();
            links.mqtt_connected = false;
            links.mqtt_error = None;
        } else if let Some(settings) = wanted {
            match MqttClient::start(settings, &self.context) {
                Ok(client) => self.mqtt = Some(client),
                Err(error) => self.context.links.lock().mqtt_error = Some(error.to_string()),
            }
        }
    }
}
