//! Sending one request until it is answered.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Address, Bus, Topic};

/// The next attempt begins this long after one that is still waiting.
const RETRY_AFTER_SILENCE: Duration = Duration::from_millis(250);
/// It begins this long after one that has found no listener or no server.
const RETRY_AFTER_FAILURE: Duration = Duration::from_millis(50);
/// How long one attempt waits for its response. This limits the number of attempts at a time.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

/// A request on its way. The server must recognise a request that comes twice.
///
/// Each attempt has a thread and a new session, so that nothing that befell one can befall the next. An attempt goes on
/// waiting after the next has begun, so that a slow server is heard too.
#[derive(Debug)]
pub struct Delivery<Request: 'static, Response> {
    attempt: Arc<Attempt<Request, Response>>,
    outcomes: mpsc::Receiver<Option<Response>>,
    next_attempt: Instant,
}

#[derive(Debug)]
struct Attempt<Request: 'static, Response> {
    address: Address,
    topic: &'static Topic<Request>,
    request: Request,
    deadline: Instant,
    was_connected: AtomicBool,
    is_cancelled: AtomicBool,
    outcomes: mpsc::Sender<Option<Response>>,
}

impl<Request, Response> Delivery<Request, Response>
where
    Request: Serialize + Send + Sync,
    Response: DeserializeOwned + Send + 'static,
{
    /// The request is sent by [`Delivery::poll`], and never after `deadline`.
    pub fn new(address: Address, topic: &'static Topic<Request>, request: Request, deadline: Instant) -> Self {
        let (sender, outcomes) = mpsc::channel();
        let attempt = Attempt {
            address,
            topic,
            request,
            deadline,
            was_connected: false.into(),
            is_cancelled: false.into(),
            outcomes: sender,
        };
        Self { attempt: Arc::new(attempt), outcomes, next_attempt: Instant::now() }
    }

    /// Begins an attempt if one is due, and waits for a response for at most `timeout`.
    pub fn poll(&mut self, timeout: Duration) -> Option<Response> {
        if Instant::now() >= self.next_attempt {
            self.next_attempt = Instant::now() + RETRY_AFTER_SILENCE;
            let attempt = self.attempt.clone();
            // If the system has no thread to spare, it may have one for the next attempt.
            std::thread::Builder::new().spawn(move || attempt.run()).ok();
        }
        let response = self.outcomes.recv_timeout(timeout).ok()?;
        self.next_attempt = self.next_attempt.min(Instant::now() + RETRY_AFTER_FAILURE);
        response
    }

    /// Keeps the attempts that are still connecting from sending the request. Otherwise they go on until the deadline.
    pub fn cancel(self) {
        self.attempt.is_cancelled.store(true, Relaxed);
    }

    /// Whether any attempt has reached the listener.
    pub fn was_connected(&self) -> bool {
        self.attempt.was_connected.load(Relaxed)
    }
}

impl<Request: Serialize, Response: DeserializeOwned> Attempt<Request, Response> {
    fn run(&self) {
        // The session outlives the report, since closing it takes time.
        let bus = Bus::connect_once(&self.address);
        self.outcomes.send(bus.as_ref().and_then(|bus| self.request_on(bus))).ok();
    }

    fn request_on(&self, bus: &Bus) -> Option<Response> {
        self.was_connected.store(true, Relaxed);
        if self.is_cancelled.load(Relaxed) {
            return None;
        }
        // A sender that was frozen must not give an old order when it wakes.
        let time_left = self.deadline.checked_duration_since(Instant::now())?;
        bus.request(self.topic, &self.request, time_left.min(ATTEMPT_TIMEOUT)).unwrap_or_else(|error| {
            tracing::warn!("{error}");
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::Endpoint;
    use crate::session::tests::{TIMEOUT, wait_until};

    const NUMBERS: Topic<u32> = Topic::new("test/numbers", "std_msgs/msg/UInt32");

    #[test]
    fn an_attempt_that_hangs_is_followed_by_one_on_a_new_connection() {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Endpoint { address: socket.local_addr().unwrap() };
        let mut delivery = Delivery::new(Address::Loopback(endpoint), &NUMBERS, 21, Instant::now() + TIMEOUT);
        assert_eq!(delivery.poll(Duration::ZERO), None::<u32>);
        let _silent_connection = socket.accept().unwrap();
        drop(socket);
        assert!(!delivery.was_connected());

        let listener = Bus::open(Some(endpoint), None).unwrap();
        let _server = listener.serve(&NUMBERS, |number| 2 * number).unwrap();
        wait_until(|| delivery.poll(Duration::ZERO) == Some(42));
        assert!(delivery.was_connected());
    }

    #[test]
    fn an_attempt_that_connects_after_the_cancellation_sends_nothing() {
        let bus = Bus::open(None, None).unwrap();
        let _server = bus.serve(&NUMBERS, |number| 2 * number).unwrap();
        let unused = Address::Loopback(Endpoint { address: "127.0.0.1:1".parse().unwrap() });
        let delivery = Delivery::<u32, u32>::new(unused, &NUMBERS, 21, Instant::now() + TIMEOUT);
        let attempt = delivery.attempt.clone();
        assert_eq!(attempt.request_on(&bus), Some(42));
        delivery.cancel();
        assert_eq!(attempt.request_on(&bus), None);
    }
}
