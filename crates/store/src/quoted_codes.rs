//! Keeping login codes out of the replies that quote them.

use std::collections::HashMap;

use hongyan_core::redact::hide_codes;
use sqlx::Row;
use uuid::Uuid;

use crate::{Hash, Reply, Result, Store, column};

impl Store {
    /// The text to keep instead, by id, for each reply that may quote a code sent to its number.
    pub(crate) async fn texts_without_codes(
        &self,
        replies: &[&Reply],
    ) -> Result<HashMap<Uuid, String>> {
        let suspect = |reply: &&Reply| {
            let hidden = Some(hide_codes(&reply.text)).filter(|hidden| *hidden != reply.text)?;
            Some((self.keyring().hash_number(&reply.from), reply.id, hidden))
        };
        let mut suspects: Vec<_> = replies.iter().filter_map(suspect).collect();
        if !suspects.is_empty() {
            let query = sqlx::query(
                "SELECT wanted FROM unnest($1::uuid[]) AS wanted, LATERAL (
                     SELECT FROM messages WHERE phone_hash = wanted AND category = 'verification'
                     AND expires_at > now() - interval '1 day' LIMIT 1) sent",
            );
            let rows = self.fetch(query.bind(column(&suspects, |it| it.0))).await?;
            let sent =
                rows.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<Vec<Hash>>>()?;
            suspects.retain(|(number, ..)| sent.contains(number));
        }
        Ok(suspects.into_iter().map(|(_, id, hidden)| (id, hidden)).collect())
    }
}
