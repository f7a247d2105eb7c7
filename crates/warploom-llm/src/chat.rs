//! A model's tokenizer and its chat template.

use anyhow::{Context, Result, anyhow};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Tokenizer};

use crate::files::{Files, read_json, read_text};

pub struct Chat {
    tokenizer: Tokenizer,
    /// `tokenizer_config.json`.
    settings: Value,
    template: Option<String>,
}

impl Chat {
    pub fn read(files: &Files) -> Result<Self> {
        let path = files.get("tokenizer.json")?;
        let tokenizer = tokenizers::from_str(&read_text(&path)?)
            .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
        let settings: Value = files.find("tokenizer_config.json")?.map_or(Ok(Value::Null), |path| read_json(&path))?;
        // A model with several templates names its usual one.
        let given = &settings["chat_template"];
        let usual = given.as_array().and_then(|all| all.iter().find(|one| one["name"] == "default"));
        let template = match usual.map_or(given, |usual| &usual["template"]).as_str() {
            Some(template) if files.local("chat_template.jinja").is_none() => Some(template.to_owned()),
            _ => files.find("chat_template.jinja")?.map(|path| read_text(&path)).transpose()?,
        };
        Ok(Self { tokenizer, settings, template })
    }

    /// The tokens of a user's first message, up to where the answer starts. A model with no template continues the text.
    pub fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        let rendered = self.template.as_deref().map(|template| self.render(template, prompt)).transpose();
        let text = rendered.context("the chat template failed")?.unwrap_or(prompt.into());
        let mut options = EncodeOptions::default();
        options.add_special_tokens = self.template.is_none();
        let encodings = self.tokenizer.encode(text.as_str(), &options).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings[0].ids().to_vec())
    }

    /// Turns tokens into text as they come, and holds back a part of a character.
    pub fn stream(&self) -> DecodeStream {
        let mut options = DecodeOptions::default();
        options.skip_special_tokens = true;
        self.tokenizer.decode_stream(Vec::new(), options)
    }

    /// Templates are written for Python's Jinja, with these settings.
    fn render(&self, template: &str, prompt: &str) -> Result<String> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |reason: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, reason))
        });
        let [bos_token, eos_token] = ["bos_token", "eos_token"]
            .map(|name| self.settings[name].as_str().or(self.settings[name]["content"].as_str()).unwrap_or_default());
        let messages = vec![context! { role => "user", content => prompt }];
        Ok(jinja.render_str(template, context! { messages, add_generation_prompt => true, bos_token, eos_token })?)
    }
}
