//! `pwd`, which proves who is calling in both directions. It covers nothing of the message.

use secrecy::{ExposeSecret, SecretString};

use crate::digest::md5_hex;
use crate::{Login, SetupError};

pub(super) struct Signer {
    pub user_id: SecretString,
    pub password: SecretString,
}

impl Signer {
    pub fn of(login: &Login) -> Result<Self, SetupError> {
        Ok(Self { user_id: login.credential("user_id")?, password: login.credential("password")? })
    }

    pub fn userid(&self) -> String {
        self.user_id.expose_secret().to_uppercase()
    }

    pub fn pwd(&self, timestamp: &str) -> String {
        md5_hex([&self.userid(), "00000000", self.password.expose_secret(), timestamp].concat())
    }
}
