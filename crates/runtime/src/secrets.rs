use std::collections::BTreeMap;
use std::sync::Arc;

use hongyan_core::catalog::SecretRef;
use secrecy::SecretString;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {reference}: {cause}")]
pub struct SecretError {
    reference: SecretRef,
    cause: String,
}

/// Finds the secrets that the catalog names.
#[derive(Clone, Default)]
pub struct Secrets {
    supplied: Arc<BTreeMap<String, String>>,
}

impl Secrets {
    /// Treats `supplied` as environment variables, which a running process cannot safely set.
    pub fn with_variables(supplied: BTreeMap<String, String>) -> Self {
        Self { supplied: Arc::new(supplied) }
    }

    pub fn read(&self, reference: &SecretRef) -> Result<SecretString, SecretError> {
        let found = match reference {
            SecretRef::Env(name) => match self.supplied.get(name) {
                Some(value) => Ok(value.clone()),
                None => std::env::var(name).map_err(|_| "the variable is not set".to_owned()),
            },
            SecretRef::File(path) => std::fs::read_to_string(path).map_err(|e| e.to_string()),
        };
        let secret = found.and_then(|text| match text.trim() {
            "" => Err("it is empty".to_owned()),
            secret => Ok(secret.into()),
        });
        secret.map_err(|cause| SecretError { reference: reference.clone(), cause })
    }
}
