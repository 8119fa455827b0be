//! The consent that promotions need.

use hongyan_proto::v1::consent_service_client::ConsentServiceClient;
use hongyan_proto::v1::{Consent, RecordConsentsRequest, SendMessageRequest};

use crate::Api;
use crate::api::Keyed;

/// A consent given now, to the app whose key records it.
pub fn consent(number: &str) -> Consent {
    Consent {
        number: number.into(),
        source: "signup_form".into(),
        evidence: "form 1".into(),
        ..Default::default()
    }
}

impl Api {
    /// The same, but it sends a promotion without first recording consent.
    pub fn without_auto_consent(&self) -> Self {
        Self { auto_consent: false, ..self.clone() }
    }

    pub fn consents(&self) -> ConsentServiceClient<Keyed> {
        ConsentServiceClient::with_interceptor(self.channel.clone(), self.key.clone())
    }

    pub async fn import_consents(&self, numbers: impl Iterator<Item = String>) {
        for numbers in Vec::from_iter(numbers).chunks(1000) {
            let consents = numbers.iter().map(|number| consent(number)).collect();
            let answer = self.consents().record_consents(RecordConsentsRequest { consents }).await;
            assert_eq!(answer.unwrap().into_inner().errors, [].into());
        }
    }

    pub(crate) async fn consent_to(&self, requests: &[SendMessageRequest]) {
        let promotions = requests.iter().filter(|it| self.auto_consent && it.template == "promo");
        let consents: Vec<_> = promotions.map(|it| consent(&it.to)).collect();
        if !consents.is_empty() {
            // Whatever is wrong with the key or a number, the send will say so too.
            let _ = self.consents().record_consents(RecordConsentsRequest { consents }).await;
        }
    }
}
