/// What a vendor pushes, or is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PushKind {
    Receipts,
    Replies,
}

impl PushKind {
    pub const ALL: [Self; 2] = [Self::Receipts, Self::Replies];

    /// Also the last part of its webhook's path.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Receipts => "receipts",
            Self::Replies => "replies",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == name)
    }
}
