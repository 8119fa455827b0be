use hongyan_tests::laid_over;

use super::Vendor;

/// The simulator's made-up vendor, but for what it is told to say.
const PIGEON: &str = r#"
    [accounts.tested]
    vendor = "http"
    credentials.key = "env:TESTED_SECRET"

    [accounts.tested.options.request]
    path = "/pigeon/messages"
    headers.authorization = "Bearer ${credentials.key}"
    json = { to = "${number}", reference = "${id}" }

    [accounts.tested.options.answer]
    code = "/code"
    vendor_id = "/message/id"
    outcomes.accepted = ["ok"]
    outcomes.number_rejected = ["bad_number"]
    outcomes.number_not_served = ["not_served"]
    outcomes.content_rejected = ["bad_content"]
    outcomes.vendor_phone_limit = ["number_cap"]
    outcomes.channel_fault = ["no_balance"]
    outcomes.template_fault = ["not_approved"]

    [accounts.tested.options.receipts]
    list = "/events"
    id = "/reference"
    vendor_id = "/id"
    number = "/to"
    status = "/state"
    delivered = ["landed"]
    pending = ["flying"]
    code = "/error"
    acknowledgement = "OK"

    [accounts.tested.options.replies]
    list = "/events"
    vendor_id = "/id"
    number = "/from"
    text = "/text"
    acknowledgement = "OK"
"#;

fn pigeon(changes: &str) -> Vendor {
    Vendor::new(laid_over(PIGEON, changes).leak())
}

#[tokio::test]
async fn conforms() {
    let with_text = r#"
        accounts.tested.options.request.json = { from = "${sender}", text = "${text}" }
        channels.tested.sender = "Hongyan"

        [templates]
        login_code.channels.tested = {}
        order_shipped.channels.tested = {}
        wide.channels.tested = {}"#;
    pigeon(with_text).conforms().await;
}

#[tokio::test]
async fn a_description_can_send_templates_instead_of_text() {
    let vendor = pigeon(
        r#"
        accounts.tested.options.request.json = { template = "${template}", params = "${params}" }

        [templates]
        login_code.channels.tested.id = "1"
        wide.channels.tested = { id = "3", rename.a = "first" }"#,
    );
    vendor.accepts(&vendor.start().await).await;
}
