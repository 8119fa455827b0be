//! Receipts and replies: commit the push to the inbox, answer the vendor, and then apply it.

mod apply;
mod webhook;

use hongyan_core::PhoneNumber;
use hongyan_runtime::Process;
use hongyan_store::Store;
use tokio::sync::mpsc;

/// Pushes beyond this many are left in the inbox for the sweep.
const FRESH_PUSHES: usize = 256;

/// Adds the webhooks to a process.
pub async fn start(process: &mut Process, store: Store) -> anyhow::Result<()> {
    PhoneNumber::load_numbering_plans();
    let (fresh, to_apply) = mpsc::channel(FRESH_PUSHES);
    process.spawn_support(apply::keep_applying(store.clone(), to_apply));
    webhook::start(process, store, fresh).await
}
