//! A zenoh session that is closed to the network.

use std::marker::PhantomData;
use std::net::SocketAddr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use zenoh::Wait;
use zenoh::qos::CongestionControl;

use crate::topic::{MAX_MESSAGE_BYTES, Topic, decode, encode};

/// A failure of the bus.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BusError {
    /// An endpoint is misspelt.
    #[error("{0:?} is not an endpoint; write one like tcp/127.0.0.1:7447")]
    BadEndpoint(String),
    /// An endpoint would reach beyond this machine.
    #[error("{0:?} is not on loopback, and anyone who could reach it could steer the robot; use tcp/127.0.0.1:PORT")]
    NotLoopback(String),
    /// The port is taken.
    #[error("cannot listen on {0} ({1}); stop the program that has the port, or choose another with --listen")]
    CannotListen(Endpoint, std::io::Error),
    /// zenoh itself failed.
    #[error("zenoh failed: {0}")]
    Zenoh(#[from] zenoh::Error),
}

/// A TCP address on loopback, written as zenoh writes it: `tcp/127.0.0.1:7447`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint(SocketAddr);

impl Default for Endpoint {
    /// Where the controller listens unless told otherwise.
    fn default() -> Self {
        Self(([127, 0, 0, 1], 7447).into())
    }
}

impl std::str::FromStr for Endpoint {
    type Err = BusError;

    fn from_str(text: &str) -> Result<Self, BusError> {
        let address = text.trim().trim_start_matches("tcp/").replace("localhost:", "127.0.0.1:");
        match address.parse::<SocketAddr>() {
            Ok(address) if address.ip().is_loopback() => Ok(Self(address)),
            Ok(_) => Err(BusError::NotLoopback(text.into())),
            Err(_) => Err(BusError::BadEndpoint(text.into())),
        }
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "tcp/{}", self.0)
    }
}

/// One process's connection to the others.
#[derive(Debug)]
pub struct Bus {
    session: zenoh::Session,
}

impl Bus {
    /// Listens on one endpoint, connects to another, or both. It does not wait for the other side,
    /// and connects again whenever that comes back.
    pub fn open(listen: Option<Endpoint>, connect: Option<Endpoint>) -> Result<Self, BusError> {
        if let Some(endpoint) = listen {
            // zenoh's own error for this buries the cause among its source paths.
            std::net::TcpListener::bind(endpoint.0).map_err(|cause| BusError::CannotListen(endpoint, cause))?;
        }
        let endpoints = |endpoint: Option<Endpoint>| Vec::from_iter(endpoint.map(|endpoint| endpoint.to_string()));
        let config = json!({
            // Only routers pass on what others send, and only they do not wait for a connection to start.
            "mode": "router",
            "listen": { "endpoints": endpoints(listen) },
            "connect": {
                "endpoints": endpoints(connect),
                "timeout_ms": -1,
                "exit_on_failure": false,
                "retry": { "period_init_ms": 100, "period_max_ms": 500, "period_increase_factor": 2 },
            },
            "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
            "transport": { "link": { "rx": { "max_message_size": 2 * MAX_MESSAGE_BYTES } } },
        });
        Ok(Self { session: zenoh::open(zenoh::Config::from_json5(&config.to_string())?).wait()? })
    }

    /// A sender for a topic.
    pub fn publisher<M: Serialize>(&self, topic: &Topic<M>) -> Result<Publisher<M>, BusError> {
        let builder = self.session.declare_publisher(topic.key).congestion_control(CongestionControl::Drop);
        Ok(Publisher { inner: builder.express(true).wait()?, message: PhantomData })
    }

    /// Calls `receive` with each message of a topic, on one of zenoh's threads, so it must be quick.
    /// A message that cannot be decoded is dropped, with a warning the first time.
    pub fn subscribe<M: DeserializeOwned>(
        &self,
        topic: &Topic<M>,
        receive: impl Fn(M) + Send + Sync + 'static,
    ) -> Result<Subscriber, BusError> {
        let (key, warning) = (topic.key, std::sync::Once::new());
        let callback = move |sample: zenoh::sample::Sample| match decode(&sample.payload().to_bytes()) {
            Ok(message) => receive(message),
            Err(cause) => {
                warning.call_once(|| tracing::warn!("dropping messages on {key} that are not of its type ({cause})"))
            }
        };
        Ok(Subscriber { _inner: self.session.declare_subscriber(key).callback(callback).wait()? })
    }
}

/// Sends messages of one topic.
#[derive(Debug)]
pub struct Publisher<M> {
    inner: zenoh::pubsub::Publisher<'static>,
    message: PhantomData<fn(M)>,
}

impl<M: Serialize> Publisher<M> {
    /// Sends at once. A subscriber that has fallen behind misses the message; it is not waited for.
    pub fn send(&self, message: &M) -> Result<(), BusError> {
        Ok(self.inner.put(encode(message)).wait()?)
    }

    /// Whether anyone is known to listen.
    pub fn is_heard(&self) -> Result<bool, BusError> {
        Ok(self.inner.matching_status().wait()?.matching())
    }
}

/// A subscription, which lasts until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Subscriber {
    _inner: zenoh::pubsub::Subscriber<()>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_subscriber_misses_messages_and_is_not_waited_for() {
        use std::sync::{Arc, RwLock, mpsc};

        use crate::messages::{Sighting, Sightings};

        let endpoint = Endpoint(std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let (ours, theirs) = (Bus::open(Some(endpoint), None).unwrap(), Bus::open(None, Some(endpoint)).unwrap());
        let (gate, (sender, received)) = (Arc::new(RwLock::new(())), mpsc::channel());
        let (shut, their_gate) = (gate.write().unwrap(), gate.clone());
        let receive = move |message: Sightings| drop((their_gate.read(), sender.send(message.sequence)));
        let _subscriber = theirs.subscribe(&crate::EGGS, receive).unwrap();
        let publisher = ours.publisher(&crate::EGGS).unwrap();
        while !publisher.is_heard().unwrap() {
            std::thread::yield_now();
        }
        // Far more than the sockets' buffers hold.
        let mut message = Sightings { sightings: vec![Sighting::default(); 500], ..Sightings::default() };
        for sequence in 0..1000 {
            message.sequence = sequence;
            publisher.send(&message).unwrap();
        }
        drop(shut);
        message.sequence = u64::MAX;
        let mut before = 0;
        loop {
            match received.recv_timeout(std::time::Duration::from_millis(50)) {
                Ok(u64::MAX) => break,
                Ok(_) => before += 1,
                Err(_) => publisher.send(&message).unwrap(),
            }
        }
        assert!((1..1000).contains(&before), "{before}");
    }

    #[test]
    fn only_loopback_is_an_endpoint() {
        for text in ["tcp/127.0.0.1:7447", "tcp/localhost:7447", "127.0.0.1:7447"] {
            assert_eq!(text.parse::<Endpoint>().unwrap(), Endpoint::default());
        }
        assert_eq!("tcp/[::1]:9".parse::<Endpoint>().unwrap().to_string(), "tcp/[::1]:9");
        assert!(matches!("tcp/0.0.0.0:7447".parse::<Endpoint>(), Err(BusError::NotLoopback(_))));
        for text in ["udp/127.0.0.1:7447", "tcp/127.0.0.1", "tcp/127.0.0.1:1\",\"x", ""] {
            assert!(matches!(text.parse::<Endpoint>(), Err(BusError::BadEndpoint(_))), "{text}");
        }
    }
}
