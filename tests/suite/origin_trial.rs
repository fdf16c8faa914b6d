//! Origin trial tokens, signed with a key that the browser is told to trust.

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer, SigningKey};

use crate::support::*;

fn key() -> SigningKey {
    SigningKey::from_bytes(&[7; 32])
}

pub fn trusting() -> String {
    format!(
        "--browser-arg=--origin-trial-public-key={}",
        BASE64_STANDARD.encode(key().verifying_key())
    )
}

pub fn token_for(origin: &str, feature: &str, days: i64) -> String {
    let expiry = jiff::Timestamp::now().as_second() + days * 86_400;
    signed(&json!({"origin": origin, "feature": feature, "expiry": expiry}))
}

fn signed(payload: &Value) -> String {
    let payload = payload.to_string();
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    let signature = key()
        .sign(&[&[3], &length[..], payload.as_bytes()].concat())
        .to_bytes();
    BASE64_STANDARD.encode([&[3], &signature[..], &length, payload.as_bytes()].concat())
}

fn with_meta(token: &str) -> String {
    page("tool('t')").replace(
        "<title>",
        &format!(r#"<meta http-equiv="origin-trial" content="{token}"><title>"#),
    )
}

/// Serves a token for its own origin: in a header at `/header`, in a `<meta>` at `/meta`, and
/// nowhere else.
fn deployed() -> Backend {
    Backend::new(|path, stream| {
        let token = token_for(
            &format!("http://{}", stream.local_addr().unwrap()),
            "WebMCP",
            90,
        );
        match path {
            "/header" => respond(
                stream,
                &format!("200 OK\r\norigin-trial: {token}"),
                &page("tool('t')"),
            ),
            "/meta" => respond(stream, "200 OK", &with_meta(&token)),
            _ => respond(stream, "200 OK", &page("tool('t')")),
        }
    })
}

#[test]
fn only_a_token_gives_a_visitor_tools_and_sem_stays_off() {
    let backend = deployed();
    let open = |path: &str| format!("open: {}{path}", backend.url);
    let (call, none) = ("call: { tool: t, result: done }", "tools: { exactly: [] }");
    Project::new().judge(
        &trusting(),
        &[
            case("header", "", &[&open("/header"), call])
                .with("modes: visitante")
                .shows("native"),
            case(
                "meta",
                "",
                &[&open("/meta"), call, "registration: { count: 1 }"],
            )
            .with("modes: visitante"),
            case("none", "", &[&open("/none"), none])
                .with("modes: visitante")
                .shows("absent"),
            case("forced-off", "", &[&open("/header"), none])
                .with("modes: sem")
                .shows("absent"),
        ],
    );
}

#[test]
fn check_says_whether_real_visitors_get_the_tools() {
    let backend = deployed();
    let project = Project::new();
    let check = |path: &str, flags: &str| {
        project.run(&format!(
            "check {0}{path} --production-origin {0} {flags}",
            backend.url
        ))
    };
    check("/meta", &trusting())
        .exits(0)
        .says(&["get 1 of 1 tool", "0 warnings"]);
    check("/header", "").exits(1).says(&[
        "get 0 of 1 tool",
        "error[origin-trial]",
        "InvalidSignature",
    ]);
    check("/none", "")
        .exits(0)
        .says(&["warning[origin-trial]", "has no origin trial token"]);
}

#[test]
fn tokens_are_held_against_the_production_origin() {
    let shop = "https://shop.example:443";
    let project = Project::new();
    let pages = [
        ("good", token_for(shop, "WebMCP", 90), ""),
        (
            "soon",
            token_for(shop, "WebMCP", 10),
            "warning\nthe origin trial token expires on",
        ),
        (
            "feature",
            token_for(shop, "Other", 90),
            "error\nno origin trial token is usable: a token is for the feature `Other`",
        ),
        (
            "origin",
            token_for("https://other.example:443", "WebMCP", 90),
            "not https://shop.example",
        ),
    ];
    for (name, token, _) in &pages {
        project.page(name, &with_meta(token));
    }
    let report = project.report(
        &format!(
            "check site --production-origin https://shop.example {}",
            trusting()
        ),
        1,
    );
    for (name, _, words) in pages {
        assert_eq!(
            findings_on(&report, name).len(),
            usize::from(!words.is_empty()),
            "{name}"
        );
        assert_holds(&flattened(&json!(findings_on(&report, name))), &[words]);
    }
    project
        .run(&format!(
            "check site/origin.html --deny-warnings {}",
            trusting()
        ))
        .exits(0);
}

/// Each page puts a token for its own origin somewhere else.
fn placed_tokens() -> Backend {
    Backend::new(|path, stream| {
        let origin = format!("http://{}", stream.local_addr().unwrap());
        let token = token_for(&origin, "WebMCP", 90);
        let expiry = jiff::Timestamp::now().as_second() + 90 * 86_400;
        let third_party = signed(
            &json!({"origin": origin, "feature": "WebMCP", "expiry": expiry, "isThirdParty": true}),
        );
        let tag = format!(r#"<meta http-equiv="origin-trial" content="{token}">"#);
        let adding = |token: &str| {
            format!(
                "document.head.append(Object.assign(document.createElement('meta'), {{ httpEquiv: 'origin-trial', content: '{token}' }}));"
            )
        };
        let body = match path {
            "/head" => with_meta(&token),
            "/third-party" => with_meta(&third_party),
            "/add.js" => adding(&third_party),
            "/third-party-script" => {
                page("<script src=/add.js></script><script>tool('t')</script>")
            }
            "/body" => page(&format!("{tag}<script>tool('t')</script>")),
            "/added-early" => page(&format!("{} tool('t')", adding(&token))),
            "/added-late" => page(&format!("tool('t'); {}", adding(&token))),
            "/padded" => with_meta(&format!(" {token}\n")),
            "/wrapped" => with_meta(&format!("{}\n{}", &token[..40], &token[40..])),
            _ => String::new(),
        };
        respond(stream, "200 OK", &body);
    })
}

#[test]
fn a_token_is_judged_as_the_browser_judges_it() {
    let backend = placed_tokens();
    let project = Project::new();
    let pages = [
        ("head", ""),
        ("third-party", "third-party"),
        ("third-party-script", ""),
        ("body", "outside the <head>"),
        ("added-early", ""),
        ("added-late", "after the script"),
        ("padded", "white space"),
        ("wrapped", "white space"),
    ];
    // With no flag, only the token can give the page its tool. This is the browser's own verdict.
    let visits = pages.map(|(page, fault)| {
        let open = format!("open: {}/{page}", backend.url);
        let tools = format!(
            "tools: {{ exactly: [{}] }}",
            if fault.is_empty() { "t" } else { "" }
        );
        case(page, "", &[&open, &tools]).with("modes: visitor")
    });
    project.judge(&trusting(), &visits);
    for (page, fault) in pages {
        let checked = project.run(&format!(
            "check {0}/{page} --production-origin {0} {1}",
            backend.url,
            trusting()
        ));
        match fault {
            "" => checked.never_says(&["[origin-trial]"]),
            _ => checked.says(&["error[origin-trial]", fault]),
        };
    }
}
