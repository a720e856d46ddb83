//! Posts alerts to an address, in the form that ntfy takes: the text as the body, and the rest in headers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ureq::http::{HeaderValue, Uri};

use crate::error::require;
use crate::settings::check_encryption;
use crate::{Alert, Context, Error};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Alerts wait for a network that is down. Beyond this many, the oldest are dropped.
const MAX_WAITING: usize = 20;
const RETRY_PERIOD: Duration = Duration::from_secs(30);

/// Where alerts are posted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    /// Such as `https://ntfy.sh/a-topic-that-nobody-guesses`.
    pub url: String,
    /// Sent as a bearer token, unless it is empty.
    pub token: String,
    /// The owner's consent to `http://` beyond this machine.
    pub allow_unencrypted: bool,
}

impl WebhookSettings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let url: Uri = self.url.parse().unwrap_or_default();
        let (Some(scheme @ ("http" | "https")), Some(host)) = (url.scheme_str(), url.host()) else {
            return Err(Error::Invalid("the webhook's address must begin with https:// or http://".into()));
        };
        require(HeaderValue::from_str(&self.token).is_ok(), "the webhook's token must be one line")?;
        check_encryption(host, scheme == "https", self.allow_unencrypted, "use https://")
    }

    /// Posts one alert now. The error does not hold the address, which is often a secret.
    pub fn post(&self, alert: &Alert) -> Result<(), String> {
        // A redirection could lead to an unencrypted address.
        let config = ureq::Agent::config_builder().timeout_global(Some(TIMEOUT)).max_redirects(0).proxy(None).build();
        let mut request = config
            .new_agent()
            .post(&self.url)
            .header("Title", alert.title)
            .header("Priority", if alert.is_urgent() { "high" } else { "default" })
            .header("Tags", if alert.is_urgent() { "warning" } else { "egg" })
            .header("X-Clutch-Event", alert.event);
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        match request.send(&alert.text) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("the webhook answered {}; check its address", response.status())),
            Err(cause) => {
                Err(format!("the alert was not delivered ({cause}); check the network, the address and the token"))
            }
        }
    }
}

/// Starts the thread that posts alerts in order, and tries again after a failure. It ends when the sender is dropped.
pub(crate) fn start(context: Arc<Context>) -> mpsc::Sender<Alert> {
    let (sender, alerts) = mpsc::channel();
    std::thread::spawn(move || {
        let mut waiting = VecDeque::new();
        loop {
            match alerts.recv_timeout(RETRY_PERIOD) {
                Ok(alert) => waiting.push_back(alert),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if waiting.len() > MAX_WAITING {
                waiting.pop_front();
            }
            context.links.lock().webhook_error = post_all(context.settings().webhook.as_ref(), &mut waiting).err();
        }
    });
    sender
}

fn post_all(webhook: Option<&WebhookSettings>, waiting: &mut VecDeque<Alert>) -> Result<(), String> {
    while let Some(alert) = waiting.front() {
        webhook.map_or(Ok(()), |webhook| webhook.post(alert))?;
        waiting.pop_front();
    }
    Ok(())
}
