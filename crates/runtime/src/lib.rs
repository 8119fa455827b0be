//! What every Hongyan process needs, whatever its job.

mod batcher;
mod handoff;
mod health;
mod process;
mod secrets;
mod settings;
pub mod telemetry;

pub use batcher::{Batcher, Rejected};
pub use handoff::{Announcer, Feed, Notice, Pointer};
pub use health::{Dependency, Health};
pub use process::{Process, listen, service_main};
pub use secrets::{SecretError, Secrets};
pub use settings::{LogFormat, LogLevel, Settings, SettingsError};

/// The machine's clock. Whatever several processes must agree on uses the database's instead.
pub fn wall_clock() -> hongyan_core::Moment {
    jiff::Timestamp::now().into()
}
