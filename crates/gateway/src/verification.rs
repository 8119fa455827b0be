use std::time::Duration;

use hongyan_core::verification::{self, DIGITS, GUESSES, LONGEST_LIFE, PARAMETER, USUAL_DIGITS};
use hongyan_core::{Category, Refusal};
use hongyan_proto::v1::verification_service_server::VerificationService;
use hongyan_proto::{timestamp, v1};
use hongyan_store::Slot;
use tonic::Request;

use crate::accept::{parse_number, unknown_template};
use crate::server::overloaded;
use crate::{Gateway, Reply, answer, given};

const LONGEST_FIELD: usize = 128;
const SECOND: Duration = Duration::from_secs(1);

#[tonic::async_trait]
impl VerificationService for Gateway {
    async fn start_verification(
        &self,
        request: Request<v1::StartVerificationRequest>,
    ) -> Reply<v1::StartVerificationResponse> {
        answer(async {
            let (app, request) = (self.sender(&request).await?, request.into_inner());
            let to = parse_number("to", &request.to)?;
            let slot = Slot { app: &app, to: &to, purpose: short("purpose", &request.purpose)? };
            let (digits, life) = self.terms_of_code(&app, &request).await?;
            let store = self.store.for_category(Category::Verification);
            let live = store.live_code(slot, digits, life).await?;
            if live.guesses >= GUESSES {
                let refusal = verification::out_of_guesses(live.expires_at, store.now());
                self.intake.note_refusal(&to, &app, &request.template, &refusal);
                return Err(refusal);
            }

            let mut params = request.params;
            params.insert(PARAMETER.into(), live.code);
            let send = v1::SendMessageRequest {
                request_id: request.request_id,
                to: request.to,
                template: request.template,
                params,
                client_ip: request.client_ip,
                device_id: request.device_id,
                challenge_passed: request.challenge_passed,
                ..Default::default()
            };
            let mut order = self.intake.order(&app, send)?;
            // Set only now, since a retry has less time left and must still be the same request.
            order.ttl = Some(live.expires_at.since(store.now()).max(SECOND));
            let intake = self.intake.clone();
            // In a task, so that a caller who hangs up cannot leave a sent code that does not pass.
            let sending = tokio::spawn(async move {
                let message =
                    intake.accept(vec![Ok(order)]).await.pop().ok_or_else(overloaded)??;
                store
                    .note_code_sent(live.id, message.id.parse().map_err(|_| overloaded())?)
                    .await?;
                Ok::<_, Refusal>(message)
            });
            let message = sending.await.map_err(|_| overloaded())??;
            Ok(v1::StartVerificationResponse {
                message: Some(message),
                expire_time: Some(timestamp(live.expires_at)),
                guesses_left: GUESSES - live.guesses,
            })
        })
        .await
    }

    async fn check_verification(
        &self,
        request: Request<v1::CheckVerificationRequest>,
    ) -> Reply<v1::CheckVerificationResponse> {
        answer(async {
            let (app, request) = (self.sender(&request).await?, request.into_inner());
            let to = parse_number("to", &request.to)?;
            let slot = Slot { app: &app, to: &to, purpose: short("purpose", &request.purpose)? };
            let code = verification::as_typed(short("code", &request.code)?);
            if code.is_empty() {
                return Err(Refusal::invalid_field("code", "is required"));
            }
            let store = self.store.for_category(Category::Verification);
            verification::verdict(store.guess_code(slot, &code).await?, store.now())?;
            Ok(v1::CheckVerificationResponse { to: to.e164().to_owned() })
        })
        .await
    }

    async fn get_verification_report(
        &self,
        request: Request<v1::GetVerificationReportRequest>,
    ) -> Reply<v1::GetVerificationReportResponse> {
        answer(async {
            let request = self.for_admin(request).await?;
            let days = self.days(&request.first_day, &request.last_day)?;
            let found = self.store.code_use(days, given("app", &request.app)?).await?;
            let rows = found.into_iter().map(|it| v1::VerificationReportRow {
                channel: it.channel,
                country: it.country,
                codes: it.codes,
                used: it.used,
            });
            Ok(v1::GetVerificationReportResponse { rows: rows.collect() })
        })
        .await
    }
}

impl Gateway {
    /// The length and the life that a new code would have.
    async fn terms_of_code(
        &self,
        app: &str,
        request: &v1::StartVerificationRequest,
    ) -> Result<(u32, Duration), Refusal> {
        let mut snapshot = self.store.snapshot();
        if snapshot.template_for(app, &request.template).is_none() {
            snapshot = self.store.refresh().await?;
        }
        let (_, template) = snapshot
            .template_for(app, &request.template)
            .ok_or_else(|| unknown_template(app, &request.template))?;
        if template.category != Category::Verification
            || !template.body.param_names().contains(PARAMETER)
        {
            let cause = "must be a verification template with the parameter ${code}";
            return Err(Refusal::invalid_field("template", cause));
        }
        if request.params.contains_key(PARAMETER) {
            return Err(Refusal::invalid_field(
                "params",
                "leave out the code, which Hongyan makes",
            ));
        }
        let digits = match request.code_length {
            0 => Some(USUAL_DIGITS),
            length => u32::try_from(length).ok().filter(|it| DIGITS.contains(it)),
        };
        let life = match request.ttl {
            None => Some(template.ttl().min(LONGEST_LIFE)),
            Some(ttl) => ttl.try_into().ok().filter(|it| (SECOND..=LONGEST_LIFE).contains(it)),
        };
        Ok((
            digits.ok_or_else(|| Refusal::invalid_field("code_length", "must be from 4 to 10"))?,
            life.ok_or_else(|| Refusal::invalid_field("ttl", "must be from 1 second to 1 hour"))?,
        ))
    }
}

fn short<'a>(field: &'static str, text: &'a str) -> Result<&'a str, Refusal> {
    let too_long = || Refusal::invalid_field(field, format!("is over {LONGEST_FIELD} bytes"));
    Some(text).filter(|it| it.len() <= LONGEST_FIELD).ok_or_else(too_long)
}
