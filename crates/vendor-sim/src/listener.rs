//! An account's own port, so that refusing connections is real and spares the other accounts.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpSocket;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::faults::SubmitFault;
use crate::{Simulator, aliyun};

/// A connection cannot be refused one call at a time, so a `rate` closes the port for that share
/// of such slices.
const SLICE: Duration = Duration::from_millis(200);

pub(crate) async fn start(simulator: Simulator, endpoint: Url) -> io::Result<()> {
    let address = endpoint.socket_addrs(|| None)?.into_iter().min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or(io::ErrorKind::AddrNotAvailable)?;
    let mut open = Some(open_port(&simulator, address)?);
    let mut changes = simulator.0.faults.subscribe();
    tokio::spawn(async move {
        loop {
            let share = refused_share(&simulator, &endpoint);
            if fastrand::f64() < share {
                open.take().inspect(CancellationToken::cancel);
            } else if open.is_none() {
                open = open_port(&simulator, address).ok();
            }
            let steady = share == 0.0 && open.is_some();
            let _ = timeout(if steady { Duration::MAX } else { SLICE }, changes.changed()).await;
        }
    });
    Ok(())
}

fn open_port(simulator: &Simulator, address: SocketAddr) -> io::Result<CancellationToken> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(4096)?.tap_io(|stream| drop(stream.set_nodelay(true)));
    let closing = CancellationToken::new();
    let server = axum::serve(listener, aliyun::routes().with_state(simulator.clone()));
    tokio::spawn(server.with_graceful_shutdown(closing.clone().cancelled_owned()).into_future());
    Ok(closing)
}

fn refused_share(simulator: &Simulator, endpoint: &Url) -> f64 {
    let accounts = simulator.0.accounts.read();
    let here = accounts.iter().filter(|account| account.endpoint == *endpoint);
    let faults =
        here.flat_map(|account| &account.channels).map(|channel| simulator.faults(channel));
    let refusing = faults.filter(|faults| faults.submit == Some(SubmitFault::RefuseConnection));
    refusing.map(|faults| faults.rate()).fold(0.0, f64::max)
}
