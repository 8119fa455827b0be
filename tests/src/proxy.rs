use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::free_ports;

/// Stands before a shared server, so that one test can lose it while the others keep it.
pub struct Proxy {
    /// The server's URL, through the proxy.
    pub url: String,
    ports: (u16, u16),
    accepted: Arc<Mutex<usize>>,
    task: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Proxy {
    pub async fn before(url: &str) -> Self {
        let mut url: Url = url.parse().unwrap();
        let ports = (free_ports(1), url.port().unwrap());
        url.set_port(Some(ports.0)).unwrap();
        let proxy =
            Self { url: url.into(), ports, accepted: Arc::default(), task: Mutex::default() };
        proxy.restore().await;
        proxy
    }

    pub fn connections_so_far(&self) -> usize {
        *self.accepted.lock()
    }

    /// Drops every connection, and refuses new ones.
    pub fn cut(&self) {
        self.task.lock().take();
    }

    pub async fn restore(&self) {
        let (own, target) = self.ports;
        let listener = TcpListener::bind(("127.0.0.1", own)).await.unwrap();
        let accepted = self.accepted.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                *accepted.lock() += 1;
                connections.spawn(async move {
                    let mut server = TcpStream::connect(("127.0.0.1", target)).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        *self.task.lock() = Some(AbortOnDropHandle::new(task));
    }
}
