//! The cryptography of MQTT and of the page.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// zenoh brings *ring* already. rustls prefers AWS-LC for its post-quantum key exchange, but that takes minutes to build.
#[expect(deprecated)]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
