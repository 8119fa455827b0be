use hongyan_proto::v1::history_service_client::HistoryServiceClient;
use hongyan_proto::v1::{ExplainNumberRequest, HistoryEntry, HistoryKind};

use super::output::{self, Paging, last_word, time};
use super::{Api, LARGEST_ANSWER, say};

#[derive(clap::Args)]
pub struct Why {
    /// A mobile number, in any usual spelling
    number: String,
    #[command(flatten)]
    paging: Paging,
}

impl Why {
    pub async fn run(self, api: &Api) -> anyhow::Result<()> {
        let request = ExplainNumberRequest {
            number: self.number,
            page_size: self.paging.limit,
            page_token: self.paging.page_token.unwrap_or_default(),
        };
        let mut client = HistoryServiceClient::new(api.channel.clone())
            .max_decoding_message_size(LARGEST_ANSWER);
        let page = client.explain_number(api.as_admin(request)?).await?.into_inner();
        if api.json() {
            return output::json(&page);
        }
        if page.entries.is_empty() {
            say(format!(
                "Nothing is recorded for {}. Check the number with the customer, then look in the \
                 app's log for a call that failed or was never made.",
                page.number
            ));
            return Ok(());
        }
        say(format!("History of {}, oldest first\n", page.number));
        output::table(page.entries.iter().flat_map(rows), Some(["TIME", "WHAT", "WHY"]));
        output::more(&page.next_page_token);
        Ok(())
    }
}

/// A line for the facts, then one for the explanation and one for the next step.
fn rows(entry: &HistoryEntry) -> Vec<[String; 3]> {
    let when = time(entry.time);
    let what = match entry.kind() {
        HistoryKind::State => last_word(entry.state().as_str_name()),
        kind @ (HistoryKind::Refusal | HistoryKind::Flag) => {
            format!("{} x{}", last_word(kind.as_str_name()), entry.count)
        }
        kind => last_word(kind.as_str_name()),
    };
    let facts = [&entry.reason, &entry.app, &entry.template, &entry.message_id, &entry.detail];
    let facts: Vec<_> = facts.into_iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    let below = |text| [String::new(), String::new(), text];
    let mut rows = vec![[when, what, facts.join("  ")], below(entry.explanation.clone())];
    if !entry.next_step.is_empty() {
        rows.push(below(format!("Next: {}", entry.next_step)));
    }
    rows
}
