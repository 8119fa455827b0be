use serde::{Deserialize, Serialize};

/// What a message is for. Each category has its own batches, topic and worker slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Verification,
    Notification,
    Marketing,
}

impl Category {
    pub const ALL: [Self; 3] = [Self::Verification, Self::Notification, Self::Marketing];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Verification => "verification",
            Self::Notification => "notification",
            Self::Marketing => "marketing",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|category| category.as_str() == name)
    }

    /// The position in [`Self::ALL`].
    pub fn index(self) -> usize {
        self as usize
    }
}
