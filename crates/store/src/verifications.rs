//! The codes that Hongyan makes and checks.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use hongyan_core::cost::Day;
use hongyan_core::routing::Country;
use hongyan_core::verification::{self, GUESSES, Guess};
use hongyan_core::{MessageId, Moment, PhoneNumber};
use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::keyring::random;
use crate::time::Ts;
use crate::{Error, Hash, Result, Store, column};

const SETTLE_EVERY: Duration = Duration::from_secs(1);
const SETTLE_AT_ONCE: usize = 200;

/// What a code is bound to. Each has at most one that is live.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub app: &'a str,
    pub to: &'a PhoneNumber,
    pub purpose: &'a str,
}

/// It has no `Debug`, to keep it out of logs.
pub struct LiveCode {
    pub id: Uuid,
    pub code: String,
    pub guesses: i32,
    pub expires_at: Moment,
}

pub struct CodeUse {
    pub channel: String,
    pub country: String,
    pub codes: i64,
    pub used: i64,
}

impl Store {
    fn hashes(&self, slot: Slot<'_>, code: &str) -> (Hash, Hash) {
        let (keyring, Slot { app, to, purpose }) = (self.keyring(), slot);
        let slot = keyring.hash("slot", [app, to.e164(), purpose]);
        (slot, keyring.hash("code", [&slot.bytes(), code.as_bytes()]))
    }

    /// The slot's live code, or else a new one. The time of one that has not been sent starts anew.
    pub async fn live_code(&self, slot: Slot<'_>, digits: u32, ttl: Duration) -> Result<LiveCode> {
        let code = verification::code_from(u128::from_le_bytes(random()?), digits);
        let (id, (slot_hash, code_hash)) = (Uuid::now_v7(), self.hashes(slot, &code));
        let sealed = self.keyring().seal(id, code.as_bytes())?;
        for _ in 0..3 {
            let query = sqlx::query(
                "INSERT INTO verifications AS old
                     (id, slot_hash, code_hash, expires_at, day, app, country, code)
                 VALUES ($1, $2, $3, now() + $4, date '1970-01-01' + $5, $6, $7, $8)
                 ON CONFLICT (slot_hash) DO UPDATE SET
                     expires_at = CASE WHEN old.message_id IS NULL THEN excluded.expires_at
                                       ELSE old.expires_at END,
                     slot_hash = CASE WHEN old.message_id IS NULL AND length(old.code) = length($8)
                                        OR old.message_id IS NOT NULL AND old.expires_at > now()
                                      THEN old.slot_hash END
                 RETURNING *",
            )
            .bind(id)
            .bind(slot_hash)
            .bind(code_hash)
            .bind(ttl)
            .bind(self.snapshot().catalog.day_at(self.now()).0)
            .bind(slot.app)
            .bind(Country::of(slot.to).map(String::from).unwrap_or_default())
            .bind(&sealed);
            // One that had expired, or was unsent and of another length, has now left the slot.
            for row in self.fetch(query).await? {
                if row.try_get::<Option<Hash>, _>("slot_hash")?.is_some() {
                    return self.opened(&row);
                }
            }
        }
        Err(Error::Contended)
    }

    fn opened(&self, row: &PgRow) -> Result<LiveCode> {
        let id = row.try_get("id")?;
        let code = String::from_utf8(self.keyring().open(id, row.try_get("code")?)?);
        Ok(LiveCode {
            id,
            code: code.map_err(|_| Error::Unreadable("a code"))?,
            guesses: row.try_get("guesses")?,
            expires_at: row.try_get::<Ts, _>("expires_at")?.0,
        })
    }

    pub async fn note_code_sent(&self, id: Uuid, message: MessageId) -> Result<()> {
        let query = sqlx::query(
            "UPDATE verifications SET message_id = $2
             WHERE id = $1 AND (message_id IS NULL OR message_id < $2)",
        );
        self.fetch(query.bind(id).bind(message.uuid())).await.map(drop)
    }

    /// None if the slot has no live code.
    pub async fn guess_code(&self, slot: Slot<'_>, code: &str) -> Result<Option<Guess>> {
        let (slot_hash, code_hash) = self.hashes(slot, code);
        let query = sqlx::query(include_str!("../sql/guess_code.sql"));
        let rows = self.fetch(query.bind(slot_hash).bind(code_hash).bind(GUESSES)).await?;
        let guess = |row: &PgRow| {
            let Ts(expires_at) = row.try_get("expires_at")?;
            Ok(Guess { passed: row.try_get("used")?, nth: row.try_get("guesses")?, expires_at })
        };
        rows.first().map(guess).transpose()
    }

    /// Erases the codes that have ended, and counts them. Any number of processes may call it.
    pub async fn keep_settling_codes(self) {
        loop {
            let settled = self.settle_codes().await.inspect_err(|it| it.log("remove old codes"));
            if settled.unwrap_or_default() < SETTLE_AT_ONCE {
                tokio::time::sleep(SETTLE_EVERY).await;
            }
        }
    }

    async fn settle_codes(&self) -> Result<usize> {
        let query = sqlx::query(
            "SELECT id, message_id FROM verifications
             WHERE expires_at <= now() ORDER BY expires_at LIMIT $1",
        );
        let rows = self.fetch(query.bind(SETTLE_AT_ONCE as i64)).await?;
        let read = |row: &PgRow| Ok((row.try_get(0)?, row.try_get(1)?));
        let ended = rows.iter().map(read).collect::<Result<Vec<(Uuid, Option<Uuid>)>>>()?;
        if ended.is_empty() {
            return Ok(0);
        }
        let sent = ended.iter().filter_map(|(_, message)| message.map(MessageId::from_uuid));
        let messages = self.load(&Vec::from_iter(sent)).await?;
        let channels: HashMap<_, _> = (messages.iter())
            .filter_map(|it| {
                let taken = it.progress.attempts.iter().rfind(|it| it.vendor_may_have_it())?;
                Some((Some(it.id.uuid()), taken.channel.as_str()))
            })
            .collect();
        let query = sqlx::query(include_str!("../sql/settle_verifications.sql"))
            .bind(column(&ended, |(id, _)| *id))
            .bind(column(&ended, |(_, sent)| channels.get(sent).copied().unwrap_or_default()));
        self.fetch(query).await?;
        Ok(ended.len())
    }

    pub async fn code_use(
        &self,
        days: RangeInclusive<Day>,
        app: Option<&str>,
    ) -> Result<Vec<CodeUse>> {
        let query = sqlx::query(
            "SELECT channel, country, sum(codes)::bigint, sum(used)::bigint FROM verification_rollups
             WHERE day BETWEEN date '1970-01-01' + $1 AND date '1970-01-01' + $2
               AND ($3::text IS NULL OR app = $3)
             GROUP BY 1, 2 ORDER BY 1, 2",
        );
        let rows = self.fetch(query.bind(days.start().0).bind(days.end().0).bind(app)).await?;
        let read = |row: &PgRow| {
            let (channel, country) = (row.try_get(0)?, row.try_get(1)?);
            Ok(CodeUse { channel, country, codes: row.try_get(2)?, used: row.try_get(3)? })
        };
        rows.iter().map(read).collect()
    }
}
