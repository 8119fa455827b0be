use std::process::ExitCode;

use hongyan_runtime::service_main;
use hongyan_store::Store;

fn main() -> ExitCode {
    service_main("hongyan-receipt-callback", "Takes vendors' receipts", async |process| {
        let store = Store::start(process).await?;
        hongyan_receipt_callback::start(process, store).await
    })
}
