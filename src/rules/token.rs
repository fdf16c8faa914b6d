//! Origin trial tokens: a version byte, a signature, a length, and JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use url::Url;

const SIGNATURE_BYTES: usize = 64;

/// The decoded content of an origin trial token.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub origin: String,
    pub feature: String,
    /// Unix seconds.
    pub expiry: i64,
    #[serde(default)]
    pub is_subdomain: bool,
    #[serde(default)]
    pub is_third_party: bool,
}

impl Token {
    /// The signature is the browser's to verify.
    pub fn decode(text: &str) -> Result<Self, &'static str> {
        let bytes = BASE64_STANDARD.decode(text).map_err(|_| {
            if text.contains(char::is_whitespace) {
                "it holds white space"
            } else {
                "it is not base64"
            }
        })?;
        let (length, payload) = bytes
            .get(1 + SIGNATURE_BYTES..)
            .and_then(<[u8]>::split_first_chunk)
            .ok_or("it is too short")?;
        if !matches!(bytes[0], 2 | 3) {
            return Err("its version is unknown");
        }
        if usize::try_from(u32::from_be_bytes(*length)) != Ok(payload.len()) {
            return Err("it was cut or padded");
        }
        serde_json::from_slice(payload).map_err(|_| "it lacks an origin, a feature or an expiry")
    }

    pub fn covers(&self, site: &Url) -> bool {
        let Ok(own) = Url::parse(&self.origin) else {
            return false;
        };
        let (host, own_host) = (
            site.host_str().unwrap_or_default(),
            own.host_str().unwrap_or_default(),
        );
        own.scheme() == site.scheme()
            && own.port_or_known_default() == site.port_or_known_default()
            && (host == own_host || (self.is_subdomain && host.ends_with(&format!(".{own_host}"))))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn bytes(origin: &str, expiry: i64, is_subdomain: bool) -> Vec<u8> {
        let json =
            serde_json::json!({"origin": origin, "feature": "WebMCP", "expiry": expiry, "isSubdomain": is_subdomain})
                .to_string();
        [
            &[3][..],
            &[0; 64],
            &u32::try_from(json.len()).unwrap().to_be_bytes(),
            json.as_bytes(),
        ]
        .concat()
    }

    #[test]
    fn a_token_covers_its_origin_and_subdomains_only_if_it_says_so() {
        let covers = |subdomains, site: &str| {
            let token = Token::decode(&BASE64_STANDARD.encode(bytes(
                "https://shop.example:443",
                0,
                subdomains,
            )))
            .unwrap();
            token.covers(&site.parse().unwrap())
        };
        assert!(covers(false, "https://shop.example") && covers(true, "https://www.shop.example"));
        assert!(
            !covers(false, "https://www.shop.example") && !covers(true, "https://myshop.example")
        );
        assert!(!covers(true, "http://shop.example") && !covers(true, "https://shop.example:8443"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_whole_token_decodes_and_a_cut_one_does_not(origin in ".{0,30}", expiry in any::<i64>(), cut in any::<prop::sample::Index>()) {
            let bytes = bytes(&origin, expiry, false);
            let token = Token::decode(&BASE64_STANDARD.encode(&bytes)).unwrap();
            prop_assert_eq!((token.origin, token.expiry), (origin, expiry));
            prop_assert!(Token::decode(&BASE64_STANDARD.encode(&bytes[..cut.index(bytes.len())])).is_err());
        }

        #[test]
        fn noise_is_refused(noise in prop::collection::vec(any::<u8>(), 0..200), text in ".{0,40}") {
            prop_assert!(Token::decode(&BASE64_STANDARD.encode(noise)).is_err());
            prop_assert!(Token::decode(&text).is_err());
        }
    }
}
