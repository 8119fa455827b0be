use std::ops::Range;

use hongyan_core::MessageId;
use hongyan_core::lifecycle::State;
use sqlx::QueryBuilder;

use crate::{Hash, Message, Result, Store};

pub struct MessageFilter<'a> {
    pub app: Option<&'a str>,
    pub number: Option<Hash>,
    pub state: Option<State>,
    pub ids: Range<MessageId>,
}

impl Store {
    /// Lists messages, newest first.
    pub async fn search(&self, filter: &MessageFilter<'_>, limit: usize) -> Result<Vec<Message>> {
        // The search walks whichever table has the narrowest index for it.
        let candidates = match (filter.number, filter.state) {
            (Some(_), _) | (None, None | Some(State::Delivered)) => "messages WHERE true",
            (None, Some(state)) if state.is_final() => "results WHERE state <> 'DELIVERED'",
            (None, Some(_)) => "pending WHERE true",
        };
        let in_messages = candidates.starts_with("messages");
        let mut sql = QueryBuilder::new("SELECT message.* FROM (SELECT id FROM ");
        sql.push(candidates);
        sql.push(" AND id >= ").push_bind(filter.ids.start.uuid());
        sql.push(" AND id < ").push_bind(filter.ids.end.uuid());
        match (filter.number, filter.app, filter.state) {
            (Some(number), ..) => sql.push(" AND phone_hash = ").push_bind(number),
            (None, Some(app), _) if in_messages => sql.push(" AND app = ").push_bind(app),
            (None, _, Some(state)) if !in_messages => {
                sql.push(" AND state = ").push_bind(state.as_str())
            }
            _ => &mut sql,
        };
        sql.push(
            ") candidate,
             LATERAL (SELECT * FROM message_details WHERE id = candidate.id LIMIT 1) message
             WHERE true",
        );
        if let Some(app) = filter.app {
            sql.push(" AND message.app = ").push_bind(app);
        }
        if let Some(state) = filter.state {
            sql.push(" AND message.state = ").push_bind(state.as_str());
        }
        sql.push(" ORDER BY candidate.id DESC LIMIT ").push_bind(limit as i64);
        let rows = self.fetch(sql.build()).await?;
        rows.iter().map(|row| Message::from_row(row, self.keyring())).collect()
    }
}
