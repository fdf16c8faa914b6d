//! Turns the pipe's bytes into messages. One that cannot be read is still attributed to its owner.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{
    Deserialize,
    de::{self, DeserializeOwned},
};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// A message's id is at its start and its session at its end.
const EDGE_BYTES: usize = 128;
/// The deepest result that the browser sends, and room for a report around it.
const MAX_DEPTH: usize = 320;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    pub id: Option<u64>,
    pub session_id: Option<&'a str>,
    pub method: Option<&'a str>,
    #[serde(borrow, alias = "result")]
    pub params: Option<&'a RawValue>,
    pub error: Option<ErrorBody>,
}

#[derive(Deserialize)]
pub struct ErrorBody {
    pub message: String,
}

#[derive(Debug)]
pub struct Unreadable {
    pub id: Option<u64>,
    pub session_id: Option<String>,
    pub method: Option<String>,
    pub cause: String,
}

/// Reads one message into `bytes`, keeping only the edges of one over `limit`. Returns its true size.
pub async fn next_frame(pipe: &mut (impl AsyncBufRead + Unpin), bytes: &mut Vec<u8>, limit: usize) -> Option<usize> {
    let mut size = 0;
    loop {
        let chunk = pipe.fill_buf().await.ok().filter(|chunk| !chunk.is_empty())?;
        let end = chunk.iter().position(|byte| *byte == 0);
        let length = end.unwrap_or(chunk.len());
        bytes.extend_from_slice(&chunk[..length]);
        size += length;
        pipe.consume(length + usize::from(end.is_some()));
        if size > limit && bytes.len() > 2 * EDGE_BYTES {
            bytes.drain(EDGE_BYTES..bytes.len() - EDGE_BYTES);
        }
        if end.is_some() {
            return Some(size);
        }
    }
}

pub fn decode(bytes: &mut [u8], size: usize) -> Result<Message<'_>, Unreadable> {
    static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\{"id":([0-9]+)"#).unwrap());
    static METHOD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\{"method":"([A-Za-z.]+)""#).unwrap());
    static SESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""sessionId":"([0-9A-Z]+)"\}$"#).unwrap());
    replace_lone_surrogates(bytes);
    let bytes = &*bytes;
    let message = match size == bytes.len() {
        true => serde_json::from_slice(bytes).map_err(|error| error.to_string()),
        false => Err(format!("it is {} MiB, and the limit is {} MiB", size >> 20, MAX_MESSAGE_BYTES >> 20)),
    };
    let field = |pattern: &Regex| Some(String::from_utf8_lossy(&pattern.captures(bytes)?[1]).into_owned());
    message.map_err(|cause| Unreadable {
        id: field(&ID).and_then(|id| id.parse().ok()),
        session_id: field(&SESSION),
        method: field(&METHOD),
        cause,
    })
}

/// Parses without serde's depth limit of 128: the browser sends results up to 300 deep.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer)
}

/// Parses JSON that the browser has not vetted, and whose nesting could otherwise overflow the stack.
pub fn parse_foreign<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static STRUCTURE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|[\[\]{}]"#).unwrap());
    let mut depth = 0_usize;
    for token in STRUCTURE.find_iter(json.as_bytes()) {
        match token.as_bytes() {
            b"[" | b"{" if depth == MAX_DEPTH => {
                return Err(de::Error::custom(format!("it nests over {MAX_DEPTH} deep")));
            }
            b"[" | b"{" => depth += 1,
            b"]" | b"}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let mut bytes = json.as_bytes().to_vec();
    replace_lone_surrogates(&mut bytes);
    parse(&String::from_utf8_lossy(&bytes))
}

/// JavaScript strings may hold half a surrogate pair, which no Rust string can.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\')) {
        at += offset;
        at += match unit_at(json, at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(json, at + 6), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{any_json, seeded};

    fn frames(stream: &[u8], chunk: usize, limit: usize) -> Vec<(Vec<u8>, usize)> {
        let mut pipe = tokio::io::BufReader::with_capacity(chunk, stream);
        std::iter::from_fn(|| {
            let mut bytes = Vec::new();
            let size = next_frame(&mut pipe, &mut bytes, limit).now_or_never().unwrap()?;
            Some((bytes, size))
        })
        .collect()
    }

    #[test]
    fn a_message_over_the_limit_keeps_its_owner_and_spares_the_next() {
        let stream = format!("{}\0{{\"id\":8}}\0", json!({"id": 7, "result": "x".repeat(5000), "sessionId": "AB12"}));
        let mut frames = frames(stream.as_bytes(), 64, 1000);
        let (bytes, size) = &mut frames[0];
        let unreadable = decode(bytes, *size).err().unwrap();
        assert_eq!((unreadable.id, unreadable.session_id.as_deref()), (Some(7), Some("AB12")));
        assert_eq!(frames[1].0, b"{\"id\":8}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn messages_survive_any_chunking(values in prop::collection::vec(any_json(), 1..5), chunk in 1..40_usize) {
            let stream: String = values.iter().map(|value| format!("{}\0", json!({"params": [value]}))).collect();
            let read = frames(stream.as_bytes(), chunk, MAX_MESSAGE_BYTES).into_iter().map(|(mut bytes, size)| {
                parse::<[Value; 1]>(decode(&mut bytes, size).unwrap().params.unwrap().get()).unwrap()[0].clone()
            });
            prop_assert_eq!(read.collect::<Vec<_>>(), values);
        }

        #[test]
        fn any_javascript_string_is_read(units in prop::collection::vec(prop_oneof![0xD7F0..0xE010_u16, Just(0x5C), Just(0x75)], 0..12)) {
            let escape = |unit: &u16| match unit { 0x5C => r"\\".into(), 0x75 => "ud83d".into(), _ => format!(r"\u{unit:04x}") };
            let mut bytes = format!(r#"{{"params":"{}"}}"#, units.iter().map(escape).collect::<String>()).into_bytes();
            let size = bytes.len();
            let text: String = parse(decode(&mut bytes, size).unwrap().params.unwrap().get()).unwrap();
            prop_assert_eq!(text, String::from_utf16_lossy(&units).replace('u', "ud83d"));
        }

        #[test]
        fn garbage_is_reported(mut bytes in prop::collection::vec(any::<u8>(), 3..64)) {
            let size = bytes.len();
            prop_assert!(decode(&mut bytes, size).is_err());
        }
    }
}
