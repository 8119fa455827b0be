use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

const LARGEST_COMPILED: usize = 1 << 22;

/// A regular expression that a whole value must match, in time linear in the value's length.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    source: String,
    whole: Regex,
}

impl Pattern {
    pub fn matches(&self, value: &str) -> bool {
        self.whole.is_match(value)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let compile = |text: &str| {
            RegexBuilder::new(text).size_limit(LARGEST_COMPILED).build().map_err(|error| {
                let report = error.to_string();
                let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("is not a usable regular expression: {cause}")
            })
        };
        // Alone first, or a stray bracket could close the group that anchors it.
        compile(&source)?;
        Ok(Self { whole: compile(&format!("^(?:{source})$"))?, source })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}
