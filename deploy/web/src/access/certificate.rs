//! The page's own certificate. No authority vouches for it, so a browser asks once whether to trust it.

use std::sync::Arc;

use anyhow::{Context, Result};
use clutch_platform::write_file;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use super::Access;
use super::invitation::{host_name, network_addresses};

/// The owner may put a chain and a key of their own into this file.
const FILE_NAME: &str = "certificate.pem";

pub(crate) struct Certificate {
    /// Never empty.
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl Access {
    /// Reads the certificate, which is made at the first call.
    pub(crate) fn certificate(&self) -> Result<Certificate> {
        let _lock = self.lock()?;
        let path = self.folder.join(FILE_NAME);
        if !path.exists() {
            write_file(&path, self_signed()?.as_bytes())?;
        }
        let read = || {
            let chain = CertificateDer::pem_file_iter(&path)?.collect::<Result<Vec<_>, _>>()?;
            anyhow::ensure!(!chain.is_empty(), "it has no certificate");
            Ok(Certificate { chain, key: PrivateKeyDer::from_pem_file(&path)? })
        };
        read().with_context(|| {
            format!("{} is no certificate with its key; delete it, and a new one is made", path.display())
        })
    }
}

/// The certificate and its key, in PEM.
fn self_signed() -> Result<String> {
    let mut names: Vec<String> = network_addresses().iter().map(ToString::to_string).collect();
    names.extend(["localhost".into(), "127.0.0.1".into()]);
    names.extend(host_name().map(|name| format!("{name}.local")));
    let mut parameters = rcgen::CertificateParams::new(names)?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Clutch");
    let key = rcgen::KeyPair::generate()?;
    Ok(parameters.self_signed(&key)?.pem() + &key.serialize_pem())
}

impl Certificate {
    /// Its SHA-256, as browsers show it.
    pub(crate) fn fingerprint(&self) -> String {
        Sha256::digest(&self.chain[0]).iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
    }

    pub(crate) fn into_server_config(self) -> Result<Arc<ServerConfig>> {
        let builder = ServerConfig::builder_with_provider(clutch_unattended::crypto_provider());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(builder
            .with_single_cert(self.chain, self.key)
            .with_context(|| format!("{FILE_NAME} has the wrong key"))?
            .into())
    }
}
