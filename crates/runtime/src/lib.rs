//! What every Hongyan process needs, whatever its job.

mod batcher;
mod handoff;
mod health;
mod listener;
mod process;
mod secrets;
mod settings;
pub mod telemetry;
mod tls;

pub use batcher::{Batcher, Rejected};
pub use handoff::{Announcer, Feed, Notice, Pointer};
pub use health::{Dependency, Health};
pub use listener::{Listener, Peer, listen};
pub use process::{Process, service_main};
pub use secrets::{SecretError, Secrets};
pub use settings::{LogFormat, LogLevel, Settings, SettingsError};
pub use tls::Callers;

/// The machine's clock. Whatever several processes must agree on uses the database's instead.
pub fn wall_clock() -> hongyan_core::Moment {
    jiff::Timestamp::now().into()
}
