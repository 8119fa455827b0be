//! The XML form of a push: a `<Request>` with one level of elements, and no attributes in them.

use crate::fields::Fields;

pub(super) fn request(body: &[u8]) -> Option<Fields> {
    let body = String::from_utf8_lossy(body);
    let (mut rest, mut pairs) = (body.split_once("<Request>")?.1, Vec::new());
    loop {
        let (name, inside) = rest.trim_start().strip_prefix('<')?.split_once('>')?;
        if name == "/Request" {
            return Some(Fields::from_pairs(pairs));
        }
        if name.ends_with('/') {
            rest = inside;
            continue;
        }
        let (value, after) = text(inside)?;
        rest = after.strip_prefix("</")?.strip_prefix(name)?.strip_prefix('>')?;
        pairs.push((name.to_owned(), value));
    }
}

/// The text before the next tag, and all from that tag on.
fn text(mut rest: &str) -> Option<(String, &str)> {
    let mut text = String::new();
    loop {
        let (plain, markup) = rest.split_at(rest.find(['<', '&'])?);
        text.push_str(plain);
        rest = if let Some(section) = markup.strip_prefix("<![CDATA[") {
            let (verbatim, after) = section.split_once("]]>")?;
            text.push_str(verbatim);
            after
        } else if let Some(reference) = markup.strip_prefix('&') {
            let (name, after) = reference.split_once(';')?;
            text.push(character(name)?);
            after
        } else {
            return Some((text, markup));
        };
    }
}

fn character(entity: &str) -> Option<char> {
    match entity {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match entity.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => entity.strip_prefix('#')?.parse().ok()?,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUSH: &str = "<?xml version=\"1.0\"?>\n<Request>\n <a>1&lt;2 &#36864;&#x8ba2;</a> <b/>
        <c><![CDATA[</c><a>&]]>!</c></Request>";

    #[test]
    fn text_is_unescaped_and_cannot_pass_for_markup() {
        let fields = request(PUSH.as_bytes()).unwrap();
        assert_eq!(["a", "c"].map(|name| fields.text(name).unwrap()), ["1<2 退订", "</c><a>&!"]);
    }

    #[test]
    fn a_push_that_is_cut_short_is_unreadable() {
        assert!((0..PUSH.len()).all(|end| request(&PUSH.as_bytes()[..end]).is_none()));
    }
}
