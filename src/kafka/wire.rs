//! Kafka's primitive types. No length from the wire is trusted: memory grows only with bytes that are really there.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use bytes::BufMut;

/// Decoded entries are larger than their bytes, so the size of a reply alone does not bound its memory.
pub const MAX_ENTRIES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Malformed,
    TooLarge,
    OverBudget,
}

pub type Decoded<T> = Result<T, Fault>;

/// Is asked before memory is spent, and says whether that many more bytes may be.
pub type Meter<'a> = &'a dyn Fn(usize) -> bool;

/// What an allocator adds to the smallest allocation.
const ALLOCATION: usize = 32;

pub struct Reader<'a> {
    rest: &'a [u8],
    compact: bool,
    entries_left: usize,
    pub meter: Meter<'a>,
    /// How long the broker has asked us to send nothing.
    pub throttle: Duration,
}

impl<'a> Reader<'a> {
    /// For the flexible versions of requests.
    pub fn compact(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, compact: true, entries_left: MAX_ENTRIES, meter: &|_| true, throttle: Duration::ZERO }
    }

    /// For fixed-width lengths, as in the older versions, and in a member's subscription and assignment.
    pub fn classic(bytes: &'a [u8]) -> Self {
        Self { compact: false, ..Self::compact(bytes) }
    }

    /// Reads bytes that a member wrote. Garbage is `None`, but its entries count toward the reply's limit.
    pub fn blob<T>(&mut self, bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        let mut blob = Self { entries_left: self.entries_left, meter: self.meter, ..Self::classic(bytes) };
        let value = read(&mut blob);
        self.entries_left = blob.entries_left;
        if matches!(value, Err(Fault::Malformed)) { Ok(None) } else { value.map(Some) }
    }

    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        self.rest.split_off(..length).ok_or(Fault::Malformed)
    }

    fn fixed<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Fault::Malformed)
    }

    pub fn i16(&mut self) -> Decoded<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Decoded<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Decoded<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    fn varint(&mut self) -> Decoded<usize> {
        let mut value = 0_u64;
        for shift in (0..35).step_by(7) {
            let [byte] = self.fixed()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return usize::try_from(value).map_err(|_| Fault::Malformed);
            }
        }
        Err(Fault::Malformed)
    }

    /// The length of an array or of bytes. Null counts as empty.
    fn length(&mut self) -> Decoded<usize> {
        let length = if self.compact { self.varint()?.saturating_sub(1) } else { self.i32()?.max(0) as usize };
        if length <= self.rest.len() { Ok(length) } else { Err(Fault::Malformed) }
    }

    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    /// Null reads as empty. Bad UTF-8 is replaced, so that one member's odd name spoils nothing else.
    pub fn string(&mut self) -> Decoded<String> {
        let length = if self.compact { self.length()? } else { self.i16()?.max(0) as usize };
        let bytes = self.take(length)?;
        // A replacement takes three bytes, in a buffer that may double.
        self.allocate(if str::from_utf8(bytes).is_ok() { length } else { length.saturating_mul(6) })?;
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }

    /// Null and empty both read as `None`.
    pub fn optional_string(&mut self) -> Decoded<Option<String>> {
        Ok(Some(self.string()?).filter(|text| !text.is_empty()))
    }

    pub fn allocate(&mut self, bytes: usize) -> Decoded<()> {
        if bytes == 0 || (self.meter)(bytes.saturating_add(ALLOCATION)) { Ok(()) } else { Err(Fault::OverBudget) }
    }

    /// Counts entries toward the reply's limit, also those that are derived from others.
    pub fn spend<T>(&mut self, entries: usize) -> Decoded<()> {
        self.entries_left = self.entries_left.checked_sub(entries).ok_or(Fault::TooLarge)?;
        // A collection may be half empty, and the smallest has room for several. Each entry is also worked on later.
        self.allocate(if entries == 0 { 0 } else { (entries + 4) * 2 * size_of::<T>().max(16) })
    }

    pub fn array<T, C: FromIterator<T>>(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<C> {
        let count = self.length()?;
        self.spend::<T>(count)?;
        // Collecting through `Result` hides the count from the collection, so nothing is reserved for it.
        (0..count).map(|_| entry(self)).collect()
    }

    /// An array whose entries each end in tagged fields.
    pub fn structs<T, C: FromIterator<T>>(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<C> {
        self.array(|reader| {
            let value = entry(reader)?;
            reader.skip_tags()?;
            Ok(value)
        })
    }

    /// A struct that may be null.
    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        if self.fixed()? == [u8::MAX] {
            return Ok(None);
        }
        let value = read(self)?;
        self.skip_tags().map(|()| Some(value))
    }

    /// Passes over a fixed-width field, if this version has it.
    pub fn skip_if(&mut self, is_there: bool, length: usize) -> Decoded<()> {
        self.take(if is_there { length } else { 0 }).map(drop)
    }

    pub fn skip_i32_array(&mut self) -> Decoded<()> {
        let count = self.length()?;
        self.take(count.saturating_mul(4)).map(drop)
    }

    pub fn skip_tags(&mut self) -> Decoded<()> {
        for _ in 0..if self.compact { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Ok(())
    }
}

/// Fixed-width fields are written to the bytes themselves.
pub struct Writer {
    bytes: Vec<u8>,
    compact: bool,
}

impl Writer {
    pub fn new(compact: bool) -> Self {
        Self { bytes: Vec::new(), compact }
    }

    /// Of an array or of bytes.
    pub fn put_length(&mut self, length: usize) {
        if !self.compact {
            return self.put_i32(length as i32);
        }
        let mut value = length + 1;
        while value >= 0x80 {
            self.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.put_u8(value as u8);
    }

    /// In place of an array.
    pub fn put_null(&mut self) {
        if self.compact { self.put_u8(0) } else { self.put_i32(-1) }
    }

    pub fn put_no_tags(&mut self) {
        if self.compact {
            self.put_u8(0);
        }
    }

    pub fn put_bool(&mut self, value: bool) {
        self.put_u8(value.into());
    }

    pub fn put_counted(&mut self, bytes: &[u8]) {
        self.put_length(bytes.len());
        self.put_slice(bytes);
    }

    pub fn put_string(&mut self, text: &str) {
        if self.compact {
            self.put_length(text.len())
        } else {
            self.put_i16(text.len() as i16)
        }
        self.put_slice(text.as_bytes());
    }

    pub fn put_optional_string(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.put_string(text),
            None if self.compact => self.put_u8(0),
            None => self.put_i16(-1),
        }
    }

    pub fn put_strings(&mut self, texts: &[String]) {
        self.put_length(texts.len());
        texts.iter().for_each(|text| self.put_string(text));
    }

    pub fn put_structs<T>(&mut self, entries: impl ExactSizeIterator<Item = T>, mut put: impl FnMut(&mut Self, T)) {
        self.put_length(entries.len());
        for entry in entries {
            put(self, entry);
            self.put_no_tags();
        }
    }
}

impl Deref for Writer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}
