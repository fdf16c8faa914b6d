//! A loopback HTTP server that a test scripts byte by byte.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        mpsc::{Receiver, channel},
    },
    thread,
};

use super::*;

pub struct Backend {
    pub url: String,
    heads: Receiver<String>,
}

impl Backend {
    /// `answer` gets each request's path, and writes the whole response.
    pub fn new(answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), answer)
    }

    pub fn on(
        listener: TcpListener,
        answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static,
    ) -> Self {
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, heads) = channel();
        let answer = Arc::new(answer);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, sender) = (answer.clone(), sender.clone());
                thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head = lines
                        .take_while(|line| !line.is_empty())
                        .collect::<Vec<_>>()
                        .join("\n");
                    if let Some(path) = head.split(' ').nth(1) {
                        let _ = sender.send(head.clone());
                        answer(path, &mut stream);
                    }
                });
            }
        });
        Self { url, heads }
    }

    /// Answers every request with one page.
    pub fn serving(content: &str) -> Self {
        let page = page(content);
        Self::new(move |_, stream| respond(stream, "200 OK", &page))
    }

    /// Waits for a request whose head holds `part`, and returns that head.
    pub fn awaits(&self, part: &str) -> String {
        std::iter::repeat_with(|| self.heads.recv_timeout(PATIENCE).unwrap())
            .find(|head| head.contains(part))
            .unwrap()
    }

    /// The heads of the requests since the last look.
    pub fn heard(&self) -> Vec<String> {
        self.heads.try_iter().collect()
    }
}

/// `status` may be followed by further header lines.
pub fn respond(stream: &mut TcpStream, status: &str, body: &str) {
    let usual = "content-type: text/html\r\naccess-control-allow-origin: *\r\nconnection: close";
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\n{usual}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
}

/// Keeps a request unanswered until its sender gives up.
pub fn hang(stream: &mut TcpStream) {
    let _ = std::io::copy(stream, &mut std::io::sink());
}
