//! How a worker hears of a new message. It is only ever a hint: the sweep finds what is not heard.

use hongyan_core::{Category, MessageId};
use tokio::sync::mpsc;

use crate::telemetry::Trace;

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub id: MessageId,
    pub category: Category,
    pub phone_hash: [u8; 16],
    pub trace: Option<Trace>,
}

/// The gateway's end.
pub trait Announcer: Send + Sync {
    /// Whether pointers are getting through. If not, new messages are left to the sweep at once.
    fn is_carrying(&self) -> bool;

    /// Never waits and never fails.
    fn announce(&self, pointers: &[Pointer]);

    /// Blocks briefly, before an exit, so that what was announced is not left to the sweep.
    fn flush(&self) {}
}

#[derive(Debug)]
pub enum Notice {
    Message(MessageId, Option<Trace>),
    /// Something has become due in the database.
    Sweep,
    Undecodable {
        source: String,
        payload: Vec<u8>,
    },
}

/// A worker's end, for one category.
pub type Feed = mpsc::Receiver<Notice>;

/// Within one process nothing is carried: the sweep is woken instead.
impl Announcer for [mpsc::Sender<Notice>; 3] {
    fn is_carrying(&self) -> bool {
        false
    }

    fn announce(&self, pointers: &[Pointer]) {
        for category in Category::ALL {
            if pointers.iter().any(|pointer| pointer.category == category) {
                let _ = self[category.index()].try_send(Notice::Sweep);
            }
        }
    }
}
