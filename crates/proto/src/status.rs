//! The one place where a refusal becomes a gRPC error.

use std::collections::HashMap;

use hongyan_core::{Refusal, RefusalKind};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1;

const DOMAIN: &str = "hongyan";

fn code(kind: RefusalKind) -> Code {
    match kind {
        RefusalKind::Invalid => Code::InvalidArgument,
        RefusalKind::Unauthenticated => Code::Unauthenticated,
        RefusalKind::Forbidden => Code::PermissionDenied,
        RefusalKind::NotFound => Code::NotFound,
        RefusalKind::Conflict => Code::AlreadyExists,
        RefusalKind::Limited => Code::ResourceExhausted,
        RefusalKind::Precondition => Code::FailedPrecondition,
        RefusalKind::Unavailable => Code::Unavailable,
    }
}

pub fn status(refusal: impl Into<Refusal>) -> Status {
    let refusal = refusal.into();
    let metadata: HashMap<_, _> =
        refusal.metadata.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let mut details = ErrorDetails::with_error_info(refusal.reason, DOMAIN, metadata);
    if refusal.retry_after.is_some() {
        details.set_retry_info(refusal.retry_after);
    }
    Status::with_error_details(code(refusal.kind), refusal.message, details)
}

/// A refusal as the result of one item in a batch.
pub fn item_error(refusal: Refusal) -> v1::Error {
    v1::Error {
        code: code(refusal.kind).into(),
        reason: refusal.reason.into(),
        message: refusal.message,
        metadata: refusal.metadata.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        retry_delay: refusal.retry_after.and_then(|wait| wait.try_into().ok()),
    }
}

/// Reads the details of a failed call, as a client would.
pub fn error_of(status: &Status) -> v1::Error {
    let (info, retry) = (status.get_details_error_info(), status.get_details_retry_info());
    v1::Error {
        code: status.code().into(),
        reason: info.as_ref().map(|info| info.reason.clone()).unwrap_or_default(),
        message: status.message().into(),
        metadata: info.into_iter().flat_map(|info| info.metadata).collect(),
        retry_delay: retry.and_then(|retry| retry.retry_delay?.try_into().ok()),
    }
}
