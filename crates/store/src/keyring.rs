//! Encryption and keyed hashes.

use std::collections::BTreeMap;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::{hmac, rand};
use hongyan_core::PhoneNumber;
use hongyan_core::limits::Token;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

use crate::{Error, Result};

/// 128 bits of a keyed hash. Without the index key it says nothing, even about six digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct Hash(Uuid);

impl Hash {
    pub fn bytes(self) -> [u8; 16] {
        self.0.into_bytes()
    }

    pub fn token(self) -> Token {
        Token(self.0.as_u64_pair().0)
    }
}

pub struct Keyring {
    index: hmac::Key,
    /// The last one seals. Any of them opens.
    data: BTreeMap<i16, Cipher>,
}

impl Keyring {
    /// Unwraps the database's keys, first making them if it has none.
    pub(crate) async fn load(connection: &mut PgConnection, master_key: &str) -> Result<Self> {
        let master = hmac::Key::new(hmac::HMAC_SHA256, master_key.as_bytes());
        let master = Cipher::new(hmac::sign(&master, b"wrap keyring").as_ref())?;
        let wrap = |purpose: &str| master.seal(purpose.as_bytes(), &random::<32>()?);
        // One statement, so that of processes starting together one makes both keys.
        sqlx::query(
            "INSERT INTO keyring SELECT * FROM (VALUES (0, 'index', $1), (1, 'data', $2)) first_keys
             WHERE NOT EXISTS (SELECT FROM keyring) ON CONFLICT DO NOTHING",
        )
        .bind(wrap("index")?)
        .bind(wrap("data")?)
        .execute(&mut *connection)
        .await?;
        let (mut index, mut data) = (None, BTreeMap::new());
        for row in sqlx::query("SELECT * FROM keyring").fetch_all(connection).await? {
            let purpose: &str = row.try_get("purpose")?;
            let key = master.open(purpose.as_bytes(), row.try_get("wrapped")?);
            let key = key.ok_or(Error::WrongMasterKey)?;
            match purpose {
                "index" => index = Some(hmac::Key::new(hmac::HMAC_SHA256, &key)),
                _ => drop(data.insert(row.try_get("id")?, Cipher::new(&key)?)),
            }
        }
        Ok(Self { index: index.ok_or(Error::Unreadable("the index key"))?, data })
    }

    /// Hashes `parts`. Equal parts under two `purposes`, or split differently, hash differently.
    pub fn hash<P: AsRef<[u8]>>(&self, purpose: &str, parts: impl IntoIterator<Item = P>) -> Hash {
        let mut context = hmac::Context::with_key(&self.index);
        let mut add = |part: &[u8]| {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        };
        add(purpose.as_bytes());
        parts.into_iter().for_each(|part| add(part.as_ref()));
        let tag = context.sign();
        Hash(Uuid::from_bytes(tag.as_ref().first_chunk().copied().unwrap_or_default()))
    }

    pub fn hash_number(&self, number: &PhoneNumber) -> Hash {
        self.hash("number", [number.e164()])
    }

    /// Encrypts a value so that it opens only in the row that it was made for.
    pub(crate) fn seal(&self, row: Uuid, plain: &[u8]) -> Result<Vec<u8>> {
        let (id, cipher) = self.data.last_key_value().ok_or(Error::Unreadable("a data key"))?;
        Ok([&id.to_be_bytes()[..], &cipher.seal(row.as_bytes(), plain)?].concat())
    }

    pub(crate) fn open(&self, row: Uuid, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed.split_first_chunk().and_then(|(id, rest)| {
            self.data.get(&i16::from_be_bytes(*id))?.open(row.as_bytes(), rest)
        });
        opened.ok_or(Error::Unreadable("an encrypted value"))
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| Error::Unreadable("random bytes"))?;
    Ok(bytes)
}

/// GCM-SIV stays safe with random nonces for far more messages than plain GCM does.
struct Cipher(RandomizedNonceKey);

impl Cipher {
    fn new(key: &[u8]) -> Result<Self> {
        let key = RandomizedNonceKey::new(&AES_256_GCM_SIV, key);
        key.map(Self).map_err(|_| Error::Unreadable("a key"))
    }

    fn seal(&self, context: &[u8], plain: &[u8]) -> Result<Vec<u8>> {
        let mut text = plain.to_vec();
        let nonce = self.0.seal_in_place_append_tag(Aad::from(context), &mut text);
        let nonce = nonce.map_err(|_| Error::Unreadable("an encrypted value"))?;
        Ok([&nonce.as_ref()[..], &text].concat())
    }

    fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, text) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut text = text.to_vec();
        let plain = self.0.open_in_place(Nonce::from(nonce), Aad::from(context), &mut text).ok()?;
        Some(plain.to_vec())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn keyring() -> Keyring {
        let index = hmac::Key::new(hmac::HMAC_SHA256, &[1; 32]);
        Keyring { index, data: [(1, Cipher::new(&[2; 32]).unwrap())].into() }
    }

    #[test]
    fn a_sealed_value_opens_in_its_own_row_only_and_after_a_key_is_added() {
        let (mut keyring, row) = (keyring(), Uuid::now_v7());
        let sealed = keyring.seal(row, b"482913").unwrap();
        keyring.data.insert(2, Cipher::new(&[3; 32]).unwrap());
        assert_eq!(keyring.open(row, &sealed).unwrap(), b"482913");
        assert!(keyring.open(Uuid::now_v7(), &sealed).is_err());
        assert!(keyring.open(row, &sealed[..sealed.len() - 1]).is_err());
    }

    #[test]
    fn parts_cannot_run_together() {
        assert_ne!(keyring().hash("request", ["ab", "c"]), keyring().hash("request", ["a", "bc"]));
    }
}
