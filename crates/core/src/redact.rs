//! Hiding numbers and codes in text that others wrote.

use std::ops::Range;

use uuid::Uuid;

use crate::PhoneNumber;

/// How many digits a mobile number has, with or without `00` and its country code.
const NUMBER_DIGITS: Range<usize> = 7..18;
const MOST_GROUPS: usize = 6;
const SHORTEST_CODE: usize = 4;

/// Masks each mobile number in the text as [`PhoneNumber::masked`] would, keeping its spelling.
pub fn mask_numbers(text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    // The digits of a random id can spell a number by chance, and it is useless once masked.
    let mut ids = words(&chars, |c| c.is_ascii_hexdigit() || c == '-');
    ids.retain(|id| Uuid::try_parse(&String::from_iter(&chars[id.clone()])).is_ok());
    let mut groups = words(&chars, |c| c.is_ascii_digit());
    groups.retain(|group| !ids.iter().any(|id| id.contains(&group.start)));
    for run in runs(&chars, groups) {
        let mut rest = run.as_slice();
        while !rest.is_empty() {
            let mut spans = (1..=rest.len().min(MOST_GROUPS)).rev().map(|count| &rest[..count]);
            let number = spans.find(|groups| is_number(&chars, groups));
            for place in number.into_iter().flatten().cloned().flatten().rev().skip(4).take(4) {
                chars[place] = '*';
            }
            rest = &rest[number.map_or(1, <[_]>::len)..];
        }
    }
    chars.into_iter().collect()
}

/// Hides whatever could be a login code: four or more letters and digits with a digit among them,
/// in one word or in groups. The code itself has been erased by the time that anyone quotes it.
pub fn hide_codes(text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let mut words = words(&chars, |c| c.is_ascii_alphanumeric());
    words.retain(|word| chars[word.clone()].iter().any(|c| narrow(*c).is_ascii_digit()));
    for run in runs(&chars, words) {
        if run.iter().map(Range::len).sum::<usize>() >= SHORTEST_CODE {
            run.into_iter().flatten().for_each(|place| chars[place] = '*');
        }
    }
    chars.into_iter().collect()
}

/// The ASCII form of a full-width character.
fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(c as u32 - '！' as u32 + '!' as u32).unwrap_or(c),
        _ => c,
    }
}

/// The longest stretches of characters that are `wanted`.
fn words(chars: &[char], wanted: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let places: Vec<_> = (0..chars.len()).filter(|place| wanted(narrow(chars[*place]))).collect();
    places.chunk_by(|a, b| a + 1 == *b).map(|word| word[0]..word[0] + word.len()).collect()
}

/// Gathers the words that only a little punctuation parts, as in `(415) 555-0123`.
fn runs(chars: &[char], words: Vec<Range<usize>>) -> Vec<Vec<Range<usize>>> {
    let parts = |c: &char| c.is_whitespace() || matches!(narrow(*c), '-' | '.' | '(' | ')');
    let joined = |a: &Range<usize>, b: &Range<usize>| {
        b.start - a.end <= 2 && chars[a.end..b.start].iter().all(parts)
    };
    words.chunk_by(joined).map(<[_]>::to_vec).collect()
}

fn is_number(chars: &[char], groups: &[Range<usize>]) -> bool {
    let digits: String = groups.iter().cloned().flatten().map(|it| narrow(chars[it])).collect();
    let before = groups.first().and_then(|first| chars[..first.start].last());
    match (before.copied().map(narrow), digits.len()) {
        (_, length) if !NUMBER_DIGITS.contains(&length) => false,
        (Some('+'), _) => PhoneNumber::from_international(&digits).is_some(),
        // With no plus, fewer digits are more likely a date or an amount.
        (_, length) => length >= 11 && PhoneNumber::from_vendor(&digits).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_are_masked_in_any_spelling_and_other_figures_are_left() {
        for (text, masked) in [
            ("login-13800138000-7", "login-138****8000-7"),
            ("请打１３８ ００１３ ８０００。", "请打１３８ **** ８０００。"),
            ("+44 7400 123456 or 008613800138000", "+44 74** **3456 or 0086138****8000"),
            ("13800138000 13900139000", "138****8000 139****9000"),
            ("2027-01-31 09:00, 1500.00", "2027-01-31 09:00, 1500.00"),
            ("msg_019b13800138000a8f00c0ffee00beef", "msg_019b13800138000a8f00c0ffee00beef"),
        ] {
            assert_eq!(mask_numbers(text), masked);
        }
    }

    #[test]
    fn what_could_be_a_code_is_hidden_and_words_are_left() {
        for (text, hidden) in [
            ("验证码是482913，5分钟内有效", "验证码是******，5分钟内有效"),
            ("code 482 913 or A7K2?", "code *** *** or ****?"),
            ("STOP at 9", "STOP at 9"),
        ] {
            assert_eq!(hide_codes(text), hidden);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_around_a_number_or_code_keeps_it_readable(
            before in "(\\PC{0,20}[^0-9０-９+＋])?",
            number in "139[0-9]{8}",
            code in "[0-9]{4,8}|[０-９]{6}",
            after in "([^0-9０-９]\\PC{0,20})?",
        ) {
            let quoting = |secret: &str| format!("{before}{secret}{after}");
            prop_assert!(!mask_numbers(&quoting(&number)).contains(&number));
            prop_assert!(!hide_codes(&quoting(&code)).contains(&code));
        }
    }
}
