//! Finds the calls that a reply spells in XML.
//!
//! gptme accepts ill-formed XML when lxml is installed and drops it otherwise. This reads
//! leniently, and leaves it to the rest of the log to show whether a call ran.

pub struct Element<'a> {
    pub name: &'a str,
    /// The values of its attributes, joined by spaces.
    pub header: String,
    pub body: String,
}

/// The calls in the order that they run: grouped by tool, in order of each tool's first mention.
pub fn calls(reply: &str, limit: usize) -> Vec<Element<'_>> {
    let wrapped = ["tool-use", "function_calls"].into_iter().flat_map(|tag| contents(reply, tag));
    let mut calls: Vec<Element<'_>> = wrapped.flat_map(children).take(limit).collect();
    calls.sort_by_cached_key(|Element { name, .. }| {
        reply.find(&format!("<invoke name=\"{name}\"")).or_else(|| reply.find(&format!("<{name}")))
    });
    calls
}

fn contents<'a>(reply: &'a str, tag: &str) -> Vec<&'a str> {
    let open = format!("<{tag}>");
    let close = format!("</{tag}>");
    reply.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect()
}

fn children(mut rest: &str) -> impl Iterator<Item = Element<'_>> {
    std::iter::from_fn(move || {
        let (tag, inside) = rest.split_once('<')?.1.split_once('>')?;
        let name = tag.split(|c: char| c.is_whitespace() || c == '/').next()?;
        let (body, after) = if tag.ends_with('/') {
            ("", inside)
        } else {
            inside.split_once(&format!("</{name}>")).unwrap_or((inside, ""))
        };
        rest = after;
        let mut values = attribute_values(tag);
        let name = if name == "invoke" { values.next()? } else { name };
        let header = unescape(&values.collect::<Vec<_>>().join(" "));
        Some(Element { name, header, body: text(body) })
    })
}

fn attribute_values(mut tag: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (quote, quoted) = tag.get(tag.find(['"', '\''])?..)?.split_at_checked(1)?;
        let (value, rest) = quoted.split_once(quote)?;
        tag = rest;
        Some(value)
    })
}

/// An element's text, without the `parameter` tags that some models put around it.
fn text(body: &str) -> String {
    let body = body.trim();
    let parameter =
        || body.strip_prefix("<parameter")?.split_once('>')?.1.strip_suffix("</parameter>");
    let body = parameter().unwrap_or(body).trim();
    let literal = body.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
    literal.map_or_else(|| unescape(body), str::to_owned)
}

fn unescape(escaped: &str) -> String {
    let mut pieces = escaped.split('&');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let decoded = piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest)));
        let (character, rest) = decoded.unwrap_or(('&', piece));
        text.push(character);
        text.push_str(rest);
    }
    text
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}
