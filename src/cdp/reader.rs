//! Turns the pipe's bytes into messages. One that cannot be read is still attributed to its owner.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use crate::model::replace_lone_surrogates;

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// A message's id is at its start and its session at its end.
const EDGE_BYTES: usize = 128;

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

/// Reads one message into `bytes`, keeping only the edges of one over `limit`. Returns its true
/// size.
pub async fn next_frame(
    pipe: &mut (impl AsyncBufRead + Unpin),
    bytes: &mut Vec<u8>,
    limit: usize,
) -> Option<usize> {
    let mut size = 0;
    loop {
        let chunk = pipe
            .fill_buf()
            .await
            .ok()
            .filter(|chunk| !chunk.is_empty())?;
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
    static METHOD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\{"method":"([A-Za-z.]+)""#).unwrap());
    static SESSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""sessionId":"([0-9A-Z]+)"\}$"#).unwrap());
    replace_lone_surrogates(bytes);
    let bytes = &*bytes;
    let message = match size == bytes.len() {
        true => serde_json::from_slice(bytes).map_err(|error| error.to_string()),
        false => Err(format!(
            "it is {} MiB, and the limit is {} MiB",
            size >> 20,
            MAX_MESSAGE_BYTES >> 20
        )),
    };
    let field =
        |pattern: &Regex| Some(String::from_utf8_lossy(&pattern.captures(bytes)?[1]).into_owned());
    message.map_err(|cause| Unreadable {
        id: field(&ID).and_then(|id| id.parse().ok()),
        session_id: field(&SESSION),
        method: field(&METHOD),
        cause,
    })
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        model::parse_deep,
        testing::{any_json, seeded},
    };

    fn frames(stream: &[u8], chunk: usize, limit: usize) -> Vec<(Vec<u8>, usize)> {
        let mut pipe = tokio::io::BufReader::with_capacity(chunk, stream);
        std::iter::from_fn(|| {
            let mut bytes = Vec::new();
            let size = next_frame(&mut pipe, &mut bytes, limit)
                .now_or_never()
                .unwrap()?;
            Some((bytes, size))
        })
        .collect()
    }

    #[test]
    fn a_message_over_the_limit_keeps_its_owner_and_spares_the_next() {
        let stream = format!(
            "{}\0{{\"id\":8}}\0",
            json!({"id": 7, "result": "x".repeat(5000), "sessionId": "AB12"})
        );
        let mut frames = frames(stream.as_bytes(), 64, 1000);
        let (bytes, size) = &mut frames[0];
        let unreadable = decode(bytes, *size).err().unwrap();
        assert_eq!(
            (unreadable.id, unreadable.session_id.as_deref()),
            (Some(7), Some("AB12"))
        );
        assert_eq!(frames[1].0, b"{\"id\":8}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn messages_survive_any_chunking(values in prop::collection::vec(any_json(), 1..5), chunk in 1..40_usize) {
            let stream: String = values.iter().map(|value| format!("{}\0", json!({"params": [value]}))).collect();
            let read = frames(stream.as_bytes(), chunk, MAX_MESSAGE_BYTES).into_iter().map(|(mut bytes, size)| {
                parse_deep::<[Value; 1]>(decode(&mut bytes, size).unwrap().params.unwrap().get()).unwrap()[0].clone()
            });
            prop_assert_eq!(read.collect::<Vec<_>>(), values);
        }

        #[test]
        fn any_javascript_string_is_read(units in prop::collection::vec(prop_oneof![0xD7F0..0xE010_u16, Just(0x5C), Just(0x75)], 0..12)) {
            let escape = |unit: &u16| match unit { 0x5C => r"\\".into(), 0x75 => "ud83d".into(), _ => format!(r"\u{unit:04x}") };
            let mut bytes = format!(r#"{{"params":"{}"}}"#, units.iter().map(escape).collect::<String>()).into_bytes();
            let size = bytes.len();
            let text: String = parse_deep(decode(&mut bytes, size).unwrap().params.unwrap().get()).unwrap();
            prop_assert_eq!(text, String::from_utf16_lossy(&units).replace('u', "ud83d"));
        }

        #[test]
        fn garbage_is_reported(mut bytes in prop::collection::vec(any::<u8>(), 3..64)) {
            let size = bytes.len();
            prop_assert!(decode(&mut bytes, size).is_err());
        }
    }
}
