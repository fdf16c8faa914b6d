//! The providers that speak OpenAI's chat protocol, and how a model's name leads to one.

/// A hosted or local service for models.
pub struct Provider {
    /// What may stand before `::` in a model's name.
    pub prefix: &'static str,
    /// The names of its own models begin with one of these, so they need no prefix.
    families: &'static [&'static str],
    pub base_url: &'static str,
    /// `None` for a local server, which needs no key.
    pub key_variable: Option<&'static str>,
}

const fn hosted(
    prefix: &'static str,
    families: &'static [&'static str],
    base_url: &'static str,
    key_variable: &'static str,
) -> Provider {
    Provider {
        prefix,
        families,
        base_url,
        key_variable: Some(key_variable),
    }
}

#[rustfmt::skip]
pub static PROVIDERS: [Provider; 18] = [
    hosted("openai", &["gpt", "chatgpt", "codex", "o1", "o3", "o4"], "https://api.openai.com/v1", "OPENAI_API_KEY"),
    hosted("openai_resp", &[], "https://api.openai.com/v1", "OPENAI_API_KEY"),
    hosted("anthropic", &["claude"], "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    hosted("gemini", &["gemini"], "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    hosted("groq", &[], "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    hosted("together", &[], "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    hosted("deepseek", &["deepseek-"], "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    hosted("xai", &["grok"], "https://api.x.ai/v1", "XAI_API_KEY"),
    hosted("mistral", &[], "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    hosted("nebius", &[], "https://api.studio.nebius.ai/v1", "NEBIUS_API_KEY"),
    hosted("aliyun", &[], "https://dashscope.aliyuncs.com/compatible-mode/v1", "ALIYUN_API_KEY"),
    hosted("qwen_cloud", &[], "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "QWEN_CLOUD_API_KEY"),
    hosted("moonshot", &["moonshot-"], "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY"),
    hosted("kimi", &["kimi-"], "https://api.moonshot.ai/v1", "KIMI_API_KEY"),
    hosted("open_router", &[], "https://openrouter.ai/api/v1", "OPEN_ROUTER_API_KEY"),
    hosted("zai", &["glm"], "https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    hosted("zai_coding", &[], "https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY"),
    Provider { prefix: "ollama", families: &[], base_url: "http://localhost:11434/v1", key_variable: None },
];

/// The provider of `groq::NAME` or of `claude-…`, and the name to send to it.
pub fn provider_of(model: &str) -> Option<(&'static Provider, &str)> {
    if let Some((prefix, name)) = model.split_once("::") {
        return Some((
            PROVIDERS
                .iter()
                .find(|provider| provider.prefix == prefix)?,
            name,
        ));
    }
    // OpenAI publishes the weights of this family, and does not serve it.
    if model.starts_with("gpt-oss") {
        return None;
    }
    let serves = |provider: &&Provider| {
        provider
            .families
            .iter()
            .any(|family| model.starts_with(family))
    };
    Some((PROVIDERS.iter().find(serves)?, model))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_sent_as_it_was_typed_or_is_refused() {
        let found = |model| provider_of(model).map(|(provider, name)| (provider.prefix, name));
        assert_eq!(found("claude-x-high"), Some(("anthropic", "claude-x-high")));
        assert_eq!(
            found("groq::openai/gpt-oss-20b"),
            Some(("groq", "openai/gpt-oss-20b"))
        );
        for unknown in ["llama3", "gpt-oss-20b", "nobody::gpt-5"] {
            assert_eq!(found(unknown), None);
        }
        assert!(
            PROVIDERS
                .iter()
                .all(|provider| url::Url::parse(provider.base_url).is_ok())
        );
    }
}
