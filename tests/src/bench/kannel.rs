//! Kannel on the same machine: HTTP in, its file store, and SMPP out to a sink that takes everything.

use std::cell::Cell;
use std::process::Stdio;
use std::rc::Rc;

use futures::future::join_all;
use hongyan_tests::servers::Server;
use hongyan_tests::{eventually, free_ports, http};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::Instant;

use crate::table::{Table, Target, median_of_three};

const MESSAGES: u32 = 50_000;
const CONNECTIONS: usize = 64;
const SUBMIT_SM: u32 = 4;
const DELIVER_SM: u32 = 5;
const RESPONSE: u32 = 1 << 31;

pub async fn measure(table: &mut Table) {
    println!("Kannel, which does not sync its store");
    let median = async |has_receipts| {
        median_of_three(async || LocalSet::new().run_until(run(has_receipts)).await).await
    };
    table.show("kannel_life_per_s", median(true).await, Target::None);
    table.show("kannel_accept_per_s", median(false).await, Target::None);
}

/// How many have arrived somewhere, and when the last did.
type Arrivals = Rc<Cell<(u32, Option<Instant>)>>;

fn arrive(arrivals: &Arrivals) -> u32 {
    arrivals.replace((arrivals.get().0 + 1, Some(Instant::now()))).0 + 1
}

/// Gives lives a second with receipts, and else accepts a second.
async fn run(has_receipts: bool) -> f64 {
    let (folder, redis) = (tempfile::tempdir().unwrap(), Server::start("redis", &[]).await);
    let first = free_ports(5);
    let [admin, boxes, api, smsc, callback] = std::array::from_fn(|index| first + index as u16);
    // One thread for each bind waits on Redis, so receipts go fastest over several.
    let binds = if has_receipts { 8 } else { 1 };
    let mut configuration = include_str!("kannel.conf").to_owned();
    let ports = [("ADMIN", admin), ("BOXES", boxes), ("API", api), ("SMSC", smsc)];
    for (name, number) in ports.into_iter().chain([("REDIS", redis.port), ("BINDS", binds)]) {
        configuration = configuration.replace(name, &number.to_string());
    }
    std::fs::write(folder.path().join("kannel.conf"), configuration).unwrap();
    let (submitted, reported) = (Arrivals::default(), Arrivals::default());
    serve(smsc, &submitted, answer_smpp).await;
    serve(callback, &reported, answer_http).await;

    let start = async |program: &str, port: u16| -> Child {
        let mut command = Command::new(program);
        command.args(["-v", "2", "kannel.conf"]).current_dir(folder.path()).kill_on_drop(true);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect(program);
        let is_open = async || (program, TcpStream::connect(("127.0.0.1", port)).await.is_ok());
        eventually(is_open, |(_, is_open)| *is_open).await;
        child
    };
    let _boxes = [start("bearerbox", admin).await, start("smsbox", api).await];
    let url = format!("http://127.0.0.1:{admin}/status.txt?password=bench");
    let status = async || http().get(&url).send().await.unwrap().text().await.unwrap();
    eventually(status, |it| {
        it.matches("(online").count() >= binds.into() && it.contains("smsbox:")
    })
    .await;

    let receipt = format!("&dlr-mask=3&dlr-url=http%3A%2F%2F127.0.0.1%3A{callback}%2F");
    let (serials, began) = (Cell::new(0), Instant::now());
    let options = if has_receipts { &receipt } else { "" };
    join_all((0..CONNECTIONS).map(|_| keep_sending(api, options, &serials))).await;
    let accepted_at = Instant::now();
    let counted = if has_receipts { &reported } else { &submitted };
    let (_, last) = eventually(async || counted.get(), |(count, _)| *count >= MESSAGES).await;
    let ended = if has_receipts { last.unwrap() } else { accepted_at };
    f64::from(MESSAGES) / (ended - began).as_secs_f64()
}

async fn keep_sending(port: u16, options: &str, serials: &Cell<u32>) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let mut answer = Vec::with_capacity(1024);
    while serials.get() < MESSAGES {
        let request = format!(
            "GET /cgi-bin/sendsms?username=bench&password=bench&from=10690&to=86139{:08}\
             &text=Your+order+A17+is+on+its+way.{options} HTTP/1.1\r\nHost: kannel\r\n\r\n",
            serials.replace(serials.get() + 1)
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        answer.clear();
        while !answer.ends_with(b" delivery") {
            assert_ne!(stream.read_buf(&mut answer).await.unwrap(), 0, "Kannel hung up");
            assert!(answer.starts_with(b"HTTP/1.1 202"), "{}", String::from_utf8_lossy(&answer));
        }
    }
}

/// Answers the first request among some bytes, and gives its length, if it is all there.
type Answerer = fn(&[u8], &mut Vec<u8>, &Arrivals) -> Option<usize>;

async fn serve(port: u16, arrivals: &Arrivals, answer: Answerer) {
    let (listener, arrivals) = (TcpListener::bind(("127.0.0.1", port)).await, arrivals.clone());
    let converse = async move |mut stream: TcpStream, arrivals: Arrivals| -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        let mut heard = Vec::with_capacity(1 << 16);
        while stream.read_buf(&mut heard).await? > 0 {
            let (mut said, mut used) = (Vec::new(), 0);
            while let Some(length) = answer(&heard[used..], &mut said, &arrivals) {
                used += length;
            }
            heard.drain(..used);
            stream.write_all(&said).await?;
        }
        Ok(())
    };
    spawn_local(async move {
        let listener = listener.unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            let arrivals = arrivals.clone();
            spawn_local(async move { converse(stream, arrivals).await });
        }
    });
}

fn answer_http(heard: &[u8], said: &mut Vec<u8>, arrivals: &Arrivals) -> Option<usize> {
    let length = heard.windows(4).position(|it| it == b"\r\n\r\n")? + 4;
    arrive(arrivals);
    said.extend(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nOK");
    Some(length)
}

fn answer_smpp(heard: &[u8], said: &mut Vec<u8>, arrivals: &Arrivals) -> Option<usize> {
    let word = |index: usize| Some(u32::from_be_bytes(*heard.get(index * 4..)?.first_chunk()?));
    let (length, command, sequence) = (word(0)? as usize, word(1)?, word(3)?);
    let body = heard.get(16..length)?;
    let mut say = |command: u32, sequence: u32, body: &[u8]| {
        said.extend([body.len() as u32 + 16, command, 0, sequence].map(u32::to_be_bytes).concat());
        said.extend(body);
    };
    match command {
        SUBMIT_SM => {
            let id = arrive(arrivals);
            say(command | RESPONSE, sequence, format!("{id}\0").as_bytes());
            // Each of its strings ends in a zero, and has this many single bytes before it.
            let mut rest = body;
            let [_, from, to, _, _] = [0, 2, 2, 3, 0].map(|singles| {
                let end = singles + rest[singles..].iter().position(|it| *it == 0).unwrap();
                rest.split_off(..=end).unwrap()
            });
            if rest[0] & 1 == 1 {
                let text = format!(
                    "id:{id} sub:001 dlvrd:001 submit date:2701010000 done date:2701010000 \
                     stat:DELIVRD err:000 text:"
                );
                let flags = [4, 0, 0, 0, 0, 0, 0, 0, 0, text.len() as u8];
                say(DELIVER_SM, id, &[b"\0", to, from, &flags, text.as_bytes()].concat());
            }
        }
        // The three kinds of bind.
        1 | 2 | 9 => say(command | RESPONSE, sequence, b"sink\0"),
        ..RESPONSE => say(command | RESPONSE, sequence, b""),
        _ => {}
    }
    Some(length)
}
