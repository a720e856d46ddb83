//! How zenoh's sessions are opened. A program that listens is a router, and one that only connects is a client.
//!
//! Routers find their routes by a link-state protocol, which takes 100 ms or more. Worse, zenoh 1.10 takes a router
//! that joins just after another has left for that other, and never tells it who subscribes or serves. A client needs
//! no routes: it sends everything to its listener.

use std::time::Duration;

use serde_json::{Value, json};
use zenoh::{Session, Wait};

use crate::{Address, BusError, Certificates, Endpoint, Gateway, linger};

/// Between attempts to reach a listener on this machine.
pub(crate) const RETRY_PERIOD: Duration = Duration::from_millis(100);
/// The same across a network, where each attempt may cost a TLS handshake.
const GATEWAY_RETRY_PERIOD: Duration = Duration::from_millis(500);
/// A new listener waits this long, so that those who were waiting for it get its first message.
const LISTENER_DELAY: Duration = RETRY_PERIOD.saturating_mul(2);
/// Nothing longer is even put together from its packets, so zenoh drops it before it can be counted.
const MAX_RECEIVED_BYTES: usize = 16 << 20;
/// Each message that is sent at once takes a slot in zenoh's queue, and one frame sends five. The default is two slots.
const SEND_QUEUE_SLOTS: usize = 16;
/// How long the rest of a long message waits for a slot, while nothing else from its sender is passed on.
const FRAGMENT_WAIT: Duration = Duration::from_millis(10);
/// How long zenoh's own messages wait for a slot before their receiver is disconnected. The default is 5 s.
const DISCONNECT_WAIT: Duration = Duration::from_millis(50);

/// Opens a session that passes messages on between all who connect. With no endpoint, it serves only its own process.
pub(crate) fn open_router(
    listen: Option<Endpoint>,
    connect: Option<Endpoint>,
    gateway: Option<&Gateway>,
) -> Result<Session, BusError> {
    let mut listen_endpoints: Vec<String> = listen.iter().map(Endpoint::to_string).collect();
    listen_endpoints.extend(gateway.map(|gateway| gateway.endpoint.to_string()));

    let mut settings = common_settings(gateway.map(|gateway| &gateway.certificates));
    settings["mode"] = json!("router");
    settings["connect"]["endpoints"] = connect.iter().map(Endpoint::to_string).collect();
    settings["connect"]["timeout_ms"] = json!(-1);
    settings["connect"]["exit_on_failure"] = json!(false);
    if !listen_endpoints.is_empty() {
        settings["scouting"]["delay"] = json!(LISTENER_DELAY.as_millis());
        linger::keep_off();
    }
    settings["listen"]["endpoints"] = json!(listen_endpoints);
    open(&settings).map_err(|cause| match gateway {
        // zenoh's error would quote its settings, which hold the private key.
        Some(_) => BusError::Certificates("TLS does not start; make new certificates with `clutch certify`".into()),
        None => cause.into(),
    })
}

/// Tries to reach a listener for as long as `timeout`, or once if that is zero. The session then connects again by
/// itself whenever the listener comes back.
pub(crate) fn open_client(address: &Address, timeout: Duration) -> Option<Session> {
    match address {
        Address::Loopback(endpoint) => connect(common_settings(None), &endpoint.to_string(), timeout),
        Address::Gateway(Gateway { endpoint, certificates }) => {
            open_remote_client(&endpoint.to_string(), Some(certificates), timeout)
        }
    }
}

/// The same for a listener that may be on another machine.
pub(crate) fn open_remote_client(
    endpoint: &str,
    certificates: Option<&Certificates>,
    timeout: Duration,
) -> Option<Session> {
    let mut settings = common_settings(certificates);
    settings["connect"]["retry"]["period_max_ms"] = json!(GATEWAY_RETRY_PERIOD.as_millis());
    connect(settings, endpoint, timeout)
}

fn connect(mut settings: Value, endpoint: &str, timeout: Duration) -> Option<Session> {
    settings["mode"] = json!("client");
    settings["connect"]["endpoints"] = json!([endpoint]);
    settings["connect"]["timeout_ms"] = json!(timeout.as_millis());
    let session = open(&settings).ok()?;
    linger::keep_off();
    Some(session)
}

fn open(settings: &Value) -> zenoh::Result<Session> {
    zenoh::open(zenoh::Config::from_json5(&settings.to_string())?).wait()
}

fn common_settings(certificates: Option<&Certificates>) -> Value {
    let mut settings = json!({
        "listen": { "endpoints": [] },
        "connect": {
            "retry": {
                "period_init_ms": RETRY_PERIOD.as_millis(),
                "period_max_ms": RETRY_PERIOD.as_millis(),
                "period_increase_factor": 2,
            },
        },
        "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        // A sender may ask that its receivers be waited for. Two threads receive for all, so that is never granted.
        "qos": {
            "network": [{
                "flows": ["ingress"],
                "messages": ["put", "delete", "query"],
                "overwrite": { "congestion_control": "drop" },
            }],
        },
        "transport": {
            "link": {
                "rx": { "max_message_size": MAX_RECEIVED_BYTES },
                "tx": { "queue": queue_settings() },
            },
        },
    });
    if let Some(certificates) = certificates {
        settings["transport"]["link"]["tls"] = certificates.zenoh_settings();
    }
    settings
}

fn queue_settings() -> Value {
    json!({
        "size": {
            "control": SEND_QUEUE_SLOTS,
            "real_time": SEND_QUEUE_SLOTS,
            "data": SEND_QUEUE_SLOTS,
            "background": SEND_QUEUE_SLOTS,
        },
        "congestion_control": {
            "drop": { "max_wait_before_drop_fragments": FRAGMENT_WAIT.as_micros() },
            "block": { "wait_before_close": DISCONNECT_WAIT.as_micros() },
        },
    })
}
