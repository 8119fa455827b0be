//! Alibaba Cloud SMS (Dysmsapi 2017-05-25). It does not de-duplicate: `OutId` is only echoed.

mod calls;
mod codes;
mod pushes;
pub mod signing;

use std::sync::Arc;

use hongyan_core::catalog::Account;
use hongyan_core::{Moment, PushKind};

use crate::{
    Adapter, Admitted, Contents, Hook, Inbox, Login, Protocol, Refused, SetupError, Spec,
    Templates, http,
};

pub(crate) struct Aliyun;

impl Protocol for Aliyun {
    fn spec(&self) -> Spec {
        Spec {
            endpoint: Some("https://dysmsapi.aliyuncs.com/"),
            credentials: &["access_key_id", "access_key_secret"],
            templates: Templates::Named,
            ..Spec::PLAIN
        }
    }

    fn connect(&self, login: &Login, _: Arc<dyn Inbox>) -> Result<Arc<dyn Adapter>, SetupError> {
        let endpoint = login.endpoint()?;
        Ok(Arc::new(calls::Caller {
            client: http::client(&endpoint, login.account.timeout.0)?,
            endpoint,
            key_id: login.credential("access_key_id")?,
            key_secret: login.credential("access_key_secret")?,
        }))
    }

    fn admit(&self, _: &Login, hook: &Hook<'_>) -> Result<Admitted, Refused> {
        Ok(Admitted::new(hook.body, "application/json", r#"{"code":0,"msg":"ok"}"#))
    }

    fn read(&self, _: &Account, kind: PushKind, payload: &[u8], at: Moment) -> Contents {
        pushes::read(kind, payload, at)
    }
}
