//! Listening, with TLS where the settings ask for it.

use std::io::{self, IoSlice};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::serve::IncomingStream;
use futures::Stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::tls::{Callers, Tls};
use crate::{Settings, SettingsError};

const MOST_HANDSHAKES: usize = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// Binds the address in the setting of this `name`.
pub async fn listen(name: &str, address: SocketAddr) -> Result<TcpListener, SettingsError> {
    let unusable = |error| SettingsError::new(name, format!("cannot use {address}: {error}"));
    TcpListener::bind(address).await.map_err(unusable)
}

pub struct Listener {
    socket: TcpListener,
    tls: Option<Tls>,
    /// They run apart, so that a silent caller holds up no other.
    handshakes: JoinSet<Option<Connection>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub address: IpAddr,
    /// `tls_client_ca` is set, and it showed no certificate.
    pub lacks_certificate: bool,
}

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub struct Connection {
    io: Box<dyn Io>,
    peer: Peer,
}

impl Listener {
    pub async fn bind(settings: &Settings, callers: Callers) -> Result<Self, SettingsError> {
        let (name, address) = match callers {
            Callers::Grpc => ("grpc_listen", settings.grpc_listen),
            Callers::Http => ("http_listen", settings.http_listen),
            Callers::Vendors => ("webhook_listen", settings.webhook_listen),
        };
        let tls = Tls::from_settings(settings, callers)?;
        Ok(Self { socket: listen(name, address).await?, tls, handshakes: JoinSet::new() })
    }

    pub fn incoming(self) -> impl Stream<Item = io::Result<Connection>> {
        futures::stream::unfold(self, |mut it| async { Some((Ok(it.next().await), it)) })
    }

    async fn next(&mut self) -> Connection {
        loop {
            let has_room = self.handshakes.len() < MOST_HANDSHAKES;
            let ready = tokio::select! {
                Some(done) = self.handshakes.join_next() => done.ok().flatten(),
                accepted = self.socket.accept(), if has_room => match accepted {
                    Ok((stream, from)) => self.greet(stream, from.ip().to_canonical()),
                    // Most likely the process is out of files, and trying at once would spin.
                    Err(_) => {
                        sleep(Duration::from_millis(50)).await;
                        None
                    }
                },
            };
            if let Some(connection) = ready {
                return connection;
            }
        }
    }

    fn greet(&mut self, stream: TcpStream, address: IpAddr) -> Option<Connection> {
        let _ = stream.set_nodelay(true);
        let Some(tls) = &mut self.tls else {
            let peer = Peer { address, lacks_certificate: false };
            return Some(Connection { io: Box::new(stream), peer });
        };
        let (handshake, asks) = (tls.acceptor().accept(stream), tls.asks_for_certificates());
        self.handshakes.spawn(async move {
            let stream = timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()?;
            let stream = stream.inspect_err(|error| tracing::debug!(%error, "TLS failed")).ok()?;
            let lacks_certificate = asks && stream.get_ref().1.peer_certificates().is_none();
            Some(Connection { io: Box::new(stream), peer: Peer { address, lacks_certificate } })
        });
        None
    }
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = ();

    async fn accept(&mut self) -> (Connection, ()) {
        (self.next().await, ())
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

impl axum::extract::connect_info::Connected<IncomingStream<'_, Listener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        stream.io().peer
    }
}

impl tonic::transport::server::Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
