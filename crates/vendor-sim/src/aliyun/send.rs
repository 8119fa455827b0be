use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use hongyan_core::template::Params;
use hongyan_core::{PhoneNumber, segments};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Fields, Refusal, beijing_time, dialled, required};
use crate::Simulator;
use crate::accounts::{Account, Approved};
use crate::faults::{Faults, ReceiptFault, SubmitFault};
use crate::ledger::{Entry, Fate};

/// Longer than any client waits.
const HANG: Duration = Duration::from_secs(120);
/// A link inside the carrier is down, which is no fault of the number.
const USUAL_FAILURE: &str = "MA:0051";

/// A number, a signature and parameters.
type Recipient = (String, String, Params);

pub(super) async fn one(
    simulator: &Simulator,
    account: &Account,
    fields: &Fields,
) -> Result<Value, Refusal> {
    let params: Params = json_field(fields.get("TemplateParam").map_or("{}", String::as_str))?;
    let signature = required(fields, "SignName")?;
    let numbers = required(fields, "PhoneNumbers")?.split(',');
    let recipients = numbers.map(|number| (number.into(), signature.into(), params.clone()));
    send(simulator, account, fields, recipients.collect()).await
}

pub(super) async fn batch(
    simulator: &Simulator,
    account: &Account,
    fields: &Fields,
) -> Result<Value, Refusal> {
    let numbers: Vec<String> = json_field(required(fields, "PhoneNumberJson")?)?;
    let signatures: Vec<String> = json_field(required(fields, "SignNameJson")?)?;
    let params: Vec<Params> = match fields.get("TemplateParamJson") {
        Some(text) => json_field(text)?,
        None => vec![Params::new(); numbers.len()],
    };
    if signatures.len() != numbers.len() || params.len() != numbers.len() {
        return Err(Refusal::business("isv.INVALID_PARAMETERS", "The arrays differ in length"));
    }
    let recipients = numbers.into_iter().zip(signatures).zip(params).map(|((a, b), c)| (a, b, c));
    send(simulator, account, fields, recipients.collect()).await
}

fn json_field<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    serde_json::from_str(text)
        .map_err(|_| Refusal::business("isv.INVALID_JSON_PARAM", "Values must be JSON strings"))
}

async fn send(
    simulator: &Simulator,
    account: &Account,
    fields: &Fields,
    recipients: Vec<Recipient>,
) -> Result<Value, Refusal> {
    let code = required(fields, "TemplateCode")?;
    let template = account.templates.iter().find(|template| template.id == code);
    let template = template.ok_or(unknown_template())?;
    let texts = recipients.iter().map(|recipient| render(template, recipient));
    let texts = texts.collect::<Result<Vec<_>, _>>()?;

    let faults = simulator.faults(&template.channel).draw();
    if faults.latency_ms > 0 {
        sleep(Duration::from_millis(faults.latency_ms.into())).await;
    }
    fail_before_accepting(&faults).await?;

    let vendor_id = format!("{}^0", fastrand::u64(10u64.pow(17)..10u64.pow(18)));
    for (to, text) in texts {
        let entry = Arc::new(Entry {
            channel: template.channel.clone(),
            segments: segments::count(&text, &to),
            to: to.e164().to_owned(),
            text,
            at: Timestamp::now(),
            vendor_id: vendor_id.clone(),
            reference: fields.get("OutId").cloned().unwrap_or_default(),
            template: template.id.clone(),
            fate: match faults.receipts {
                Some(ReceiptFault::Never) => Fate::Waiting,
                Some(ReceiptFault::Failed) => {
                    Fate::Failed(faults.receipt_code.as_deref().unwrap_or(USUAL_FAILURE).into())
                }
                _ => Fate::Delivered,
            },
        });
        simulator.0.ledger.lock().add(entry.clone());
        report(simulator, account, &entry, faults.receipts).await;
    }
    if faults.submit == Some(SubmitFault::HangAfterAccept) {
        sleep(HANG).await;
    }
    Ok(json!({ "BizId": vendor_id }))
}

fn render(
    template: &Approved,
    (number, signature, params): &Recipient,
) -> Result<(PhoneNumber, String), Refusal> {
    let to = hongyan_vendors::aliyun::number(number).ok_or(bad_number())?;
    if *signature != template.signature {
        return Err(Refusal::business("isv.SMS_SIGNATURE_ILLEGAL", "No such signature"));
    }
    if !template.body.param_names().iter().all(|name| params.contains_key(*name)) {
        return Err(Refusal::business("isv.TEMPLATE_MISSING_PARAMETERS", "A variable is absent"));
    }
    let signed = to.mainland_digits().map(|_| format!("【{signature}】")).unwrap_or_default();
    Ok((to, signed + &template.body.fill(params)))
}

fn unknown_template() -> Refusal {
    Refusal::business("isv.SMS_TEMPLATE_ILLEGAL", "No such template")
}

fn bad_number() -> Refusal {
    Refusal::business("isv.MOBILE_NUMBER_ILLEGAL", "The number is malformed")
}

async fn fail_before_accepting(faults: &Faults) -> Result<(), Refusal> {
    let broken =
        Refusal(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable", "The service failed");
    Err(match faults.submit {
        None | Some(SubmitFault::HangAfterAccept | SubmitFault::RefuseConnection) => return Ok(()),
        Some(SubmitFault::Error5xx) => broken,
        Some(SubmitFault::Throttle) => {
            Refusal(StatusCode::BAD_REQUEST, "Throttling.User", "Too fast")
        }
        Some(SubmitFault::NoBalance) => Refusal::business("isv.AMOUNT_NOT_ENOUGH", "No balance"),
        Some(SubmitFault::BadTemplate) => unknown_template(),
        Some(SubmitFault::BadNumber) => bad_number(),
        Some(SubmitFault::NumberCap) => Refusal::business("isv.BUSINESS_LIMIT_CONTROL", "Capped"),
        Some(SubmitFault::HangBeforeAccept) => {
            sleep(HANG).await;
            broken
        }
    })
}

async fn report(
    simulator: &Simulator,
    account: &Account,
    entry: &Entry,
    fault: Option<ReceiptFault>,
) {
    let Some(url) = &account.receipts_url else { return };
    let time = beijing_time(entry.at, "%Y-%m-%d %H:%M:%S");
    let mut receipt = json!({
        "phone_number": dialled(&entry.to),
        "send_time": time,
        "report_time": time,
        "success": matches!(entry.fate, Fate::Delivered),
        "err_code": if let Fate::Failed(code) = &entry.fate { code } else { "DELIVERED" },
        "err_msg": "",
        "sms_size": entry.segments.to_string(),
        "biz_id": entry.vendor_id,
    });
    if !entry.reference.is_empty() && fault != Some(ReceiptFault::Anonymous) {
        receipt["out_id"] = entry.reference.clone().into();
    }
    let pusher = &simulator.0.pusher;
    match fault {
        Some(ReceiptFault::None | ReceiptFault::Never) => {}
        Some(ReceiptFault::Early | ReceiptFault::Anonymous) => {
            pusher.push_now(url, receipt).await;
            // Gives the receipt time to be applied, and not merely received, before the answer.
            sleep(Duration::from_millis(100)).await;
        }
        Some(ReceiptFault::Twice) => {
            pusher.push_soon(url, receipt.clone());
            pusher.push_now(url, receipt).await;
        }
        Some(ReceiptFault::Failed) | None => pusher.push_soon(url, receipt),
    }
}
