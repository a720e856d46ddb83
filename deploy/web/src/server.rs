//! The sockets: plain HTTP on loopback, and TLS wherever the owner has opened the page.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::Access;
use crate::guard::Peer;

/// For each listener, so that a crowd on the network leaves loopback its own. A browser opens up to six.
const MAX_CONNECTIONS: usize = 256;
const MAX_REMOTE_CONNECTIONS_PER_ADDRESS: usize = 32;
/// For the TLS handshake, for a request's headers, and between two requests.
const READ_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HEADER_BYTES: usize = 16 << 10;
/// After a failure to accept, as when the process has no descriptor left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves on one address. Dropping it closes its connections too.
pub(crate) struct Listener {
    pub(crate) address: SocketAddr,
    task: JoinHandle<()>,
}

impl Listener {
    /// With `access` it speaks TLS, and takes only paired devices. It must be called within the runtime.
    pub(crate) fn bind(address: SocketAddr, access: Option<&Access>, router: Router) -> Result<Self> {
        let tls = access.map(|access| access.certificate()?.into_server_config()).transpose()?.map(TlsAcceptor::from);
        let socket = std::net::TcpListener::bind(address).with_context(|| {
            format!("cannot listen on {address}; end the program that has that port, or give another")
        })?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            address: socket.local_addr()?,
            task: tokio::spawn(accept(TcpListener::from_std(socket)?, tls, router)),
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(socket: TcpListener, tls: Option<TlsAcceptor>, router: Router) {
    let mut connections = JoinSet::new();
    // Each connection holds a reference to its address's entry, which so counts them.
    let mut addresses = HashMap::<IpAddr, Weak<()>>::new();
    loop {
        let Ok((stream, address)) = socket.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        addresses.retain(|_, count| count.strong_count() > 0);
        let peer = Peer { ip: address.ip(), is_remote: tls.is_some() };
        let counted = addresses.get(&peer.ip).and_then(Weak::upgrade).unwrap_or_default();
        let is_crowding = peer.is_remote && Arc::strong_count(&counted) > MAX_REMOTE_CONNECTIONS_PER_ADDRESS;
        if connections.len() >= MAX_CONNECTIONS || is_crowding {
            continue;
        }
        addresses.insert(peer.ip, Arc::downgrade(&counted));
        // A small answer must not wait for the next.
        stream.set_nodelay(true).ok();
        let (tls, router) = (tls.clone(), router.clone().layer(Extension(peer)));
        connections.spawn(async move {
            let _counted = counted;
            let Some(tls) = tls else { return serve(stream, router).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(READ_TIMEOUT, tls.accept(stream)).await {
                serve(stream, router).await;
            }
        });
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    // A phone that walks out of range is no fault.
    builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await.ok();
}
