//! One name for a model, however a harness spells it.

/// Lower case, without provider or date, and with Claude's versions spelled with dashes.
pub fn canonical(raw: &str) -> String {
    let lower = raw.trim().to_lowercase();
    let name = lower.split('@').next().unwrap_or_default();
    let name = name.rsplit('/').next().unwrap_or_default();
    // Bedrock spells it `us.anthropic.claude-…-v1:0`, and Claude Code marks long context `[1m]`.
    let from_bedrock =
        || name.contains("anthropic").then(|| Some(name.split_once("anthropic.claude")?.1))?;
    match name.strip_prefix("claude").or_else(from_bedrock) {
        Some(rest) => {
            let rest = rest.split('[').next().unwrap_or_default();
            let rest = ["-v1:0", "-v2:0", "-v1"]
                .iter()
                .find_map(|tail| rest.strip_suffix(tail))
                .unwrap_or(rest);
            format!("claude{}", without_date(rest).replace('.', "-"))
        }
        None => without_date(name).to_owned(),
    }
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
            ("local/qwen3:32b", "qwen3:32b"),
        ] {
            assert_eq!(canonical(raw), name);
            assert_eq!(canonical(name), name);
        }
    }
}
