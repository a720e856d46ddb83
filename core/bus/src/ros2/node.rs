//! A node, with its publishers, subscribers and services.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::bytes::ZBytes;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::query::Query;
use zenoh::{Session, Wait};

use super::attachment::Attachment;
use super::graph::{EntityKeys, NodeKeys, Role, TRIGGER};
use super::{Message, Name, RouterEndpoint, Settings};
use crate::messages::Receipt;
use crate::session::count_drop;
use crate::settings::open_remote_client;
use crate::uplink::{Deferred, Uplink};
use crate::wire::{decode, encode};
use crate::{BusError, Certificates};

/// So many calls of one service may wait for their turn. Any more get no response.
const MAX_WAITING_CALLS: usize = 4;

/// A node. It does not wait for its router to start, and connects again whenever that comes back.
pub struct Node {
    uplink: Arc<Uplink>,
    keys: NodeKeys,
    namespace: Name,
    entity_count: AtomicU32,
    _token: Declaration,
}

/// A subscription or a service, which lasts until this is dropped.
#[must_use]
pub struct Declaration {
    _entities: Arc<dyn Any + Send + Sync>,
}

impl Node {
    /// Joins the graph under a name of letters, digits and `_`.
    pub fn join(settings: &Settings, name: &'static str) -> Result<Self, BusError> {
        settings.check()?;
        let folder = settings.certificates.as_deref().filter(|_| matches!(settings.router, RouterEndpoint::Tls(_)));
        let certificates = folder.map(Certificates::read).transpose()?;
        let router = settings.router.to_string();
        let uplink = Uplink::start(move |timeout| open_remote_client(&router, certificates.as_ref(), timeout));
        let keys = NodeKeys::new(settings, name);
        let token = uplink.declare({
            let keys = keys.clone();
            move |session| session.liveliness().declare_token(keys.token(session.zid())).wait()
        })?;
        let namespace = settings.namespace.clone();
        Ok(Self { uplink, keys, namespace, entity_count: 0.into(), _token: Declaration { _entities: token } })
    }

    /// Whether it has reached its router.
    pub fn is_connected(&self) -> bool {
        self.uplink.session().is_some_and(|session| session.info().routers_zid().wait().next().is_some())
    }

    /// The full name of one of its own topics or services.
    pub fn resolve(&self, name: &'static str) -> Name {
        self.namespace.resolve(name)
    }

    /// A sender for a topic.
    pub fn publisher<M: Message + Serialize>(&self, topic: &Name) -> Result<Publisher<M>, BusError> {
        self.declare_publisher(topic, Role::Publisher)
    }

    /// A sender whose last message also goes to those who subscribe later.
    pub fn latched_publisher<M: Message + Serialize>(&self, topic: &Name) -> Result<Publisher<M>, BusError> {
        self.declare_publisher(topic, Role::LatchedPublisher)
    }

    fn declare_publisher<M: Message>(&self, topic: &Name, role: Role) -> Result<Publisher<M>, BusError> {
        let keys = self.entity_keys(role, topic, M::TYPE_NAME);
        let last = Arc::new(Mutex::new(LastMessage { attachment: Attachment::new(), latched: None }));
        let is_latched = role == Role::LatchedPublisher;
        let cache = is_latched.then(|| self.serve_cache(&keys, &last)).transpose()?;
        let priority = if M::IS_BULKY { Priority::Background } else { Priority::Data };
        let inner = self.uplink.declare(move |session| {
            let publisher = session
                .declare_publisher(keys.data.clone())
                .congestion_control(CongestionControl::Drop)
                .priority(priority)
                .wait()?;
            Ok((publisher, announce(session, &keys)?))
        })?;
        Ok(Publisher { inner, last, cache, message: PhantomData })
    }

    /// This is the part of `zenoh-ext`'s advanced publisher that ROS uses. That crate needs zenoh's unstable interface.
    fn serve_cache(&self, keys: &EntityKeys, last: &Arc<Mutex<LastMessage>>) -> Result<Declaration, BusError> {
        let keys = keys.clone();
        let last = last.clone();
        let entities = self.uplink.declare(move |session| {
            let data_key = keys.data.clone();
            let last = last.clone();
            let reply = move |query: Query| {
                let LastMessage { attachment, latched } = last.lock().clone();
                if let Some(payload) = latched {
                    query.reply(&data_key, payload).attachment(attachment.to_bytes()).wait().ok();
                }
            };
            let cache_key = keys.cache(session.zid());
            let queryable = session.declare_queryable(cache_key.clone()).callback(reply).wait()?;
            Ok((queryable, session.liveliness().declare_token(cache_key).wait()?))
        })?;
        Ok(Declaration { _entities: entities })
    }

    /// Calls `receive` with each message of a topic, on one of zenoh's threads. One that cannot be decoded is dropped.
    pub fn subscribe<M: Message + DeserializeOwned>(
        &self,
        topic: &Name,
        receive: impl Fn(M) + Send + Sync + 'static,
    ) -> Result<Declaration, BusError> {
        let keys = self.entity_keys(Role::Subscriber, topic, M::TYPE_NAME);
        let topic = topic.clone();
        let malformed = Mutex::new(0);
        let callback = Arc::new(move |sample: zenoh::sample::Sample| match decode(&sample.payload().to_bytes()) {
            Ok(message) => receive(message),
            Err(_) => count_drop(&mut malformed.lock(), topic.as_str(), "not of its type"),
        });
        let entities = self.uplink.declare(move |session| {
            let callback = callback.clone();
            let subscriber = session.declare_subscriber(keys.data_with_any_hash.clone());
            Ok((subscriber.callback(move |sample| callback(sample)).wait()?, announce(session, &keys)?))
        })?;
        Ok(Declaration { _entities: entities })
    }

    /// Serves a `std_srvs/srv/Trigger`, whose response has the fields of a [`Receipt`]. Each service has its own thread,
    /// so `respond` may block.
    pub fn serve_trigger(
        &self,
        service: &Name,
        respond: impl Fn() -> Receipt + Send + 'static,
    ) -> Result<Declaration, BusError> {
        let keys = self.entity_keys(Role::Server, service, TRIGGER);
        let (sender, calls) = mpsc::sync_channel::<(Query, Attachment)>(MAX_WAITING_CALLS);
        std::thread::spawn(move || {
            for (query, attachment) in calls {
                let response = encode(&respond());
                query.reply(query.key_expr().clone(), response).attachment(attachment.to_bytes()).wait().ok();
            }
        });
        let entities = self.uplink.declare(move |session| {
            let sender = sender.clone();
            let receive = move |query: Query| {
                // A tool that browses zenoh asks every key that a wildcard matches, which must not give an order.
                let attachment = query.attachment().and_then(Attachment::read);
                if let Some(attachment) = attachment.filter(|_| !query.key_expr().contains('*')) {
                    sender.try_send((query, attachment)).ok();
                }
            };
            let queryable = session.declare_queryable(keys.data_with_any_hash.clone()).complete(true);
            Ok((queryable.callback(receive).wait()?, announce(session, &keys)?))
        })?;
        Ok(Declaration { _entities: entities })
    }

    fn entity_keys(&self, role: Role, name: &Name, type_name: &str) -> EntityKeys {
        self.keys.entity(self.entity_count.fetch_add(1, Relaxed) + 1, role, name, type_name)
    }
}

type Token = zenoh::liveliness::LivelinessToken;

fn announce(session: &Session, keys: &EntityKeys) -> zenoh::Result<Token> {
    session.liveliness().declare_token(keys.token(session.zid())).wait()
}

#[derive(Clone)]
struct LastMessage {
    attachment: Attachment,
    latched: Option<ZBytes>,
}

/// Sends messages of one topic.
pub struct Publisher<M> {
    inner: Arc<Deferred<(zenoh::pubsub::Publisher<'static>, Token)>>,
    last: Arc<Mutex<LastMessage>>,
    /// `None` unless it is latched.
    cache: Option<Declaration>,
    message: PhantomData<fn(M)>,
}

impl<M: Serialize> Publisher<M> {
    /// Sends at once. The message is lost while the router is away or has fallen behind, unless it is latched.
    pub fn send(&self, message: &M) {
        let payload = ZBytes::from(encode(message));
        let attachment = {
            let mut last = self.last.lock();
            last.attachment.sequence += 1;
            last.latched = self.cache.as_ref().map(|_| payload.clone());
            last.attachment
        };
        if let Some((publisher, _)) = self.inner.get() {
            publisher.put(payload).attachment(attachment.to_bytes()).wait().ok();
        }
    }

    /// Builds the message and sends it, if anyone subscribes.
    pub fn send_if_wanted(&self, build: impl FnOnce() -> M) {
        if self.is_wanted() {
            self.send(&build());
        }
    }

    /// Whether any subscriber is known.
    pub fn is_wanted(&self) -> bool {
        self.inner.get().is_some_and(|(publisher, _)| publisher.matching_status().wait().is_ok_and(|is| is.matching()))
    }
}
