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

/// Lower case, without provider, date or effort, and with Claude's versions spelled with dashes.
pub fn canonical(raw: &str) -> String {
    let lower = raw.trim().to_lowercase();
    let name = without_provider(split_effort(&lower).0);
    match name.strip_prefix("claude") {
        // Claude Code marks long context `[1m]`.
        Some(rest) => format!(
            "claude{}",
            without_date(without_revision(rest.split('[').next().unwrap_or(rest)))
                .replace('.', "-")
        ),
        None => without_date(name).to_owned(),
    }
}

/// The reasoning effort that a name ends in, as in `gpt-5.5:high`.
pub fn effort(raw: &str) -> Option<&'static str> {
    split_effort(&raw.trim().to_lowercase()).1
}

/// Splits the model of an arm such as `codex:gpt-5.5+high` from its effort.
pub fn split_named_effort(model: &str) -> (&str, Option<&'static str>) {
    let known = |(model, effort): (_, &str)| {
        Some((model, Some(EFFORTS.into_iter().find(|it| it.eq_ignore_ascii_case(effort.trim()))?)))
    };
    model.rsplit_once('+').and_then(known).unwrap_or((model, None))
}

fn split_effort(name: &str) -> (&str, Option<&'static str>) {
    let split = |effort: &'static str| {
        let bare = name.strip_suffix(')').unwrap_or(name).strip_suffix(effort)?;
        // After a dash such a word is part of most models' names, as in `mistral-medium`.
        let dashed = || bare.strip_suffix('-').filter(|it| it.contains("gpt-5") && effort != "max");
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
