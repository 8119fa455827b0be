//! Reading receipts and replies. What is stored is one PDU as it came, or the parts of one reply.

use std::collections::BTreeMap;

use hongyan_core::{Moment, PhoneNumber, PushKind};
use rusmpp::CommandId;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;

use super::options::Ids;
use super::wire::{Codec, Fields, Frame};
use super::{codes, text};
use crate::adapter::storable;
use crate::inbound::{Entry, receipt};
use crate::{About, Contents, Reply, Report};

/// Bits of `esm_class`.
const TYPE: u8 = 0x3C;
const RECEIPT: u8 = 0x04;
const HAS_HEADER: u8 = 0x40;

const NATIONAL: u8 = 2;

/// Tags of optional parameters.
const RECEIPTED_MESSAGE_ID: u16 = 0x001E;
const SAR: [u16; 3] = [0x020C, 0x020E, 0x020F];
const MESSAGE_PAYLOAD: u16 = 0x0424;
const MESSAGE_STATE: u16 = 0x0427;

/// A `deliver_sm` or a `data_sm`.
pub(super) struct Delivery<'a> {
    pub source: Address,
    destination: Address,
    esm_class: u8,
    coding: u8,
    /// With its header, if it has one.
    data: &'a [u8],
    tlvs: BTreeMap<u16, &'a [u8]>,
}

pub(super) struct Address {
    ton: u8,
    pub digits: String,
}

/// Where a part belongs in a long reply.
pub(super) struct Part {
    pub reference: u16,
    pub total: u8,
    pub place: u8,
}

pub(super) fn read(payload: &[u8], ids: Ids, at: Moment) -> Contents {
    Contents::of([entry(payload, ids, at)])
}

fn entry(payload: &[u8], ids: Ids, at: Moment) -> Option<Entry> {
    let (mut rest, mut frames) = (BytesMut::from(payload), Vec::new());
    while !rest.is_empty() {
        frames.push(Codec.decode(&mut rest).ok()??);
    }
    let parts: Vec<_> = frames.iter().map(Delivery::of).collect::<Option<_>>()?;
    let first = parts.first()?;
    match first.esm_class & TYPE {
        0 => reply(&parts).map(Entry::Reply),
        RECEIPT => first.receipt(ids, at),
        _ => Some(Entry::Passing),
    }
}

fn reply(parts: &[Delivery<'_>]) -> Option<Reply> {
    let mut shown = String::new();
    // Bytes are joined first, since a handset may split a character between two parts.
    for run in parts.chunk_by(|one, next| one.coding == next.coding) {
        let bodies = run.iter().map(|part| Some(part.header_and_body()?.1));
        shown += &text::decode(run.first()?.coding, &bodies.collect::<Option<Vec<_>>>()?.concat())?;
    }
    Some(Reply::new(parts.first()?.source.number()?, &shown, ""))
}

impl Address {
    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        let [ton, _npi] = fields.array()?;
        Some(Self { ton, digits: fields.string() })
    }

    fn number(&self) -> Option<PhoneNumber> {
        let international = PhoneNumber::from_international(&self.digits);
        let trusted = international.filter(|_| self.ton != NATIONAL);
        trusted.or_else(|| PhoneNumber::from_vendor(&self.digits))
    }
}

impl<'a> Delivery<'a> {
    pub fn of(frame: &'a Frame) -> Option<Self> {
        let mut fields = frame.body();
        let _service_type = fields.string();
        let (source, destination) = (Address::read(&mut fields)?, Address::read(&mut fields)?);
        let esm_class = fields.byte()?;
        let (coding, short_message) = if frame.id == CommandId::DataSm {
            let [_registered, coding] = fields.array()?;
            (coding, &[][..])
        } else {
            let [_protocol, _priority] = fields.array()?;
            let (_schedule, _validity) = (fields.string(), fields.string());
            let [_registered, _replace, coding, _canned, length] = fields.array()?;
            (coding, fields.take(length.into())?)
        };
        let tlvs: BTreeMap<_, _> = std::iter::from_fn(|| fields.tlv()).collect();
        let payload = tlvs.get(&MESSAGE_PAYLOAD).copied().filter(|it| !it.is_empty());
        let data = payload.unwrap_or(short_message);
        Some(Self { source, destination, esm_class, coding, data, tlvs })
    }

    pub fn kind(&self) -> PushKind {
        if self.esm_class & TYPE == 0 { PushKind::Replies } else { PushKind::Receipts }
    }

    /// None unless it is one of several parts of a reply.
    pub fn part(&self) -> Option<Part> {
        let (reference, total, place) = self.part_by_header().or_else(|| self.part_by_tlvs())?;
        let fits = self.kind() == PushKind::Replies && total > 1 && (1..=total).contains(&place);
        fits.then_some(Part { reference, total, place })
    }

    fn part_by_header(&self) -> Option<(u16, u8, u8)> {
        let mut header = Fields(self.header_and_body()?.0);
        loop {
            let [element, length] = header.array()?;
            match (element, header.take(length.into())?) {
                (0, &[reference, total, place]) => return Some((reference.into(), total, place)),
                (8, &[high, low, total, place]) => {
                    return Some((u16::from_be_bytes([high, low]), total, place));
                }
                _ => {}
            }
        }
    }

    fn part_by_tlvs(&self) -> Option<(u16, u8, u8)> {
        match SAR.map(|tag| self.tlvs.get(&tag).copied()) {
            [Some(&[high, low]), Some(&[total]), Some(&[place])] => {
                Some((u16::from_be_bytes([high, low]), total, place))
            }
            _ => None,
        }
    }

    fn header_and_body(&self) -> Option<(&'a [u8], &'a [u8])> {
        let mut data = Fields(self.data);
        let length = if self.esm_class & HAS_HEADER == 0 { 0 } else { data.byte()? };
        Some((data.take(length.into())?, data.0))
    }

    fn receipt(&self, ids: Ids, at: Moment) -> Option<Entry> {
        let line = Line::of(self.data);
        let stat = line.field("stat:");
        let state = self.tlvs.get(&MESSAGE_STATE).and_then(|it| codes::state_name(*it.first()?));
        let Some(delivered) = codes::delivered(state.or(stat)?) else {
            return Some(Entry::Passing);
        };
        // The text says more, as it may hold the carrier's own code.
        let mut code = stat.or(state)?.to_owned();
        if let Some(error) = line.field("err:").filter(|it| !it.trim_matches('0').is_empty()) {
            code = format!("{code}_{error}");
        }

        let tagged = self.tlvs.get(&RECEIPTED_MESSAGE_ID).map(|it| Fields(it).string());
        let (tagged, written) = (tagged.as_deref().filter(|it| !it.is_empty()), line.field("id:"));
        // An SMSC that changes the base in the text often leaves the TLV as it answered.
        let id = if ids == Ids::Same { tagged.or(written) } else { written.or(tagged) };
        let vendor_id = listable(&ids.as_answered(id?)?);
        // Not every SMSC swaps the addresses of the message that it reports on.
        let to = self.source.number().or_else(|| self.destination.number())?;
        let (about, receipt) =
            (About::VendorId { vendor_id, to }, receipt(delivered, &code, None, at));
        Some(Entry::Report(Report { about, receipt }))
    }
}

/// An id that can stand in a list with commas between.
pub(super) fn listable(id: &str) -> String {
    storable(id).replace(',', ";")
}

/// A receipt's text, up to where it quotes the message.
struct Line(String);

impl Line {
    /// It is ASCII whatever `data_coding` says, or else UTF-16, whose zeros are dropped.
    fn of(data: &[u8]) -> Self {
        let shown = |byte: &u8| if byte.is_ascii_graphic() { char::from(*byte) } else { ' ' };
        let mut line: String = data.iter().filter(|byte| **byte != 0).map(shown).collect();
        line.truncate(line.to_ascii_lowercase().find("text:").unwrap_or(line.len()));
        Self(line)
    }

    fn field(&self, label: &str) -> Option<&str> {
        self.0.split(' ').find_map(|word| {
            let (start, value) = word.split_at_checked(label.len())?;
            (start.eq_ignore_ascii_case(label) && !value.is_empty()).then_some(value)
        })
    }
}
