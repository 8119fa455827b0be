use hongyan_core::Category;
use hongyan_core::blocking::List;

use crate::v1;

impl From<List> for v1::Blocklist {
    fn from(list: List) -> Self {
        match list {
            List::OptOut => Self::OptOut,
            List::Complaint => Self::Complaint,
            List::Carrier => Self::Carrier,
        }
    }
}

impl v1::Blocklist {
    pub fn specified(self) -> Option<List> {
        List::ALL.into_iter().find(|list| Self::from(*list) == self)
    }
}

impl v1::Block {
    /// None if one is unspecified or unknown.
    pub fn scope(&self) -> Option<Vec<Category>> {
        let named = |value: &i32| {
            Category::ALL.into_iter().find(|it| i32::from(v1::Category::from(*it)) == *value)
        };
        self.categories.iter().map(named).collect()
    }
}
