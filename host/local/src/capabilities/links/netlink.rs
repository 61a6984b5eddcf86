//! A blocking conversation with the kernel, in the namespace where it was opened.

use std::io;

use delonix_linux::node::failed;
use delonix_model::Fault;
use rtnetlink::packet_core::{
    DecodeError, NLM_F_ACK, NLM_F_CREATE, NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_EXCL, NLM_F_REQUEST,
    NetlinkDeserializable, NetlinkHeader, NetlinkMessage, NetlinkPayload, NlasIterator,
    ParseableParametrized,
};
use rtnetlink::packet_route::RouteNetlinkMessage as Message;
use rtnetlink::packet_route::link::{LinkAttribute, LinkHeader, LinkMessage};
use rtnetlink::sys::protocols::NETLINK_ROUTE;
use rtnetlink::sys::{Socket, SocketAddr};

/// Makes something, and fails if it is there.
pub const NEW: u16 = NLM_F_CREATE | NLM_F_EXCL;
const RTM_NEWLINK: u16 = 16;
const LINK_HEADER_BYTES: usize = 16;
const DUMP_TRIES: usize = 50;

pub struct Netlink(Socket);

impl Netlink {
    pub fn open() -> Result<Self, Fault> {
        let socket = Socket::new(NETLINK_ROUTE);
        let socket = socket.and_then(|it| it.connect(&SocketAddr::new(0, 0)).map(|()| it));
        socket.map(Self).map_err(|error| failed("open a netlink socket", error))
    }

    pub fn ask(&self, request: Message, flags: u16) -> io::Result<()> {
        self.exchange(request, flags | NLM_F_ACK).map(drop)
    }

    /// A dump that a change cut across may lack entries, so it is asked for again.
    pub fn dump(&self, request: &Message) -> io::Result<Vec<Message>> {
        for _ in 0..DUMP_TRIES {
            if let Some(messages) = self.exchange(request.clone(), NLM_F_DUMP)? {
                return Ok(messages);
            }
        }
        Err(io::Error::other("they keep changing"))
    }

    fn exchange(&self, request: Message, flags: u16) -> io::Result<Option<Vec<Message>>> {
        let mut request = NetlinkMessage::from(request);
        request.header.flags = flags | NLM_F_REQUEST;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        self.0.send(&bytes, 0)?;

        let (mut messages, mut is_whole) = (Vec::new(), true);
        loop {
            let (datagram, _) = self.0.recv_from_full()?;
            let mut rest = datagram.as_slice();
            while !rest.is_empty() {
                let reply =
                    NetlinkMessage::<Lenient>::deserialize(rest).map_err(io::Error::other)?;
                let length = (reply.header.length as usize).next_multiple_of(4);
                rest = rest.get(length..).unwrap_or_default();
                is_whole &= reply.header.flags & NLM_F_DUMP_INTR == 0;
                match reply.payload {
                    NetlinkPayload::InnerMessage(Lenient(message)) => messages.push(message),
                    NetlinkPayload::Error(error) if error.code.is_some() => {
                        return Err(error.into());
                    }
                    NetlinkPayload::Done(done) if done.code != 0 => {
                        return Err(io::Error::from_raw_os_error(done.code.saturating_abs()));
                    }
                    _ => return Ok(is_whole.then_some(messages)),
                }
            }
        }
    }
}

/// Leaves out a link's attributes that cannot be read, so that a stranger's link with an alias in
/// Latin-1 does not hide all the others.
struct Lenient(Message);

impl NetlinkDeserializable for Lenient {
    type Error = DecodeError;

    fn deserialize(header: &NetlinkHeader, payload: &[u8]) -> Result<Self, DecodeError> {
        if header.message_type != RTM_NEWLINK {
            return Message::deserialize(header, payload).map(Self);
        }
        let mut link = LinkMessage::default();
        link.header = LinkHeader::parse(payload)?;
        for attribute in NlasIterator::new(payload.get(LINK_HEADER_BYTES..).unwrap_or_default()) {
            let family = link.header.interface_family;
            link.attributes.extend(LinkAttribute::parse_with_param(&attribute?, family).ok());
        }
        Ok(Self(Message::NewLink(link)))
    }
}
