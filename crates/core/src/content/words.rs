//! Finding listed words, however their width, case and spacing are varied.

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Words {
    listed: Vec<String>,
    /// None for an empty list.
    finder: Option<AhoCorasick>,
}

fn characters(text: &str) -> impl Iterator<Item = char> {
    text.nfkc().flat_map(char::to_lowercase)
}

/// The letters and digits alone, in one width and case.
pub(super) fn folded(text: &str) -> String {
    characters(text).filter(|c| c.is_alphanumeric()).collect()
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// A match does not count if it begins or ends inside a run of Latin letters or of digits, so
    /// `sex` is not in `Essex`, nor `404` in a login code.
    pub fn find(&self, text: &str) -> Option<&str> {
        let finder = self.finder.as_ref()?;
        let (mut bare, mut inside_run, mut previous) = (String::new(), Vec::new(), ' ');
        for c in characters(text) {
            if c.is_alphanumeric() {
                let both = |is: fn(&char) -> bool| is(&previous) && is(&c);
                inside_run.resize(bare.len(), false);
                inside_run.push(both(char::is_ascii_alphabetic) || both(char::is_ascii_digit));
                bare.push(c);
            }
            previous = c;
        }
        let is_edge = |at: usize| inside_run.get(at) != Some(&true);
        let mut matches = finder.find_overlapping_iter(&bare);
        let found = matches.find(|it| is_edge(it.start()) && is_edge(it.end()))?;
        self.listed.get(found.pattern().as_usize()).map(String::as_str)
    }
}

impl PartialEq for Words {
    fn eq(&self, other: &Self) -> bool {
        self.listed == other.listed
    }
}

impl TryFrom<Vec<String>> for Words {
    type Error = String;

    fn try_from(listed: Vec<String>) -> Result<Self, String> {
        if let Some(word) = listed.iter().find(|word| folded(word).is_empty()) {
            return Err(format!("{word:?} has no letter or digit"));
        }
        let build = || AhoCorasick::new(listed.iter().map(|word| folded(word)));
        let finder = (!listed.is_empty()).then(build).transpose().map_err(|it| it.to_string())?;
        Ok(Self { listed, finder })
    }
}

impl From<Words> for Vec<String> {
    fn from(words: Words) -> Self {
        words.listed
    }
}
