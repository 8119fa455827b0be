//! PDUs on a connection.
//!
//! `rusmpp` writes them. What arrives is framed and read here, because its decoder gives up the
//! connection at one field that strays from the specification, and with it every unanswered submit.

use std::io;

use rusmpp::tokio_codec::CommandCodec;
use rusmpp::{Command, CommandId, CommandStatus};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, Encoder};

const HEADER: usize = 16;
/// A `message_payload` of the greatest length, and the fields around it.
const LONGEST_PDU: usize = 66 * 1024;

/// It has no `Debug`, to stay out of logs.
pub(super) struct Frame {
    pub id: CommandId,
    pub status: CommandStatus,
    pub sequence: u32,
    /// With the header.
    pub bytes: Vec<u8>,
}

impl Frame {
    pub fn body(&self) -> Fields<'_> {
        Fields(self.bytes.get(HEADER..).unwrap_or_default())
    }

    /// Whether it is an answer that grants its request.
    pub fn grants(&self) -> bool {
        self.status == CommandStatus::EsmeRok && self.id != CommandId::GenericNack
    }

    pub fn answers(&self, request: CommandId) -> bool {
        self.id == request.matching_response() || self.id == CommandId::GenericNack
    }
}

pub(super) struct Codec;

impl Decoder for Codec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, source: &mut BytesMut) -> io::Result<Option<Frame>> {
        let mut header = Fields(source);
        let [Some(length), Some(id), Some(status), Some(sequence)] =
            [(); 4].map(|()| header.array().map(u32::from_be_bytes))
        else {
            return Ok(None);
        };
        let length = length as usize;
        if !(HEADER..=LONGEST_PDU).contains(&length) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok((source.len() >= length).then(|| Frame {
            id: id.into(),
            status: status.into(),
            sequence,
            bytes: source.split_to(length).to_vec(),
        }))
    }
}

impl Encoder<Command> for Codec {
    type Error = io::Error;

    fn encode(&mut self, command: Command, target: &mut BytesMut) -> io::Result<()> {
        CommandCodec::new().encode(command, target).map_err(io::Error::other)
    }
}

/// The fields that are still to be read.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Up to a NUL, or to the end where the SMSC has left that out.
    pub fn string(&mut self) -> String {
        let mut pieces = self.0.splitn(2, |byte| *byte == 0);
        let string = pieces.next().unwrap_or_default();
        self.0 = pieces.next().unwrap_or_default();
        String::from_utf8_lossy(string).into_owned()
    }

    /// An optional parameter's tag and value.
    pub fn tlv(&mut self) -> Option<(u16, &'a [u8])> {
        let (tag, length) = (self.array()?, self.array()?);
        Some((u16::from_be_bytes(tag), self.take(u16::from_be_bytes(length).into())?))
    }
}
