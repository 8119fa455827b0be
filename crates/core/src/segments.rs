//! How many billed parts a text takes.

use crate::PhoneNumber;

/// The default alphabet of 3GPP TS 23.038, beyond ASCII letters and digits.
const GSM_BASIC: &str = "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./:;<=>?¡ÄÖÑÜ§¿äöñüà";
/// These take an escape and a second septet.
const GSM_EXTENDED: &str = "\u{c}^{}\\[~]|€";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Gsm7,
    Ucs2,
}

impl Encoding {
    pub fn of(text: &str) -> Self {
        if text.chars().all(|c| septets(c).is_some()) { Self::Gsm7 } else { Self::Ucs2 }
    }
}

fn septets(c: char) -> Option<usize> {
    if c.is_ascii_alphanumeric() || GSM_BASIC.contains(c) {
        Some(1)
    } else {
        GSM_EXTENDED.contains(c).then_some(2)
    }
}

/// Counts the segments of `text` as the handset gets it, signature included.
pub fn count(text: &str, to: &PhoneNumber) -> u32 {
    split(text, to).1.len() as u32
}

/// Fills segments without splitting an escape or a surrogate pair between two.
pub fn split<'a>(text: &'a str, to: &PhoneNumber) -> (Encoding, Vec<&'a str>) {
    // Mainland carriers bill every script as UCS-2.
    let encoding = if to.mainland_digits().is_some() { Encoding::Ucs2 } else { Encoding::of(text) };
    let (width, alone, joined): (fn(char) -> usize, _, _) = match encoding {
        Encoding::Gsm7 => (|c| septets(c).unwrap_or_default(), 160, 153),
        Encoding::Ucs2 => (char::len_utf16, 70, 67),
    };
    if text.chars().map(width).sum::<usize>() <= alone {
        return (encoding, vec![text]);
    }
    let (mut segments, mut start, mut used) = (Vec::new(), 0, 0);
    for (place, c) in text.char_indices() {
        if used + width(c) > joined {
            segments.push(&text[start..place]);
            (start, used) = (place, 0);
        }
        used += width(c);
    }
    segments.push(&text[start..]);
    (encoding, segments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_text_has_its_encoding_and_count_abroad() {
        let london = "+447400123456".parse().unwrap();
        let fixture: serde_json::Value =
            serde_json::from_str(include_str!("../fixtures/segments.json")).unwrap();
        for case in fixture["cases"].as_array().unwrap() {
            let runs: Vec<(String, usize)> = serde_json::from_value(case["text"].clone()).unwrap();
            let text: String = runs.iter().map(|(run, times)| run.repeat(*times)).collect();
            assert_eq!(
                Encoding::of(&text) == Encoding::Gsm7,
                case["encoding"] == "GSM-7",
                "{case}"
            );
            assert_eq!(count(&text, &london), case["segments"], "{case}");
        }
    }

    #[test]
    fn the_mainland_counts_70_then_67_even_for_ascii() {
        let shanghai = "13800138000".parse().unwrap();
        for (length, segments) in [(70, 1), (71, 2), (134, 2), (135, 3), (500, 8)] {
            assert_eq!(count(&"a".repeat(length), &shanghai), segments, "{length}");
        }
    }
}
