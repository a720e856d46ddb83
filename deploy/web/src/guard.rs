//! The checks that every request passes first: its rate, the site that it comes from, and its device.

use std::net::IpAddr;
use std::num::NonZeroU32;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use clutch_platform::is_loopback;
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota};

use crate::api::{ApiError, PAIR_ROUTE, STOP_ROUTE};
use crate::service::App;
use crate::{Device, page};

/// The prefix makes browsers keep it to this host, and to TLS.
const COOKIE_NAME: &str = "__Host-clutch";
/// No browser keeps a cookie for longer than these 400 days. Each visit renews it.
const COOKIE_SECONDS: u32 = 400 * 24 * 3600;
/// The page loads nothing from elsewhere, runs no inline script, and is shown in no other site's frame.
const POLICY: &str =
    "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The other end of a connection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer {
    pub(crate) ip: IpAddr,
    /// Whether it has come through TLS, and so must be paired. All others are on this machine.
    pub(crate) is_remote: bool,
}

/// The paired device that has sent a request. It is `None` on loopback.
#[derive(Clone, Debug)]
pub(crate) struct Sender(pub(crate) Option<Device>);

/// How many requests are taken.
pub(crate) struct RateLimits {
    /// By the device's id. One page that shows the camera and drives makes 40 a second.
    paired: DefaultKeyedRateLimiter<Option<u32>>,
    unpaired: DefaultKeyedRateLimiter<IpAddr>,
    guesses: DefaultKeyedRateLimiter<IpAddr>,
    all_guesses: DefaultDirectRateLimiter,
}

impl Default for RateLimits {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Self {
            paired: DefaultKeyedRateLimiter::keyed(Quota::per_second(count(300))),
            unpaired: DefaultKeyedRateLimiter::keyed(Quota::per_second(count(10)).allow_burst(count(40))),
            guesses: DefaultKeyedRateLimiter::keyed(Quota::per_minute(count(5))),
            all_guesses: DefaultDirectRateLimiter::direct(Quota::per_minute(count(30))),
        }
    }
}

impl RateLimits {
    /// Forgets the addresses that have gone quiet.
    pub(crate) fn prune(&self) {
        self.unpaired.retain_recent();
        self.guesses.retain_recent();
    }
}

/// The value of the header `Set-Cookie` that pairs a browser.
pub(crate) fn cookie(token: &str) -> String {
    format!("{COOKIE_NAME}={token}; Max-Age={COOKIE_SECONDS}; Path=/; Secure; HttpOnly; SameSite=Lax")
}

pub(crate) async fn guard(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = admit(&app, peer, request, next).await.into_response();
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn admit(app: &App, peer: Peer, mut request: Request, next: Next) -> Result<Response, ApiError> {
    check_site(&request, peer)?;
    let token = token(&request).filter(|_| peer.is_remote).map(String::from);
    let device = token.as_ref().map(|token| app.access.device_with(token)).transpose()?.flatten();
    let path = request.uri().path();
    let limits = &app.limits;
    let too_many = || ApiError::new(StatusCode::TOO_MANY_REQUESTS, "there were too many requests; wait a minute");

    if path == PAIR_ROUTE && (limits.guesses.check_key(&peer.ip).is_err() || limits.all_guesses.check().is_err()) {
        return Err(too_many());
    }
    if peer.is_remote && device.is_none() {
        limits.unpaired.check_key(&peer.ip).map_err(|_| too_many())?;
        if path == "/" {
            return Ok((StatusCode::UNAUTHORIZED, page::pairing_page()).into_response());
        }
        if path != PAIR_ROUTE && !page::is_public(path) {
            return Err(ApiError::new(
                StatusCode::UNAUTHORIZED,
                "this device is not paired; `clutch web pair` gives a code",
            ));
        }
    } else if path != STOP_ROUTE {
        limits.paired.check_key(&device.as_ref().map(|device| device.id)).map_err(|_| too_many())?;
    }

    let renewal = token.filter(|_| path == "/").map(|token| [("set-cookie", cookie(&token))]);
    request.extensions_mut().insert(Sender(device));
    Ok((renewal, next.run(request).await).into_response())
}

/// Another site in the owner's browser may link to the page, and do nothing else.
fn check_site(request: &Request, peer: Peer) -> Result<(), ApiError> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(HOST.as_str()).unwrap_or_default();
    // A site can point its own name at 127.0.0.1. Over TLS that gains it nothing, since its name has no cookie.
    if !peer.is_remote && !host.parse().is_ok_and(|authority: Authority| is_loopback(authority.host())) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "open this page as localhost, or run `clutch web open`"));
    }
    let own_origin = format!("{}://{host}", if peer.is_remote { "https" } else { "http" });
    let is_link =
        request.method() == Method::GET && request.uri().path() == "/" && header("sec-fetch-dest") == Some("document");
    let is_own = header(ORIGIN.as_str()).is_none_or(|origin| origin == own_origin)
        && header("sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"));
    if is_own || is_link {
        Ok(())
    } else {
        Err(ApiError::new(StatusCode::FORBIDDEN, "another site may not use this page"))
    }
}

fn token(request: &Request) -> Option<&str> {
    let cookies = request.headers().get_all(COOKIE).into_iter().filter_map(|value| value.to_str().ok());
    cookies
        .flat_map(|line| line.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='))
}
