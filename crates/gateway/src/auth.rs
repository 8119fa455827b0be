use hongyan_core::{Refusal, RefusalKind};
use tonic::Request;

use crate::{Gateway, audit};

pub(crate) enum Caller {
    Admin,
    App(String),
}

impl Caller {
    /// The only app whose messages it may see, if there is such a limit.
    pub fn app(&self) -> Option<&str> {
        match self {
            Self::Admin => None,
            Self::App(name) => Some(name),
        }
    }
}

impl Gateway {
    pub(crate) async fn caller<T: Sync>(&self, request: &Request<T>) -> Result<Caller, Refusal> {
        let refuse = |reason, message| Refusal::new(RefusalKind::Unauthenticated, reason, message);
        let header = request.metadata().get("authorization").and_then(|value| value.to_str().ok());
        let secret = match header.and_then(|header| header.trim().split_once(' ')) {
            Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => secret.trim(),
            _ => {
                return Err(refuse(
                    "MISSING_KEY",
                    "send the metadata `authorization: Bearer <key>`",
                ));
            }
        };
        // Only keyed hashes are compared, so the time taken says nothing about a key.
        let key = self.store.hash_key(secret);
        if key == self.admin_key {
            audit::authenticated(key, true).await?;
            return Ok(Caller::Admin);
        }
        let mut snapshot = self.store.snapshot();
        if snapshot.app_with_key(key).is_none() {
            // It may have been made at another gateway a moment ago.
            snapshot = self.store.refresh().await?;
        }
        let app = snapshot.app_with_key(key).map(|app| Caller::App(app.to_owned()));
        let app = app.ok_or_else(|| {
            refuse("INVALID_KEY", "the key is unknown or revoked, or its app is gone")
        })?;
        audit::authenticated(key, false).await?;
        Ok(app)
    }

    pub(crate) async fn sender<T: Sync>(&self, request: &Request<T>) -> Result<String, Refusal> {
        match self.caller(request).await? {
            Caller::App(name) => Ok(name),
            Caller::Admin => Err(forbidden("APP_KEY_REQUIRED", "sending needs an app's key")),
        }
    }

    /// Gives the request's message, if the admin sent it.
    pub(crate) async fn for_admin<T: Sync>(&self, request: Request<T>) -> Result<T, Refusal> {
        match self.caller(&request).await? {
            Caller::Admin => Ok(request.into_inner()),
            Caller::App(_) => Err(forbidden("ADMIN_KEY_REQUIRED", "this call needs the admin key")),
        }
    }
}

fn forbidden(reason: &'static str, message: &str) -> Refusal {
    Refusal::new(RefusalKind::Forbidden, reason, message)
}
