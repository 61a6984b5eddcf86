//! Reading a response's body, within the limits.

use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering};

use delonix_model::{Code, Fault};
use delonix_runtime::{MIB, size};
use flate2::read::MultiGzDecoder;
use reqwest::header::CONTENT_ENCODING;

const LIST_BYTES: u64 = 128 * MIB;

/// Counts the bodies of one list of requests, which are all held at once.
#[derive(Default)]
pub struct BodyBudget(AtomicU64);

pub enum Unread {
    Broken(reqwest::Error),
    /// Its message has no subject.
    Refused(Fault),
}

pub async fn read(
    mut response: reqwest::Response,
    limit: u64,
    budget: &BodyBudget,
) -> Result<Vec<u8>, Unread> {
    let coding = response.headers().get_all(CONTENT_ENCODING).iter();
    let coding: Vec<_> = coding.map(|it| it.as_bytes().to_ascii_lowercase()).collect();
    within(response.content_length().unwrap_or(0), limit)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Unread::Broken)? {
        body.extend_from_slice(&chunk);
        within(body.len() as u64, limit)?;
    }
    let body = match coding.concat().as_slice() {
        _ if body.is_empty() => body,
        b"" | b"identity" => body,
        b"gzip" | b"x-gzip" => unzip(&body, limit)?,
        _ => return Err(bad("has a content encoding that was not asked for")),
    };
    let (length, most) = (body.len() as u64, LIST_BYTES.max(limit));
    let take = |used: u64| used.checked_add(length).filter(|sum| *sum <= most);
    budget.0.try_update(Ordering::Relaxed, Ordering::Relaxed, take).map_err(|_| {
        let message = format!("takes the answers to one list past the limit of {}", size(most));
        Unread::Refused(Fault::failed(Code::ResponseTooLarge, message))
    })?;
    Ok(body)
}

fn unzip(zipped: &[u8], limit: u64) -> Result<Vec<u8>, Unread> {
    let mut body = Vec::new();
    let mut decoder = MultiGzDecoder::new(zipped).take(limit.saturating_add(1));
    decoder.read_to_end(&mut body).map_err(|_| bad("is not the gzip that it claims to be"))?;
    within(body.len() as u64, limit).map(|()| body)
}

fn within(length: u64, limit: u64) -> Result<(), Unread> {
    if length <= limit {
        return Ok(());
    }
    let message = format!("is larger than the limit of {}", size(limit));
    let help = "to allow more, raise `limits.response` in delonix.yaml";
    Err(Unread::Refused(Fault::failed(Code::ResponseTooLarge, message).with_help(help)))
}

fn bad(message: &str) -> Unread {
    Unread::Refused(Fault::failed(Code::BadResponse, message))
}
