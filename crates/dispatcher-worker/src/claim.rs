//! Deciding what to do with a message that is due. Nothing counts until it has been saved.

use std::sync::Arc;
use std::time::Duration;

use hongyan_core::breaker::Availability;
use hongyan_core::lifecycle::{Attempt, Dispatch, Ending, Task};
use hongyan_core::template::Params;
use hongyan_core::{Moment, PhoneNumber};
use hongyan_store::{Message, Snapshot};
use hongyan_vendors::Adapter;

use crate::Worker;

/// Everything that the vendor call needs.
pub(crate) struct Claim {
    pub attempt: Attempt,
    pub adapter: Arc<dyn Adapter>,
    /// After this, the call could outlast the lease or begin after the message has expired.
    pub start_by: Moment,
    pub to: PhoneNumber,
    pub params: Params,
    pub signature: String,
    pub vendor_template: String,
}

impl Worker {
    /// Puts an attempt on the message, or else holds or ends it.
    pub(crate) fn draft_claim(
        &self,
        snapshot: &Snapshot,
        message: &mut Message,
        now: Moment,
    ) -> Option<Claim> {
        if message.task(snapshot, now) != Some(Task::Send) {
            return None;
        }
        let (checks, token) =
            (snapshot.rules.checks(message.subject()), message.request_hash.token());
        if let Some(blocked) = message.handset.blocked(&checks, token, now) {
            let exceeded = snapshot.rules.explain(message.subject(), blocked);
            message.progress.hold(exceeded.reason, now + exceeded.wait);
            return None;
        }
        // The number's last message is still on its way, so its gap may not even have begun.
        if message.handset_is_busy && message.handset.has_lapsed_in(&checks, now) {
            message.progress.hold("PHONE_COOLDOWN", now + Duration::from_secs(1));
            return None;
        }

        let catalog = &snapshot.catalog;
        let account_of =
            |channel: &str| catalog.channels.get(channel).map(|it| it.account.as_str());
        let availability = |channel: &str| match account_of(channel)
            .and_then(|account| self.accounts.adapter(catalog, account))
        {
            Some(_) => self.breakers.availability(channel, &message.template, now),
            None => Availability::Unavailable,
        };
        let (channel, probe) =
            match message.progress.dispatch(&snapshot.terms_of(message), availability, now) {
                Dispatch::Attempt { channel, probe } => (channel, probe),
                Dispatch::Hold { reason, until } => {
                    message.progress.hold(reason, until);
                    return None;
                }
            };

        let keyring = self.store.keyring();
        let (Ok(envelope), Ok(Some(params))) = (message.envelope(keyring), message.params(keyring))
        else {
            message.progress.end(Ending::Blocked("UNREADABLE".into()));
            return None;
        };
        let (template, account) = (snapshot.template_of(message)?, account_of(channel)?);
        let lease_until = now + catalog.policy.lease.0;
        let claim = Claim {
            attempt: Attempt {
                claim: fastrand::u32(..),
                channel: channel.to_owned(),
                account: account.to_owned(),
                started_at: now,
                lease_until,
                probe,
                ..Attempt::default()
            },
            adapter: self.accounts.adapter(catalog, account)?,
            start_by: message
                .expires_at
                .min(lease_until - catalog.accounts.get(account)?.timeout.0),
            to: envelope.to,
            params,
            signature: template.signature.clone(),
            vendor_template: template.channels.get(channel)?.id.clone(),
        };
        if probe {
            self.breakers.start_probe(channel, &message.template, now);
        }
        message.handset.record(&checks, token, now);
        message.progress.begin(claim.attempt.clone());
        Some(claim)
    }
}
