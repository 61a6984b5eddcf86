//! A disk with a volatile cache, served to qemu by the Network Block Device protocol.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use crate::model::dice::Dice;

const BLOCK: usize = 4096;
const OPTION_EXPORT_NAME: u64 = 1;
const UNSUPPORTED: u32 = 1 << 31 | 1;
/// It has flags, and takes a flush. A forced write it does not take, so qemu flushes after one.
const FEATURES: u16 = 0b101;
const READ: u64 = 0;
const WRITE: u64 = 1;
const FLUSH: u64 = 3;

#[derive(Default)]
pub struct Disk {
    /// What a read sees.
    bytes: Vec<u8>,
    /// What has been flushed.
    platter: Vec<u8>,
    /// The blocks that were written since, each with its offset.
    cache: Vec<(usize, Vec<u8>)>,
    /// How many writes and flushes it has done.
    pub requests: usize,
    /// It does no more than so many.
    pub last_request: Option<usize>,
    pub is_off: bool,
}

impl Disk {
    pub fn holding(bytes: Vec<u8>) -> Self {
        Self { platter: bytes.clone(), bytes, ..Self::default() }
    }

    /// Half of the time the whole cache is lost, and else any of its blocks.
    pub fn lose_power(&mut self, dice: &mut Dice) {
        let loses_all = dice.one_in(2);
        self.cache.retain(|_| !loses_all && dice.one_in(2));
        self.flush();
        *self = Self::holding(std::mem::take(&mut self.platter));
    }

    fn flush(&mut self) {
        for (offset, block) in self.cache.drain(..) {
            self.platter[offset..][..block.len()].copy_from_slice(&block);
        }
    }

    /// `None` once it is off.
    fn answer(
        &mut self,
        command: u64,
        offset: usize,
        length: usize,
        data: &[u8],
    ) -> Option<Vec<u8>> {
        if command == READ {
            return Some(self.bytes[offset..][..length].into());
        }
        self.is_off |= self.last_request == Some(self.requests);
        match command {
            _ if self.is_off => return None,
            WRITE => {
                self.bytes[offset..][..length].copy_from_slice(data);
                self.cache.extend((offset..).step_by(BLOCK).zip(data.chunks(BLOCK).map(Vec::from)));
            }
            FLUSH => self.flush(),
            _ => return None,
        }
        self.requests += 1;
        Some(Vec::new())
    }
}

fn bytes(stream: &mut UnixStream, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

/// Big-endian, of these widths.
fn numbers<const N: usize>(stream: &mut UnixStream, widths: [u64; N]) -> io::Result<[u64; N]> {
    let mut all = bytes(stream, widths.iter().sum())?.into_iter();
    Ok(widths.map(|width| {
        all.by_ref().take(width as usize).fold(0, |sum, byte| sum << 8 | u64::from(byte))
    }))
}

/// Until the other side has gone.
pub fn serve(mut stream: UnixStream, disk: &Mutex<Disk>) -> io::Result<()> {
    // The fixed new style of handshake, without its padding.
    stream.write_all(b"NBDMAGICIHAVEOPT\0\x03")?;
    numbers(&mut stream, [4])?;
    loop {
        let [_, option, length] = numbers(&mut stream, [8, 4, 4])?;
        bytes(&mut stream, length)?;
        if option == OPTION_EXPORT_NAME {
            break;
        }
        stream.write_all(&0x0003_e889_0455_65a9_u64.to_be_bytes())?;
        stream.write_all([option as u32, UNSUPPORTED, 0].map(u32::to_be_bytes).as_flattened())?;
    }
    stream.write_all(&disk.lock().unwrap().bytes.len().to_be_bytes())?;
    stream.write_all(&FEATURES.to_be_bytes())?;
    loop {
        let [_, _, command, cookie, offset, length] = numbers(&mut stream, [4, 2, 2, 8, 8, 4])?;
        let data = bytes(&mut stream, if command == WRITE { length } else { 0 })?;
        let answer = disk.lock().unwrap().answer(command, offset as usize, length as usize, &data);
        if let Some(answer) = answer {
            stream.write_all(
                &[&b"\x67\x44\x66\x98\0\0\0\0"[..], &cookie.to_be_bytes(), &answer].concat(),
            )?;
        }
    }
}
