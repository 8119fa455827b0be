use hongyan_core::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("PostgreSQL is down")]
    Down,
    #[error("PostgreSQL did not answer in time")]
    TimedOut,
    #[error("{0}")]
    Database(sqlx::Error),
    #[error("other processes kept changing the same messages")]
    Contended,
    #[error("the policy changed meanwhile")]
    Superseded,
    #[error("master_key is not the key that this database was set up with, or last rotated to")]
    WrongMasterKey,
    #[error("cannot read or write {0}")]
    Unreadable(&'static str),
}

// Not a `source`, since the library's message repeats its own causes.
impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl Error {
    /// Logs the error, unless it is the outage that has been reported already.
    pub fn log(&self, doing: &str) {
        if !matches!(self, Self::Down) {
            tracing::warn!(error = %self, "could not {doing}");
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        error.log("serve a request");
        Self::unavailable("DATABASE_UNAVAILABLE", "the database did not answer; repeat the request")
    }
}
