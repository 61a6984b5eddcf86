//! Two questions to nf_tables that cost no process: has anything changed, and is a table there?
//! The numbers are those of linux/netfilter/nf_tables.h.

use std::os::fd::OwnedFd;

use delonix_model::Fault;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use crate::node::{failed, lacks};

const SUBSYSTEM: u16 = 10 << 8;
const GET_TABLE: u16 = 1;
const GET_GENERATION: u16 = 16;
const GENERATION_ID: u16 = 1;
const TABLE_NAME: u16 = 1;
const TABLE_FLAGS: u16 = 2;
const DORMANT: u32 = 1;
const REQUEST: u16 = 1;
const ERROR: u16 = 2;
/// An nlmsghdr and an nfgenmsg.
const HEADERS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum TableState {
    Absent,
    Dormant,
    Active,
}

pub struct Netfilter(OwnedFd);

impl Netfilter {
    /// It stays in the network namespace where it was opened.
    pub fn open() -> Result<Self, Fault> {
        let (family, protocol) = (AddressFamily::NETLINK, Some(net::netlink::NETFILTER));
        let socket = net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol);
        socket.map(Self).map_err(explain)
    }

    /// Each transaction that changes any table adds one.
    pub fn generation(&self) -> Result<u32, Fault> {
        self.ask(GET_GENERATION, 0, &[], GENERATION_ID).map_err(explain)
    }

    /// `family` is an `NFPROTO_` number.
    pub fn table(&self, family: u8, name: &str) -> Result<TableState, Fault> {
        let name = [name.as_bytes(), &[0]].concat();
        let length = (4 + name.len() as u16).to_ne_bytes();
        let attribute = [&length[..], &TABLE_NAME.to_ne_bytes(), &name].concat();
        match self.ask(GET_TABLE, family, &attribute, TABLE_FLAGS) {
            Ok(flags) => {
                Ok(if flags & DORMANT == 0 { TableState::Active } else { TableState::Dormant })
            }
            Err(Errno::NOENT) => Ok(TableState::Absent),
            Err(error) => Err(explain(error)),
        }
    }

    /// Sends one message, and gives one number of the answer.
    fn ask(&self, message: u16, family: u8, attributes: &[u8], wanted: u16) -> Result<u32, Errno> {
        let length = ((HEADERS + attributes.len()) as u32).to_ne_bytes();
        let (message, flags) = ((SUBSYSTEM | message).to_ne_bytes(), REQUEST.to_ne_bytes());
        let request = [&length[..], &message, &flags, &[0; 8], &[family, 0, 0, 0], attributes];
        net::send(&self.0, &request.concat(), SendFlags::empty())?;
        let mut buffer = [0; 1024];
        let receive = || net::recv(&self.0, &mut buffer[..], RecvFlags::empty()).map(|it| it.0);
        let length = rustix::io::retry_on_intr(receive)?;
        let answer = buffer.get(..length).unwrap_or_default();
        if u16::from_ne_bytes(bytes(answer, 4)?) == ERROR {
            return Err(Errno::from_raw_os_error(-i32::from_ne_bytes(bytes(answer, 16)?)));
        }
        let mut at = HEADERS;
        while u16::from_ne_bytes(bytes(answer, at + 2)?) != wanted {
            at += usize::from(u16::from_ne_bytes(bytes(answer, at)?)).max(4).next_multiple_of(4);
        }
        bytes(answer, at + 4).map(u32::from_be_bytes)
    }
}

fn bytes<const N: usize>(message: &[u8], at: usize) -> Result<[u8; N], Errno> {
    message.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::BADMSG)
}

fn explain(error: Errno) -> Fault {
    match error {
        Errno::PERM => lacks("needs CAP_NET_ADMIN for the firewall", "run delonix-host with it"),
        Errno::PROTONOSUPPORT | Errno::INVAL | Errno::OPNOTSUPP => {
            lacks("needs nftables in the kernel", "load it with `modprobe nf_tables`")
        }
        _ => failed("ask the kernel about its firewall", error),
    }
}
