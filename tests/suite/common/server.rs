//! A small HTTP server on this machine, for the faults that a real one cannot be made to have.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

pub struct Server {
    /// `127.0.0.1:PORT`.
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// A whole response. `headers` end in `\r\n`.
pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

impl Server {
    /// `answer` gets a request's path and its whole head, and gives the bytes to send.
    pub fn start(mut answer: impl FnMut(&str, &str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                if !reader
                    .fill_buf()
                    .is_ok_and(|start| start.first().is_some_and(u8::is_ascii_uppercase))
                {
                    continue;
                }
                let lines: Vec<_> = reader
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let (path, head) =
                    (lines[0].split(' ').nth(1).unwrap_or_default(), lines.join("\n"));
                requests.lock().unwrap().push(head.clone());
                let _ = stream.write_all(&answer(path, &head));
            }
        });
        server
    }

    /// How many requests held `text`.
    pub fn count(&self, text: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| head.contains(text)).count()
    }
}
