//! Where the broker is, and what it may do.

use std::sync::Arc;

use rumqttc::{TlsConfiguration, Transport};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;
use crate::settings::check_encryption;

const MAX_NAME_LENGTH: usize = 40;

/// An MQTT 5 broker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MqttSettings {
    /// Its name or address.
    pub host: String,
    /// Usually 8883 with TLS, and 1883 without.
    pub port: u16,
    /// Whether to use TLS.
    pub tls: bool,
    /// The certificate of the owner's own authority, in PEM. If it is empty, the machine's authorities count.
    pub authority: String,
    /// The owner's consent to a broker on another machine without TLS.
    pub allow_unencrypted: bool,
    /// Empty for a broker that needs none.
    pub username: String,
    /// The user's password.
    pub password: String,
    /// The robot's part of each topic.
    pub robot_name: String,
    /// Whether orders other than a stop are taken from the broker.
    pub accept_orders: bool,
}

impl Default for MqttSettings {
    fn default() -> Self {
        Self {
            host: String::new(),
            port: 8883,
            tls: true,
            authority: String::new(),
            allow_unencrypted: false,
            username: String::new(),
            password: String::new(),
            robot_name: "robot".into(),
            accept_orders: false,
        }
    }
}

impl MqttSettings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_made_of = |text: &str, others: &str| {
            !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || others.contains(letter))
        };
        require(is_made_of(&self.host, ".-_:[]") && self.port > 0, "give the broker's name or address, and its port")?;
        require(
            is_made_of(&self.robot_name, "-_") && self.robot_name.len() <= MAX_NAME_LENGTH,
            format!("the robot's name takes 1 to {MAX_NAME_LENGTH} plain letters, digits, - and _"),
        )?;
        require(
            self.authority.trim().is_empty() || !self.own_authorities().is_empty(),
            "the authority is no certificate in PEM; paste it with its BEGIN and END lines",
        )?;
        check_encryption(&self.host, self.tls, self.allow_unencrypted, "switch TLS on")
    }

    fn own_authorities(&self) -> Vec<CertificateDer<'static>> {
        CertificateDer::pem_slice_iter(self.authority.as_bytes()).flatten().collect()
    }

    pub(super) fn transport(&self) -> Result<Transport, rustls::Error> {
        if !self.tls {
            return Ok(Transport::Tcp);
        }
        let own = self.own_authorities();
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(if own.is_empty() {
            rustls_native_certs::load_native_certs().certs
        } else {
            own
        });
        let config = rustls::ClientConfig::builder_with_provider(crate::crypto_provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Transport::Tls(TlsConfiguration::Rustls(Arc::new(config))))
    }
}
