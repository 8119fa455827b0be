use hongyan_core::Refusal;
use uuid::Uuid;

/// A request for one page. The token is the last id of the page before, and grants no access.
pub(crate) struct Page {
    pub size: usize,
    pub after: Option<Uuid>,
}

impl Page {
    pub fn new(size: i32, token: &str) -> Result<Self, Refusal> {
        let size = match usize::try_from(size) {
            Ok(0) => 50,
            Ok(size) => size.min(1000),
            Err(_) => return Err(Refusal::invalid_field("page_size", "cannot be negative")),
        };
        let after = (!token.is_empty()).then(|| Uuid::try_parse(token)).transpose();
        let after = after.map_err(|_| Refusal::invalid_field("page_token", "is not a token"))?;
        Ok(Self { size, after })
    }

    /// One more than a page, to learn whether another follows.
    pub fn rows_to_read(&self) -> usize {
        self.size + 1
    }

    /// Trims the rows to a page, and gives the next page's token.
    pub fn close<T>(&self, rows: &mut Vec<T>, id: impl Fn(&T) -> Uuid) -> String {
        let more = rows.len() > self.size;
        rows.truncate(self.size);
        rows.last().filter(|_| more).map(|last| id(last).simple().to_string()).unwrap_or_default()
    }
}
