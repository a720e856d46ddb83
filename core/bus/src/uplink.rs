//! The connection of a program that does not listen, and that may start before its listener.
//!
//! zenoh opens a client's session only once it is connected. A thread waits for that, and then makes the declarations
//! that were asked for meanwhile.

use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use zenoh::Session;

use crate::settings::RETRY_PERIOD;

/// A listener that is frozen or far away is waited for this long, and from then on in the background.
const FIRST_ATTEMPT_WAIT: Duration = Duration::from_millis(500);
/// How often the waiting thread checks that the uplink is still wanted.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client's session, from the moment that it has reached its listener.
#[derive(Debug, Default)]
pub(crate) struct Uplink {
    session: OnceLock<Session>,
    waiting: Mutex<Vec<Weak<dyn Declare>>>,
}

impl Uplink {
    /// If the listener is there, this returns connected to it. `open` tries to reach it for as long as it is told.
    pub(crate) fn start(open: impl Fn(Duration) -> Option<Session> + Send + 'static) -> Arc<Self> {
        let uplink = Arc::new(Self::default());
        let weak = Arc::downgrade(&uplink);
        let (attempt_ended, attempts) = mpsc::channel();
        std::thread::spawn(move || {
            let mut timeout = Duration::ZERO;
            loop {
                let session = open(timeout);
                match (weak.upgrade(), session) {
                    (None, _) => return,
                    (Some(uplink), Some(session)) => return uplink.attach(session),
                    (Some(_), None) => attempt_ended.send(()).ok(),
                };
                std::thread::sleep(RETRY_PERIOD);
                timeout = ATTEMPT_TIMEOUT;
            }
        });
        attempts.recv_timeout(FIRST_ATTEMPT_WAIT).ok();
        uplink
    }

    /// `None` until the listener has been reached.
    pub(crate) fn session(&self) -> Option<&Session> {
        self.session.get()
    }

    /// Declares a subscriber, a publisher or a queryable: now, or as soon as there is a session.
    pub(crate) fn declare<T: Send + Sync + 'static>(
        &self,
        declare: impl Fn(&Session) -> zenoh::Result<T> + Send + Sync + 'static,
    ) -> zenoh::Result<Arc<Deferred<T>>> {
        let deferred = Arc::new(Deferred { declare: Box::new(declare), entity: OnceLock::new() });
        let mut waiting = self.waiting.lock();
        if let Some(session) = self.session() {
            drop(waiting);
            deferred.declare_on(session)?;
        } else {
            waiting.retain(|earlier| earlier.strong_count() > 0);
            waiting.push(Arc::<Deferred<T>>::downgrade(&deferred));
        }
        Ok(deferred)
    }

    fn attach(&self, session: Session) {
        let session = self.session.get_or_init(|| session);
        let waiting = std::mem::take(&mut *self.waiting.lock());
        for deferred in waiting.iter().filter_map(Weak::upgrade) {
            if let Err(cause) = deferred.declare_on(session) {
                tracing::error!("zenoh failed: {cause}");
            }
        }
    }
}

type Declaration<T> = Box<dyn Fn(&Session) -> zenoh::Result<T> + Send + Sync>;

/// An entity of the uplink's session. Dropping this undeclares it, or cancels its declaration.
pub(crate) struct Deferred<T> {
    declare: Declaration<T>,
    entity: OnceLock<T>,
}

impl<T> Deferred<T> {
    /// `None` until it has been declared.
    pub(crate) fn get(&self) -> Option<&T> {
        self.entity.get()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Deferred<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.entity.fmt(f)
    }
}

trait Declare: Send + Sync {
    fn declare_on(&self, session: &Session) -> zenoh::Result<()>;
}

impl<T: Send + Sync> Declare for Deferred<T> {
    fn declare_on(&self, session: &Session) -> zenoh::Result<()> {
        let entity = (self.declare)(session)?;
        self.entity.get_or_init(|| entity);
        Ok(())
    }
}
