//! What `--offline`, stubs and `allow_hosts` keep from the network, and what they let through.

use std::net::{TcpListener, UdpSocket};

use crate::support::*;

fn socket_to(url: &str) -> String {
    format!(
        "tool('t', () => new Promise(resolve => Object.assign(new WebSocket('{url}'), {{ onmessage: ({{ data }}) => resolve(data), onerror: () => resolve('failed') }})))"
    )
}

#[test]
fn a_socket_is_seen_and_can_be_stubbed_or_blocked() {
    let report = judge(&[
        case(
            "stubbed",
            &socket_to("wss://feed.invalid/prices"),
            &[
                "call: { tool: t, result: hello }",
                "expect: { request: { url: 'wss://feed.invalid/*', count: 1 } }",
            ],
        )
        .with("stubs: { url: 'wss://feed.invalid/*', body: hello }"),
        case(
            "offline",
            &socket_to("wss://feed.invalid/prices"),
            &[
                "call: { tool: t, result: failed }",
                "expect: { request: { url: /prices, count: 0 } }",
            ],
        )
        .fails("mismatch", "feed.invalid"),
    ]);
    assert_eq!(
        runs_of(&report, "offline")[0]["blocked"],
        json!(["wss://feed.invalid"])
    );
}

#[test]
fn offline_allows_all_of_loopback_and_sends_nothing_by_webrtc() {
    let listener = TcpListener::bind("127.0.0.10:0").unwrap();
    let backend = Backend::on(listener, |_, stream| respond(stream, "200 OK", "real"));
    let stun = UdpSocket::bind("127.0.0.1:0").unwrap();
    let gathers = format!(
        "tool('t', async () => {{
            const peer = new RTCPeerConnection({{ iceServers: [{{ urls: 'stun:{}' }}] }});
            const found = [], done = new Promise(resolve => peer.onicecandidate = ({{ candidate }}) => candidate ? found.push(candidate.protocol) : resolve());
            peer.createDataChannel('a');
            await peer.setLocalDescription();
            await done;
            return found;
        }})",
        stun.local_addr().unwrap()
    );
    judge(&[
        case(
            "loopback",
            &format!(
                "tool('t', async () => (await fetch('{}')).text())",
                backend.url
            ),
            &["call: { tool: t, result: real }"],
        ),
        case("webrtc", &gathers, &["call: { tool: t, result: [] }"]),
    ]);
    stun.set_nonblocking(true).unwrap();
    assert!(stun.recv(&mut [0; 64]).is_err(), "a packet was sent");
}
