//! The middleware that follows each call for the audit log.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::{BoxFuture, Either};
use hongyan_proto::{error_of, status};
use hongyan_runtime::Peer;
use tonic::codegen::http::{Request, Response};
use tonic::{Code, Status};
use tower::{BoxError, Service};
use uuid::Uuid;

use super::{CALL, Call, Log};

/// Sends are recorded as messages. They and the checks of their codes pay nothing here.
const SENDS: [&str; 4] = [
    "MessageService/SendMessage",
    "MessageService/BatchSendMessages",
    "VerificationService/StartVerification",
    "VerificationService/CheckVerification",
];

#[derive(Clone)]
pub(crate) struct Audited<S> {
    pub log: Arc<Log>,
    pub inner: S,
}

impl<S, In, Out> Service<Request<In>> for Audited<S>
where
    S: Service<Request<In>, Response = Response<Out>, Error = BoxError>,
    S::Future: Send + 'static,
    Out: Send + 'static,
{
    type Response = Response<Out>;
    type Error = BoxError;
    type Future = Either<S::Future, BoxFuture<'static, Result<Response<Out>, BoxError>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let method = request.uri().path().strip_prefix("/hongyan.v1.");
        let Some(method) = method.filter(|method| !SENDS.contains(method)) else {
            return Either::Left(self.inner.call(request));
        };
        let peer = request.extensions().get::<Peer>();
        let call = Arc::new(Call {
            log: self.log.clone(),
            id: Uuid::now_v7(),
            method: method.to_owned(),
            address: peer.map(|peer| peer.address.to_string()).unwrap_or_default(),
            notes: Default::default(),
        });
        let handling = CALL.scope(call.clone(), self.inner.call(request));
        Either::Right(Box::pin(async move {
            let answer = handling.await;
            let outcome = match &answer {
                // Only a failure has its status in the headers.
                Ok(response) => Status::from_header_map(response.headers())
                    .map_or_else(|| "OK".into(), |status| outcome_of(&status)),
                Err(error) => error.downcast_ref().map_or_else(|| "ERROR".into(), outcome_of),
            };
            call.end(&outcome).await.map_err(status)?;
            answer
        }))
    }
}

fn outcome_of(status: &Status) -> String {
    match error_of(status).reason {
        _ if status.code() == Code::Ok => "OK".into(),
        reason if reason.is_empty() => "ERROR".into(),
        reason => reason,
    }
}
