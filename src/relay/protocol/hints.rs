//! Blanks the addresses of new leaders at the end of a reply to Produce, ShareFetch or ShareAcknowledge.
//!
//! A client would take them and go around the relay. They follow the records, by which time the frame's length has
//! been passed on, so they cannot be rewritten: they become a tagged field of the same length that no client knows.
//! The client then finds the leader by Metadata, as it does whenever a broker has no address to give.

use self::Field::{Array, Counted, Fixed, TagNumber, Tagged, Tags};
use crate::kafka::codec::{Api, Decoded, Fault, Header, Varint, Writer};

#[derive(Clone, Copy)]
enum Field {
    Fixed(usize),
    /// A string or records.
    Counted,
    Array(&'static [Field]),
    Tags,
    TagNumber,
    /// One tagged field, after its number.
    Tagged,
}

const TAGGED_FIELD: &[Field] = &[TagNumber, Tagged];
/// With the frame's length.
const HEADER: &[Field] = &[Fixed(8), Tags];

const PRODUCED: Field = Array(&[Fixed(30), Array(&[Fixed(4), Counted, Tags]), Counted, Tags]);
const PRODUCE: &[Field] = &[Array(&[Counted, PRODUCED, Tags]), Fixed(4)];
const PRODUCE_BY_ID: &[Field] = &[Array(&[Fixed(16), PRODUCED, Tags]), Fixed(4)];

const ACQUIRED: Field = Array(&[Fixed(18), Tags]);
const FETCHED: Field = Array(&[Fixed(6), Counted, Fixed(2), Counted, Fixed(8), Tags, Counted, ACQUIRED, Tags]);
const SHARE_FETCH_0: &[Field] = &[Fixed(6), Counted, Array(&[Fixed(16), FETCHED, Tags])];
const SHARE_FETCH: &[Field] = &[Fixed(6), Counted, Fixed(4), Array(&[Fixed(16), FETCHED, Tags])];

const ACKNOWLEDGED: Field = Array(&[Fixed(16), Array(&[Fixed(6), Counted, Fixed(8), Tags, Tags]), Tags]);
const SHARE_ACKNOWLEDGE_0: &[Field] = &[Fixed(6), Counted, ACKNOWLEDGED];
const SHARE_ACKNOWLEDGE: &[Field] = &[Fixed(6), Counted, Fixed(4), ACKNOWLEDGED];

/// Tags of one byte and of two, far beyond any that Kafka has given out.
const UNKNOWN_TAGS: [usize; 2] = [127, 16_383];

/// Follows a reply through its fields as it streams by, in pieces of any size.
pub struct Blanker {
    /// The lists being walked, the innermost last.
    path: Vec<Place>,
    number: Varint,
    /// Bytes to let by before the next field.
    passing: usize,
    /// Of the frame.
    left: usize,
    /// Whether the addresses are an array of their own, and not among the last tagged fields.
    has_array: bool,
    /// What is still to be written over the end, once the walk is there. Zeros follow it.
    ending: Option<std::vec::IntoIter<u8>>,
}

struct Place {
    fields: &'static [Field],
    next: usize,
    rounds: usize,
}

impl Blanker {
    /// `None` for a reply that has no such addresses.
    pub fn new(Header { api, version, .. }: Header, length: usize) -> Option<Self> {
        let body = match (api, version) {
            (Api::Produce, 10..=12) => PRODUCE,
            (Api::Produce, 13..) => PRODUCE_BY_ID,
            (Api::ShareFetch, 0) => SHARE_FETCH_0,
            (Api::ShareFetch, _) => SHARE_FETCH,
            (Api::ShareAcknowledge, 0 | 1) => SHARE_ACKNOWLEDGE_0,
            (Api::ShareAcknowledge, _) => SHARE_ACKNOWLEDGE,
            _ => return None,
        };
        let path = [body, HEADER].map(|fields| Place { fields, next: 0, rounds: 1 }).into();
        Some(Self {
            path,
            number: Varint::default(),
            passing: 0,
            left: 4 + length,
            has_array: api != Api::Produce,
            ending: None,
        })
    }

    /// Takes the next bytes of the frame, from its length on, and changes them in place.
    pub fn feed(&mut self, mut piece: &mut [u8]) -> Decoded<()> {
        while !piece.is_empty() {
            let used = match &mut self.ending {
                Some(ending) => {
                    piece.fill_with(|| ending.next().unwrap_or(0));
                    piece.len()
                }
                None if self.passing > 0 => {
                    let passed = self.passing.min(piece.len());
                    self.passing -= passed;
                    passed
                }
                None => self.step(piece[0])?,
            };
            self.left = self.left.checked_sub(used).ok_or(Fault::Malformed)?;
            piece = &mut piece[used..];
        }
        if self.left == 0 && self.ending.is_none() { Err(Fault::Malformed) } else { Ok(()) }
    }

    /// Returns whether it used the byte, as 0 or 1.
    fn step(&mut self, byte: u8) -> Decoded<usize> {
        let Some(place) = self.path.last_mut() else {
            self.ending = Some(ending(self.has_array, self.left)?.into_iter());
            return Ok(0);
        };
        let Some(&field) = place.fields.get(place.next) else {
            (place.next, place.rounds) = (0, place.rounds - 1);
            self.path.pop_if(|place| place.rounds == 0);
            return Ok(0);
        };
        if let Fixed(length) = field {
            (self.passing, place.next) = (length, place.next + 1);
            return Ok(0);
        }
        let Some(number) = self.number.push(byte)? else { return Ok(1) };
        place.next += 1;
        let mut enter = |fields, rounds| self.path.extend((rounds > 0).then_some(Place { fields, next: 0, rounds }));
        match field {
            Fixed(_) | TagNumber => {}
            Counted => self.passing = number.saturating_sub(1),
            Tagged => self.passing = number,
            Array(fields) => enter(fields, number.saturating_sub(1)),
            Tags => enter(TAGGED_FIELD, number),
        }
        Ok(1)
    }
}

/// The start of `length` bytes that end a reply with no addresses.
fn ending(has_array: bool, length: usize) -> Decoded<Vec<u8>> {
    let start = |tags| {
        let mut out = Writer::new(true);
        out.when(has_array, |out| out.count(0)).varint(tags);
        out
    };
    let bare = start(0).finish();
    if bare.len() == length {
        return Ok(bare);
    }
    // The field's size counts toward the length too, and where it grows by a byte only the longer tag fits.
    let sizes =
        UNKNOWN_TAGS.into_iter().flat_map(|tag| (length.saturating_sub(9)..length).map(move |size| (tag, size)));
    let mut padded = sizes.map(|(tag, size)| (start(1).varint(tag).varint(size).finish(), size));
    padded.find(|(head, size)| head.len() + size == length).map(|(head, _)| head).ok_or(Fault::Malformed)
}
