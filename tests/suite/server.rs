//! The server of folders keeps to its folder and to loopback.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::support::*;

#[test]
fn nothing_outside_the_folder_or_hidden_in_it_is_served() {
    let project = Project::new();
    project
        .write("site/index.html", "front")
        .write("site/a b/é.txt", "public")
        .write("outside.txt", "secret");
    project
        .write("site/.env", "secret")
        .write("site/.git/config", "secret");
    project
        .link("site/link.txt", "../outside.txt")
        .link("site/up", "..")
        .link("site/env.txt", ".env")
        .link("site/alias.html", "index.html");
    let mut server = project.start("serve site");
    let address = server
        .until("main: ")
        .trim()
        .trim_start_matches("main: http://")
        .trim_end_matches('/')
        .to_owned();
    let get = |path: &str, host: &str| {
        let (mut stream, mut response) = (TcpStream::connect(&address).unwrap(), String::new());
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    for (path, content) in [
        ("/", "front"),
        ("/alias.html", "front"),
        ("/a%20b/%C3%A9.txt", "public"),
    ] {
        assert_holds(&get(path, &address), &["200 OK", content]);
    }
    let outside = format!("/{}", project.path("outside.txt").display());
    let escapes = [
        "/../outside.txt",
        "/%2e%2e/outside.txt",
        "/..%2foutside.txt",
        "/%252e%252e/outside.txt",
        "/..%5coutside.txt",
    ];
    let hidden = [
        "/link.txt",
        "/up/outside.txt",
        "/.env",
        "/%2eenv",
        "/env.txt",
        "/.git/config",
        "/index.html%00",
        &outside,
    ];
    for path in escapes.iter().chain(&hidden) {
        assert!(get(path, &address).starts_with("HTTP/1.1 404"), "{path}");
    }
    assert_holds(&get("/", "localhost"), &["200 OK"]);
    assert_holds(&get("/", "rebound.invalid"), &["403 Forbidden"]);
    let port: u16 = address.rsplit(':').next().unwrap().parse().unwrap();
    assert_holds(
        &std::fs::read_to_string("/proc/net/tcp").unwrap(),
        &[&format!("0100007F:{port:04X} 00000000:0000 0A")],
    );
    server.stop(Signal::INT).exits(130);
}

#[test]
fn serve_prints_the_urls_of_the_kit() {
    let project = Project::new();
    let mut server = project.start("serve");
    assert_holds(
        &server.until("serving"),
        &["widget: http://127.0.0.1:", "/agendar.html"],
    );
    server.stop(Signal::TERM).exits(143);
}

#[test]
fn a_schemas_ref_is_never_fetched() {
    let backend = Backend::new(|_, stream| respond(stream, "200 OK", "{}"));
    let schema = format!(
        "{{ $schema: '{0}/meta', type: 'object', properties: {{ a: {{ $ref: '{0}/a.json' }} }} }}",
        backend.url
    );
    let project = Project::with(
        &format!("tool('t', undefined, {{ inputSchema: {schema} }})"),
        &["call: { tool: t, args: { a: 1 } }"],
    );
    project.run("run --update").exits(0);
    project.run("check site --call-read-only").exits(0);
    assert_eq!(backend.heard(), [""; 0]);
}
