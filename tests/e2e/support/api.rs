//! A test's own way to a server's JSON API, which does not go through the binary.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Api {
    pub address: String,
    pub base: &'static str,
    /// The header that holds the credential, with its name.
    pub credential: String,
}

impl Api {
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, self.base)
    }

    /// `request` is "METHOD PATH". In HTTP/1.0, an answer is all that comes until the end.
    fn send(&self, request: &str, body: &str) -> (u16, String) {
        let Self { address, base, credential } = self;
        let (method, path) = request.split_once(' ').unwrap();
        let text = format!(
            "{method} {base}{path} HTTP/1.0\r\nHost: {address}\r\n{credential}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        stream.write_all(text.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
    }

    /// Must succeed. An empty answer is null.
    #[track_caller]
    pub fn call(&self, request: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, answer) = self.send(request, &body);
        assert!((200..300).contains(&status), "{request} answered {status}: {answer}");
        serde_json::from_str(&answer).unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null)
    }

    pub fn status(&self, path: &str) -> u16 {
        self.send(&format!("GET {path}"), "").0
    }
}

/// The text at a JSON Pointer in each item of a list, sorted.
pub fn each(list: &Value, pointer: &str) -> Vec<String> {
    let text = |item: &Value| item.pointer(pointer).unwrap().as_str().unwrap().to_owned();
    let mut texts: Vec<_> = list.as_array().unwrap().iter().map(text).collect();
    texts.sort();
    texts
}
