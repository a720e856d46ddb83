//! The page's files, which `./run page` builds from `page/src`. They are committed, so that `cargo install` needs no Node.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use axum::routing::get;

struct File {
    path: &'static str,
    content_type: &'static str,
    bytes: &'static [u8],
    /// Whether a device needs it to be paired.
    is_public: bool,
}

macro_rules! file {
    ($name:literal, $content_type:literal, $is_public:literal) => {
        File {
            path: concat!("/", $name),
            content_type: $content_type,
            bytes: include_bytes!(concat!("../page/dist/", $name)),
            is_public: $is_public,
        }
    };
}

static FILES: [File; 5] = [
    file!("app.js", "text/javascript; charset=utf-8", false),
    file!("manifest.json", "application/manifest+json", false),
    file!("pair.js", "text/javascript; charset=utf-8", true),
    file!("style.css", "text/css; charset=utf-8", true),
    file!("icon.svg", "image/svg+xml", true),
];

pub(crate) fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    let index = Router::new().route("/", get(Html(include_str!("../page/dist/index.html"))));
    FILES
        .iter()
        .fold(index, |router, file| router.route(file.path, get(([(CONTENT_TYPE, file.content_type)], file.bytes))))
}

/// What a device that is not paired gets in place of the page.
pub(crate) fn pairing_page() -> impl IntoResponse {
    Html(include_str!("../page/dist/pair.html"))
}

pub(crate) fn is_public(path: &str) -> bool {
    FILES.iter().any(|file| file.is_public && file.path == path)
}
