//! One process's connection to the others. It is closed to the network unless it is given a [`Gateway`].

use std::marker::PhantomData;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::bytes::ZBytes;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

use crate::messages::FrameSource;
use crate::settings::{open_client, open_router};
use crate::uplink::{Deferred, Uplink};
use crate::wire::{decode, encode};
use crate::{Address, BusError, Endpoint, Gateway, Topic};

/// Nothing longer is decoded. This is several times the largest message of ours.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// How long a new publisher waits for its listener to name the subscribers. It learns of them later in any case.
const SUBSCRIBERS_WAIT: Duration = Duration::from_millis(100);

/// How many messages arrived and were not passed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DropCounts {
    /// Messages that were not of their key's type.
    pub malformed: u64,
    /// Messages that were over 1 MiB.
    pub oversized: u64,
}

/// One process's connection to the others. Its clones share it, and it closes with the last of them.
#[derive(Clone, Debug)]
pub struct Bus {
    /// Carries messages within the process, and also to the others unless there is an uplink.
    pub(crate) session: Session,
    uplink: Option<Arc<Uplink>>,
    pub(crate) dropped: Arc<Mutex<DropCounts>>,
}

impl Bus {
    /// Listens on one endpoint, connects to another, or both. It does not wait for the other side to start,
    /// and connects again whenever that side comes back.
    pub fn open(listen: Option<Endpoint>, connect: Option<Endpoint>) -> Result<Self, BusError> {
        Self::with_gateway(listen, connect, None)
    }

    /// Like [`Bus::open`], and also listens on the gateway if one is given.
    pub fn with_gateway(
        listen: Option<Endpoint>,
        connect: Option<Endpoint>,
        gateway: Option<&Gateway>,
    ) -> Result<Self, BusError> {
        if let (None, Some(endpoint), None) = (listen, connect, gateway) {
            return Self::connect(Address::Loopback(endpoint));
        }
        // The ports are tried first, since zenoh's own error buries the cause among its source paths.
        if let Some(endpoint) = listen {
            TcpListener::bind(endpoint.address).map_err(|cause| BusError::CannotListen(endpoint, cause))?;
        }
        if let Some(Gateway { endpoint, .. }) = gateway {
            TcpListener::bind(&endpoint.address).map_err(|cause| BusError::CannotListenTls(endpoint.clone(), cause))?;
        }
        Ok(Self::new(open_router(listen, connect, gateway)?, None))
    }

    /// Like [`Bus::open`] for a program that only connects, on this machine or across a network.
    pub fn connect(address: Address) -> Result<Self, BusError> {
        Ok(Self::new(
            open_router(None, None, None)?,
            Some(Uplink::start(move |timeout| open_client(&address, timeout))),
        ))
    }

    /// The quickest way to a listener; `None` if it is not there now.
    pub(crate) fn connect_once(address: &Address) -> Option<Self> {
        Some(Self::new(open_client(address, Duration::ZERO)?, None))
    }

    fn new(session: Session, uplink: Option<Arc<Uplink>>) -> Self {
        Self { session, uplink, dropped: Arc::default() }
    }

    /// Whether a program that connects has reached its listener.
    pub fn is_connected(&self) -> bool {
        self.sessions().any(|(session, _)| {
            let info = session.info();
            info.routers_zid().wait().chain(info.peers_zid().wait()).any(|other| other != session.zid())
        })
    }

    /// The sessions that are open, each with the receivers that it is for.
    pub(crate) fn sessions(&self) -> impl Iterator<Item = (&Session, Locality)> {
        let uplink = self.uplink.as_ref().and_then(|uplink| uplink.session());
        std::iter::once((&self.session, Locality::Any)).chain(uplink.map(|session| (session, Locality::Remote)))
    }

    /// Declares a subscriber, a publisher or a queryable on each of the [`Bus::sessions`], also on one that opens later.
    pub(crate) fn declare<T: Send + Sync + 'static>(
        &self,
        declare: impl Fn(&Session, Locality) -> zenoh::Result<T> + Send + Sync + 'static,
    ) -> Result<Declared<T>, BusError> {
        let on_session = declare(&self.session, Locality::Any)?;
        let on_uplink = match &self.uplink {
            Some(uplink) => Some(uplink.declare(move |session| declare(session, Locality::Remote))?),
            None => None,
        };
        Ok(Declared { on_session, on_uplink })
    }

    /// What its subscribers have dropped so far.
    pub fn dropped(&self) -> DropCounts {
        *self.dropped.lock()
    }

    /// A sender for a topic.
    pub fn publisher<M: Serialize>(&self, topic: &Topic<M>) -> Result<Publisher<M>, BusError> {
        self.declare_publisher(topic, Priority::Data)
    }

    /// A sender for large messages that can wait. They never queue ahead of the others.
    pub fn bulk_publisher<M: Serialize>(&self, topic: &Topic<M>) -> Result<Publisher<M>, BusError> {
        self.declare_publisher(topic, Priority::Background)
    }

    fn declare_publisher<M>(&self, topic: &Topic<M>, priority: Priority) -> Result<Publisher<M>, BusError> {
        let key = topic.key();
        let inner = self.declare(move |session, destination| {
            let publisher = session
                .declare_publisher(key)
                .congestion_control(CongestionControl::Drop)
                .priority(priority)
                .express(priority != Priority::Background)
                .allowed_destination(destination)
                .wait()?;
            if destination == Locality::Remote {
                // A client has to ask for the subscribers. The listener answers in order, so once this question is
                // answered too, `has_subscribers` is right.
                session.liveliness().get(key).timeout(SUBSCRIBERS_WAIT).wait()?.recv().ok();
            }
            Ok(publisher)
        })?;
        Ok(Publisher { inner, attachment: None, message: PhantomData })
    }

    /// Calls `receive` with each message of a topic, on one of zenoh's threads, so it must be quick.
    /// A message that is too long or cannot be decoded is dropped and counted.
    pub fn subscribe<M: DeserializeOwned>(
        &self,
        topic: &Topic<M>,
        receive: impl Fn(M) + Send + Sync + 'static,
    ) -> Result<Subscriber, BusError> {
        self.subscribe_with_source(topic, move |message, _| receive(message))
    }

    /// Like [`Bus::subscribe`], and also gives the source of each message, if its sender named one.
    /// A source that cannot be read is neither live nor knows hens.
    pub fn subscribe_with_source<M: DeserializeOwned>(
        &self,
        topic: &Topic<M>,
        receive: impl Fn(M, Option<FrameSource>) + Send + Sync + 'static,
    ) -> Result<Subscriber, BusError> {
        let key = topic.key();
        let dropped = self.dropped.clone();
        let callback = Arc::new(move |sample: zenoh::sample::Sample| {
            if let Some(message) = decode_or_count(key, sample.payload(), &dropped) {
                let source = sample.attachment().map(|bytes| decode(&bytes.to_bytes()).unwrap_or_default());
                receive(message, source);
            }
        });
        let inner = self.declare(move |session, _| {
            let callback = callback.clone();
            session.declare_subscriber(key).callback(move |sample| callback(sample)).wait()
        })?;
        Ok(Subscriber { _inner: inner })
    }
}

/// What [`Bus::declare`] has declared. It lasts until this is dropped.
#[derive(Debug)]
pub(crate) struct Declared<T> {
    on_session: T,
    on_uplink: Option<Arc<Deferred<T>>>,
}

impl<T> Declared<T> {
    fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::once(&self.on_session).chain(self.on_uplink.as_ref().and_then(|deferred| deferred.get()))
    }
}

/// The message in a payload. A payload that is too long or cannot be decoded is counted as dropped.
pub(crate) fn decode_or_count<M: DeserializeOwned>(
    key: &str,
    payload: &ZBytes,
    dropped: &Mutex<DropCounts>,
) -> Option<M> {
    if payload.len() > MAX_MESSAGE_BYTES {
        count_drop(&mut dropped.lock().oversized, key, "over 1 MiB");
        return None;
    }
    let message = decode(&payload.to_bytes()).ok();
    if message.is_none() {
        count_drop(&mut dropped.lock().malformed, key, "not of its type");
    }
    message
}

/// The first drop is logged, then the tenth, the hundredth and so on.
pub(crate) fn count_drop(count: &mut u64, key: &str, problem: &str) {
    *count += 1;
    let is_power_of_ten = 10u64.pow(count.ilog10()) == *count;
    if is_power_of_ten {
        tracing::warn!("dropped a message on {key} that is {problem} ({count} so far); check what publishes there");
    }
}

/// Sends messages of one topic.
#[derive(Debug)]
pub struct Publisher<M> {
    inner: Declared<zenoh::pubsub::Publisher<'static>>,
    attachment: Option<ZBytes>,
    message: PhantomData<fn(M)>,
}

impl<M: Serialize> Publisher<M> {
    /// Attaches the source of their frames to all messages.
    pub fn with_source(self, source: FrameSource) -> Self {
        Self { attachment: Some(encode(&source).into()), ..self }
    }

    /// Sends at once. A subscriber that has fallen behind misses the message, and is not waited for.
    pub fn send(&self, message: &M) -> Result<(), BusError> {
        let payload = ZBytes::from(encode(message));
        for publisher in self.inner.iter() {
            publisher.put(payload.clone()).attachment(self.attachment.clone()).wait()?;
        }
        Ok(())
    }

    /// Whether any subscriber is known.
    pub fn has_subscribers(&self) -> Result<bool, BusError> {
        for publisher in self.inner.iter() {
            if publisher.matching_status().wait()?.matching() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A subscription, which lasts until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Subscriber {
    _inner: Declared<zenoh::pubsub::Subscriber<()>>,
}

#[cfg(test)]
pub(crate) mod tests {
    use std::sync::mpsc;
    use std::time::Instant;

    use super::*;
    use crate::messages::{Sighting, Sightings, UInt32};
    use crate::{EGGS, GRASPED};

    /// It only ends a hang.
    pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

    pub(crate) fn free_endpoint() -> Endpoint {
        Endpoint { address: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap() }
    }

    #[track_caller]
    pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
        let deadline = Instant::now() + TIMEOUT;
        while !condition() {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn subscribe_to_numbers(bus: &Bus) -> (Subscriber, mpsc::Receiver<u32>) {
        let (sender, numbers) = mpsc::channel();
        let subscriber = bus.subscribe(&GRASPED, move |message| sender.send(message.data).unwrap_or(()));
        (subscriber.unwrap(), numbers)
    }

    #[test]
    fn those_who_connect_may_start_first_and_outlive_their_listener() {
        let endpoint = free_endpoint();
        let sending_bus = Bus::open(None, Some(endpoint)).unwrap();
        let receiving_bus = Bus::open(None, Some(endpoint)).unwrap();
        let publisher = sending_bus.publisher(&GRASPED).unwrap();
        let (_own_subscriber, own_numbers) = subscribe_to_numbers(&sending_bus);
        let (_subscriber, numbers) = subscribe_to_numbers(&receiving_bus);
        // With a listener or without, a process gets its own message once, and before `send` returns.
        let send = |data| {
            publisher.send(&UInt32 { data }).unwrap();
            assert_eq!(own_numbers.try_iter().collect::<Vec<_>>(), [data]);
        };

        for round in 1..=2 {
            wait_until(|| !sending_bus.is_connected());
            send(0);
            let _listener = Bus::open(Some(endpoint), None).unwrap();
            wait_until(|| {
                send(round);
                numbers.try_iter().any(|number| number == round)
            });
            assert!(sending_bus.is_connected());
        }
    }

    #[test]
    fn a_publisher_that_joins_as_others_leave_reaches_the_listener() {
        let endpoint = free_endpoint();
        let listener = Bus::open(Some(endpoint), None).unwrap();
        let (_subscriber, numbers) = subscribe_to_numbers(&listener);
        for data in 0..5 {
            let join = || Bus::open(None, Some(endpoint)).unwrap();
            drop([join(), join()]);
            let bus = join();
            let publisher = bus.publisher(&GRASPED).unwrap();
            wait_until(|| publisher.has_subscribers().unwrap());
            publisher.send(&UInt32 { data }).unwrap();
            assert_eq!(numbers.recv_timeout(TIMEOUT), Ok(data));
        }
    }

    #[test]
    fn a_stuck_subscriber_misses_messages_and_is_not_waited_for() {
        const MESSAGE_COUNT: u64 = 1000;
        const END_MARKER: u64 = u64::MAX;

        let endpoint = free_endpoint();
        let sending_bus = Bus::open(Some(endpoint), None).unwrap();
        let receiving_bus = Bus::open(None, Some(endpoint)).unwrap();

        // The subscriber is stuck for as long as the test holds this lock.
        let blocker = Arc::new(Mutex::new(()));
        let guard = blocker.lock();
        let (sender, received) = mpsc::channel();
        let receive = {
            let blocker = blocker.clone();
            move |message: Sightings| {
                let _guard = blocker.lock();
                sender.send(message.sequence).ok();
            }
        };
        let _subscriber = receiving_bus.subscribe(&EGGS, receive).unwrap();
        let publisher = sending_bus.publisher(&EGGS).unwrap();
        while !publisher.has_subscribers().unwrap() {
            std::thread::yield_now();
        }

        // This is far more than the sockets' buffers hold.
        let mut message = Sightings { sightings: vec![Sighting::default(); 500], ..Sightings::default() };
        for sequence in 0..MESSAGE_COUNT {
            message.sequence = sequence;
            publisher.send(&message).unwrap();
        }
        drop(guard);

        message.sequence = END_MARKER;
        let mut delivered = 0;
        loop {
            match received.recv_timeout(Duration::from_millis(50)) {
                Ok(END_MARKER) => break,
                Ok(_) => delivered += 1,
                Err(_) => publisher.send(&message).unwrap(),
            }
        }
        assert!((1..MESSAGE_COUNT).contains(&delivered), "{delivered}");
    }
}
