//! One name for a model, however a harness spells it.

pub const EFFORTS: [&str; 8] = ["off", "none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// Bedrock puts the maker, and perhaps a region, before the model: `us.anthropic.claude-…-v1:0`.
const MAKERS: [&str; 11] = [
    "amazon.",
    "anthropic.",
    "cohere.",
    "google.",
    "meta.",
    "minimax.",
    "mistral.",
    "moonshotai.",
    "openai.",
    "qwen.",
    "zai.",
];

/// These endings choose a route, a context length or a set of tools, and not another model.
const VARIANTS: [&str; 5] = ["[1m]", "-customtools", ":nitro", ":floor", ":exacto"];
/// Other makers use these words for models of their own, as in `kimi-k2-thinking`.
const CLAUDE_VARIANTS: [&str; 4] = ["-thinking", ":thinking", "-1m", "-1m-internal"];

/// Returns a model's name in lower case, without provider, date, effort or variant, and with
/// Claude's versions spelled as Anthropic does.
pub fn canonical(raw: &str) -> String {
    let lower = raw.trim().to_lowercase();
    let name = without_provider(split_effort(&lower).0);
    match name.strip_prefix("claude") {
        None => without_endings(name, &VARIANTS).to_owned(),
        Some(rest) => {
            let rest = without_revision(rest.split('[').next().unwrap_or(rest));
            let rest = without_endings(rest, &[&VARIANTS[..], &CLAUDE_VARIANTS].concat());
            format!("claude{}", in_anthropics_order(&rest.replace('.', "-")))
        }
    }
}

/// Takes off dates and any of `endings`, in whatever order they come.
fn without_endings<'a>(mut name: &'a str, endings: &[&str]) -> &'a str {
    loop {
        let shorter =
            endings.iter().find_map(|it| name.strip_suffix(it)).unwrap_or(without_date(name));
        if shorter == name {
            return name;
        }
        name = shorter;
    }
}

/// The version stands before the family up to Claude 3, and after it since.
fn in_anthropics_order(name: &str) -> String {
    let is_number = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let (version, words): (Vec<&str>, Vec<&str>) = name.split('-').skip(1).partition(is_number);
    let (Some(rest), [family], [major, ..]) = (name.strip_prefix('-'), &words[..], &version[..])
    else {
        return name.to_owned();
    };
    if rest.contains('*') || version.iter().any(|part| !(1..=2).contains(&part.len())) {
        return name.to_owned();
    }
    let version = version.join("-");
    let version = version.strip_suffix("-0").unwrap_or(&version);
    if *major == "3" { format!("-{version}-{family}") } else { format!("-{family}-{version}") }
}

/// The reasoning effort that a name ends in, as in `gpt-5.5:high`.
pub fn effort(raw: &str) -> Option<&'static str> {
    split_effort(&raw.trim().to_lowercase()).1
}

/// Splits the model of an arm such as `codex:gpt-5.5+high` from its effort.
pub fn split_named_effort(model: &str) -> (&str, Option<&'static str>) {
    if let Some((name, suffix)) = model.rsplit_once('+')
        && let Some(effort) =
            EFFORTS.into_iter().find(|effort| effort.eq_ignore_ascii_case(suffix.trim()))
    {
        return (name, Some(effort));
    }
    (model, None)
}

fn split_effort(name: &str) -> (&str, Option<&'static str>) {
    let split = |effort: &'static str| {
        let bare = name.strip_suffix(')').unwrap_or(name).strip_suffix(effort)?;
        // After a dash such a word is part of most models' names, as in `mistral-medium`.
        let dashed =
            || bare.strip_suffix('-').filter(|name| name.contains("gpt-5") && effort != "max");
        Some((bare.strip_suffix([':', '(']).or_else(dashed)?.trim_end(), Some(effort)))
    };
    EFFORTS.into_iter().find_map(split).unwrap_or((name, None))
}

fn without_provider(name: &str) -> &str {
    let name = name.split('@').next().unwrap_or(name);
    let name = name.rsplit('/').next().unwrap_or(name);
    let after_maker = |maker: &str| {
        let (region, model) = name.split_once(maker)?;
        (region.is_empty() || region.ends_with('.')).then_some(model)
    };
    MAKERS.into_iter().find_map(after_maker).map_or(name, without_revision)
}

fn without_revision(name: &str) -> &str {
    ["-v1:0", "-v2:0", "-v1", "-1:0"]
        .iter()
        .find_map(|tail| name.strip_suffix(tail))
        .unwrap_or(name)
}

fn without_date(name: &str) -> &str {
    let fits = |tail: &str, pattern: &str| {
        let matches =
            |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'#' && byte.is_ascii_digit());
        tail.bytes().zip(pattern.bytes()).all(matches)
    };
    let stem = ["-20######", "-20##-##-##"].into_iter().find_map(|pattern| {
        let (stem, tail) = name.split_at_checked(name.len().checked_sub(pattern.len())?)?;
        fits(tail, pattern).then_some(stem)
    });
    stem.unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_model_meet() {
        for (raw, name) in [
            ("openrouter/anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
            ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
            ("claude-opus-4-6[1m]", "claude-opus-4-6"),
            ("claude-opus-4-5@20251101", "claude-opus-4-5"),
            ("anthropic/claude-4.6-opus-20260205", "claude-opus-4-6"),
            ("claude-4-sonnet", "claude-sonnet-4"),
            ("claude-sonnet-4-0", "claude-sonnet-4"),
            ("claude-sonnet-3.7:thinking", "claude-3-7-sonnet"),
            ("claude-opus-4-5-20251101-thinking", "claude-opus-4-5"),
            ("claude-opus-4.6-1m", "claude-opus-4-6"),
            ("claude-opus-4.6-fast", "claude-opus-4-6-fast"),
            ("claude-*-4-6", "claude-*-4-6"),
            ("gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview"),
            ("glm-5[1m]", "glm-5"),
            ("kimi-k2-thinking", "kimi-k2-thinking"),
            ("OpenAI/GPT-5.5", "gpt-5.5"),
            ("gpt-4o-2024-08-06", "gpt-4o"),
            ("openrouter/z-ai/glm-5@deepinfra/fp8", "glm-5"),
            ("openai.gpt-5.5", "gpt-5.5"),
            ("us.openai.gpt-oss-120b-1:0", "gpt-oss-120b"),
            ("global.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
            ("openai-subscription/gpt-5.5:high", "gpt-5.5"),
            ("gpt-5.3-codex-xhigh", "gpt-5.3-codex"),
            ("gpt-5.1-codex-max", "gpt-5.1-codex-max"),
            ("mistral-medium", "mistral-medium"),
            ("local/qwen3:32b", "qwen3:32b"),
        ] {
            assert_eq!(canonical(raw), name);
            assert_eq!(canonical(name), name);
        }
    }
}
