//! The robot on an MQTT broker, where Home Assistant finds it.
//!
//! It speaks MQTT 5, since only that tells a subscriber whether a live message was sent to be retained. Each connection
//! begins a clean session, so no order waits on the broker for the robot's return.

mod discovery;
mod orders;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::Receipt;
use discovery::{HOME_ASSISTANT_STATUS, Topics};
use orders::OrderQueue;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Filter, LastWill, Packet};
use rumqttc::v5::{Client, Connection, Event, MqttOptions};
pub use settings::MqttSettings;

use crate::{Context, Error, Summary};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const RECONNECT_PAUSE: Duration = Duration::from_secs(3);
const PICTURE_PERIOD: Duration = Duration::from_secs(5);
const QUEUE_LENGTH: usize = 64;
/// The broker is told to send nothing longer.
const MAX_INCOMING_BYTES: u32 = 4096;

/// A connection that is kept up until this is dropped.
pub(crate) struct MqttClient {
    pub(crate) settings: MqttSettings,
    session: Arc<Session>,
    last_state: String,
    next_picture: Time,
}

/// What the client shares with the connection's thread.
struct Session {
    client: Client,
    topics: Topics,
    is_connected: AtomicBool,
    /// The broker or Home Assistant has just started, and knows nothing of the robot.
    needs_everything: AtomicBool,
    is_closed: AtomicBool,
}

impl MqttClient {
    pub(crate) fn start(settings: MqttSettings, context: &Arc<Context>) -> Result<Self, Error> {
        let topics = Topics { robot_name: settings.robot_name.clone() };
        let mut options = MqttOptions::new(format!("clutch-{}", settings.robot_name), &settings.host, settings.port);
        options
            .set_transport(settings.transport().map_err(|cause| Error::Invalid(cause.to_string()))?)
            .set_keep_alive(KEEP_ALIVE)
            .set_clean_start(true)
            .set_max_packet_size(Some(MAX_INCOMING_BYTES))
            .set_last_will(LastWill::new(topics.of("availability"), "offline", QoS::AtLeastOnce, true, None));
        if !settings.username.is_empty() {
            options.set_credentials(&settings.username, &settings.password);
        }
        let (client, connection) = Client::new(options, QUEUE_LENGTH);
        let session = Session {
            client,
            topics,
            is_connected: false.into(),
            needs_everything: false.into(),
            is_closed: false.into(),
        };
        let session = Arc::new(session);
        std::thread::spawn({
            let (session, context) = (session.clone(), context.clone());
            move || session.run(connection, &context, settings.accept_orders)
        });
        Ok(Self { settings, session, last_state: String::new(), next_picture: Time::default() })
    }

    /// Sends what the broker does not have yet.
    pub(crate) fn update(&mut self, context: &Context, summary: &Summary) {
        let session = &self.session;
        if session.needs_everything.swap(false, Relaxed) {
            for (topic, config) in session.topics.discovery(self.settings.accept_orders) {
                session.retain(topic, config.into());
            }
            session.retain(session.topics.of("availability"), "online".into());
            self.last_state.clear();
        }
        let state = discovery::state(context.robot.overview().as_ref(), summary, context.eggs_today().ok().flatten());
        if state != self.last_state && session.retain(session.topics.of("state"), state.clone().into()) {
            self.last_state = state;
        }
    }

    /// Sends a JPEG file, unless the last one is recent.
    pub(crate) fn offer_picture(&mut self, jpeg: &[u8], now: Time) {
        if now >= self.next_picture && self.session.retain(self.session.topics.of("picture"), jpeg.into()) {
            self.next_picture = now + PICTURE_PERIOD;
        }
    }
}

impl Drop for MqttClient {
    /// The broker sends the last will only for a connection that breaks.
    fn drop(&mut self) {
        self.session.retain(self.session.topics.of("availability"), "offline".into());
        self.session.is_closed.store(true, Relaxed);
        self.session.client.try_disconnect().ok();
    }
}

impl Session {
    /// Whether the message is on its way. Nothing is queued for a broker that is away.
    fn retain(&self, topic: String, payload: Vec<u8>) -> bool {
        self.is_connected.load(Relaxed) && self.client.try_publish(topic, QoS::AtMostOnce, true, payload).is_ok()
    }

    fn answer(&self, receipt: &Receipt) {
        let payload = serde_json::json!(receipt).to_string();
        self.client.try_publish(self.topics.of("receipt"), QoS::AtMostOnce, false, payload).ok();
    }

    fn run(self: Arc<Self>, mut connection: Connection, context: &Arc<Context>, accepts_orders: bool) {
        let session = self.clone();
        let orders = OrderQueue::start(context, accepts_orders, move |receipt| session.answer(&receipt));
        for event in connection.iter() {
            match event {
                Err(_) if self.is_closed.load(Relaxed) => return,
                _ if self.is_closed.load(Relaxed) && !self.is_connected.load(Relaxed) => return,
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    self.report(context, None);
                    let orders =
                        Filter { preserve_retain: true, ..Filter::new(self.topics.of("order"), QoS::AtLeastOnce) };
                    self.client.try_subscribe_many([orders, Filter::new(HOME_ASSISTANT_STATUS, QoS::AtMostOnce)]).ok();
                    self.needs_everything.store(true, Relaxed);
                }
                Ok(Event::Incoming(Packet::Publish(message))) if message.topic == HOME_ASSISTANT_STATUS => {
                    self.needs_everything.store(true, Relaxed);
                }
                // An empty message only clears a retained one.
                Ok(Event::Incoming(Packet::Publish(message))) if !message.payload.is_empty() => {
                    if let Err(refusal) = orders.push(&message.payload, message.retain) {
                        self.answer(&Receipt { obeyed: false, words: refusal.into() });
                    }
                }
                Ok(_) => {}
                Err(cause) => {
                    self.report(context, Some(format!("the broker is not connected ({cause}); check its settings")));
                    std::thread::sleep(RECONNECT_PAUSE);
                    if self.is_closed.load(Relaxed) {
                        return;
                    }
                }
            }
        }
    }

    fn report(&self, context: &Context, error: Option<String>) {
        self.is_connected.store(error.is_none(), Relaxed);
        let mut links = context.links.lock();
        if let Some(error) = error.as_ref().filter(|_| links.mqtt_error != error) {
            tracing::warn!("{error}");
        }
        links.mqtt_connected = error.is_none();
        links.mqtt_error = error;
    }
}
