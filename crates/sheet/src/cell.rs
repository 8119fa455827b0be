//! What single cells hold.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub use crate::time::time;

/// A spreadsheet may take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 11] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\t', '\r', '\''];

const SCIENTIFIC: &str = "a spreadsheet has turned the number into scientific notation, which loses \
                          digits; format the column as text and enter the numbers again";

/// Text for an export, marked so that it stays text. Reading takes the mark off again.
pub fn guarded(text: &str) -> Cow<'_, str> {
    if text.starts_with(FORMULA_STARTS) { format!("'{text}").into() } else { text.into() }
}

/// Without its plus, a mainland number needs no guard against being a formula.
pub fn exported_number(e164: &str) -> &str {
    e164.strip_prefix("+86").unwrap_or(e164)
}

pub(crate) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(text)
}

/// Only the letters and digits, in lower case and normal width.
pub fn word(text: &str) -> String {
    text.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn yes_or_no(text: &str) -> Result<bool, String> {
    match word(text).as_str() {
        "yes" | "y" | "true" | "1" | "是" => Ok(true),
        "no" | "n" | "false" | "0" | "否" => Ok(false),
        _ => Err(format!("{text:?} is neither yes nor no")),
    }
}

pub(crate) fn unspoilt(text: &str) -> Result<&str, &'static str> {
    const ERRORS: &str =
        "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED!";
    if ERRORS.split(' ').any(|error| error == text) {
        Err("the cell holds a formula's error")
    } else if text.len() > 2 && text.bytes().all(|byte| byte == b'#') {
        Err("the spreadsheet could not show the cell's value; widen it, or change its format")
    } else if text.to_uppercase().contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
        Err(SCIENTIFIC)
    } else {
        // Exports write `="000123"` or `'000123` to keep the zeros.
        let in_formula = text.strip_prefix("=\"").and_then(|it| it.strip_suffix('"'));
        let marked = text.strip_prefix('\'').filter(|it| it.bytes().all(|it| it.is_ascii_digit()));
        Ok(in_formula.or(marked).unwrap_or(text))
    }
}

/// Takes off what spreadsheets put around a number: `'138…`, `="138…"`, `138….0` and `13,8…`.
pub(crate) fn number(text: &str) -> Result<Cow<'_, str>, &'static str> {
    let text = text.trim_start_matches('=').trim_matches(['\'', '"']);
    let is_digits = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit());
    if text.contains(['E', 'e']) && text.replace(',', ".").parse::<f64>().is_ok() {
        return Err(SCIENTIFIC);
    }
    let text = match text.split_once('.') {
        Some((whole, "0" | "00")) if whole.trim_start_matches('+').split(',').all(is_digits) => {
            whole
        }
        _ => text,
    };
    let in_thousands =
        text.contains(',') && text.split(',').all(|it| is_digits(it) && it.len() <= 3);
    Ok(if in_thousands { text.replace(',', "").into() } else { text.into() })
}
