//! Kafka's primitive types, in the classic and the flexible encoding.
//!
//! No length from the wire is trusted. Reading borrows from the frame, and the methods that copy from it first check
//! that the bytes are really there, and that the reader's limits allow the memory.

use std::{ops::Range, time::Duration};

use super::code::Code;

/// Decoded entries are larger than their bytes, so the size of a reply alone does not bound its memory.
pub const MAX_ENTRIES: usize = 1_000_000;
/// What an allocator adds to the smallest allocation.
const ALLOCATION_OVERHEAD: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The bytes end too early. If the frame is still arriving, more of it may help.
    Truncated,
    Malformed,
    /// The frame has more entries than a reader copies.
    TooLarge,
    /// The reader's meter refused the memory.
    OverBudget,
}

pub type Decoded<T> = Result<T, Fault>;

/// New bytes for the start of a frame.
#[derive(Debug, Default, PartialEq)]
pub struct Edit {
    pub head: Vec<u8>,
    /// How many of the frame's bytes they replace.
    pub replaces: usize,
}

impl Edit {
    /// Puts new bytes in each range of `frame`. The ranges are in order.
    pub fn splice(frame: &[u8], changes: impl IntoIterator<Item = (Range<usize>, Vec<u8>)>) -> Self {
        let mut edit = Self::default();
        for (range, bytes) in changes {
            edit.head.extend(&frame[edit.replaces..range.start]);
            edit.head.extend(bytes);
            edit.replaces = range.end;
        }
        edit
    }
}

/// A reader asks this before it allocates, and gives up unless that many more bytes are allowed.
pub type Meter<'a> = &'a dyn Fn(usize) -> bool;

#[derive(Clone)]
pub struct Reader<'a> {
    frame: &'a [u8],
    at: usize,
    pub flexible: bool,
    entries_left: usize,
    pub meter: Meter<'a>,
    /// How long the broker has asked the client to send nothing.
    pub throttle: Duration,
}

impl<'a> Reader<'a> {
    pub fn new(frame: &'a [u8], flexible: bool) -> Self {
        Self { frame, at: 0, flexible, entries_left: MAX_ENTRIES, meter: &|_| true, throttle: Duration::ZERO }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Also returns where in the frame `read` found its value.
    pub fn located<T>(&mut self, read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<(T, Range<usize>)> {
        let start = self.at;
        Ok((read(self)?, start..self.at))
    }

    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let taken = self.frame[self.at..].get(..length).ok_or(Fault::Truncated)?;
        self.at += length;
        Ok(taken)
    }

    pub fn skip(&mut self, length: usize) -> Decoded<()> {
        self.take(length).map(drop)
    }

    /// Skips a fixed-width field, if this version has it.
    pub fn skip_if(&mut self, is_present: bool, length: usize) -> Decoded<()> {
        self.skip(if is_present { length } else { 0 })
    }

    pub fn fixed<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Fault::Truncated)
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

    pub fn code(&mut self) -> Decoded<Code> {
        self.i16().map(Code)
    }

    /// Reads the field into `self.throttle`.
    pub fn throttle_time(&mut self) -> Decoded<()> {
        self.throttle = Duration::from_millis(self.i32()?.try_into().unwrap_or(0));
        Ok(())
    }

    fn varint(&mut self) -> Decoded<usize> {
        let mut number = Varint::default();
        loop {
            if let Some(value) = number.push(self.fixed::<1>()?[0])? {
                return Ok(value);
            }
        }
    }

    fn length(&mut self, classic: impl FnOnce(&mut Self) -> Decoded<i32>) -> Decoded<Option<usize>> {
        if self.flexible { Ok(self.varint()?.checked_sub(1)) } else { Ok(classic(self)?.try_into().ok()) }
    }

    pub fn nullable_string(&mut self) -> Decoded<Option<&'a [u8]>> {
        match self.length(|reader| reader.i16().map(i32::from))? {
            Some(length) if length > i16::MAX as usize => Err(Fault::Malformed),
            length => length.map(|length| self.take(length)).transpose(),
        }
    }

    /// Null reads as empty.
    pub fn string(&mut self) -> Decoded<&'a [u8]> {
        self.nullable_string().map(Option::unwrap_or_default)
    }

    pub fn nullable_text(&mut self) -> Decoded<Option<&'a str>> {
        self.nullable_string()?.map(utf8).transpose()
    }

    pub fn text(&mut self) -> Decoded<&'a str> {
        self.nullable_text().map(Option::unwrap_or_default)
    }

    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    /// Reads an array's length. Null counts as empty. It is unchecked, so reserve no memory for it.
    pub fn count(&mut self) -> Decoded<usize> {
        self.length(Self::i32).map(Option::unwrap_or_default)
    }

    /// Visits an array whose entries each end in tagged fields.
    pub fn visit_structs(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<()>) -> Decoded<()> {
        (0..self.count()?).try_for_each(|_| entry(self).and_then(|()| self.tags()))
    }

    /// Passes over an array, and returns an iterator that reads it again. `entry` must read at least one byte.
    pub fn list<T>(&mut self, entry: fn(&mut Self) -> Decoded<T>) -> Decoded<List<'a, T>> {
        let list = List { left: self.count()?, reader: self.clone(), entry };
        (0..list.left).try_for_each(|_| entry(self).map(drop))?;
        Ok(list)
    }

    pub fn skip_i32_array(&mut self) -> Decoded<()> {
        let count = self.count()?;
        self.skip(count.saturating_mul(4))
    }

    /// Reads a struct that may be null.
    pub fn nullable_struct<T>(&mut self, read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        if self.fixed()? == [u8::MAX] {
            return Ok(None);
        }
        let value = read(self)?;
        self.tags().map(|()| Some(value))
    }

    /// Skips the tagged fields that end a struct in the flexible encoding.
    pub fn tags(&mut self) -> Decoded<()> {
        for _ in 0..if self.flexible { self.varint()? } else { 0 } {
            self.varint()?;
            self.varint().and_then(|length| self.skip(length))?;
        }
        Ok(())
    }
}

/// The methods that copy from a whole frame. Each copy counts toward `MAX_ENTRIES` and is reported to the meter.
impl<'a> Reader<'a> {
    pub fn charge_bytes(&mut self, bytes: usize) -> Decoded<()> {
        let is_allowed = bytes == 0 || (self.meter)(bytes.saturating_add(ALLOCATION_OVERHEAD));
        if is_allowed { Ok(()) } else { Err(Fault::OverBudget) }
    }

    /// Accounts for a collection of `T`, also one that is derived from the frame and not copied from it.
    pub fn charge_entries<T>(&mut self, entries: usize) -> Decoded<()> {
        self.entries_left = self.entries_left.checked_sub(entries).ok_or(Fault::TooLarge)?;
        // A collection may be half empty, and the smallest has room for several. Each entry is also worked on later.
        self.charge_bytes(if entries == 0 { 0 } else { (entries + 4) * 2 * size_of::<T>().max(16) })
    }

    /// Bad UTF-8 is replaced, so that one member's odd name spoils nothing else.
    pub fn copy(&mut self, text: &[u8]) -> Decoded<String> {
        // A replacement takes three bytes, in a buffer that may double.
        self.charge_bytes(if utf8(text).is_ok() { text.len() } else { text.len().saturating_mul(6) })?;
        Ok(String::from_utf8_lossy(text).into_owned())
    }

    pub fn copy_unless_empty(&mut self, text: &[u8]) -> Decoded<Option<String>> {
        if text.is_empty() { Ok(None) } else { self.copy(text).map(Some) }
    }

    pub fn copy_list<S, T, C: FromIterator<T>>(
        &mut self,
        list: List<S>,
        mut copy: impl FnMut(&mut Self, S) -> Decoded<T>,
    ) -> Decoded<C> {
        self.charge_entries::<T>(list.left)?;
        list.map(|entry| copy(self, entry)).collect()
    }

    /// Null reads as empty.
    pub fn owned_string(&mut self) -> Decoded<String> {
        self.string().and_then(|text| self.copy(text))
    }

    /// Null and empty both read as `None`.
    pub fn optional_string(&mut self) -> Decoded<Option<String>> {
        self.string().and_then(|text| self.copy_unless_empty(text))
    }

    pub fn array<T, C: FromIterator<T>>(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<C> {
        let count = self.count()?;
        if count > self.frame.len() - self.at {
            return Err(Fault::Truncated);
        }
        self.charge_entries::<T>(count)?;
        // Collecting through `Result` hides the count from the collection, so nothing is reserved for it.
        (0..count).map(|_| entry(self)).collect()
    }

    /// Collects an array whose entries each end in tagged fields.
    pub fn structs<T, C: FromIterator<T>>(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<C> {
        self.array(|reader| {
            let value = entry(reader)?;
            reader.tags().map(|()| value)
        })
    }

    /// Reads bytes that a member wrote, within this reader's limits. Garbage reads as `None`.
    pub fn embedded<T>(&mut self, bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        let mut inner = Self { entries_left: self.entries_left, meter: self.meter, ..Self::new(bytes, false) };
        let value = read(&mut inner);
        self.entries_left = inner.entries_left;
        if matches!(value, Err(Fault::Malformed | Fault::Truncated)) { Ok(None) } else { value.map(Some) }
    }
}

pub fn utf8(bytes: &[u8]) -> Decoded<&str> {
    str::from_utf8(bytes).map_err(|_| Fault::Malformed)
}

/// An array in a frame that is known to be whole and well formed.
pub struct List<'a, T> {
    left: usize,
    reader: Reader<'a>,
    entry: fn(&mut Reader<'a>) -> Decoded<T>,
}

impl<T> Iterator for List<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.left = self.left.checked_sub(1)?;
        (self.entry)(&mut self.reader).ok()
    }
}

/// Reads an unsigned varint one byte at a time.
#[derive(Default)]
pub struct Varint {
    value: u64,
    shift: u32,
}

impl Varint {
    /// Returns the number once it is whole, and then starts on the next.
    pub fn push(&mut self, byte: u8) -> Decoded<Option<usize>> {
        self.value |= u64::from(byte & 0x7f) << self.shift;
        self.shift += 7;
        match byte {
            ..0x80 => i32::try_from(std::mem::take(self).value).map(|it| Some(it as usize)).or(Err(Fault::Malformed)),
            _ if self.shift > 28 => Err(Fault::Malformed),
            _ => Ok(None),
        }
    }
}

pub struct Writer {
    out: Vec<u8>,
    pub flexible: bool,
}

impl Writer {
    pub fn new(flexible: bool) -> Self {
        Self { out: Vec::new(), flexible }
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend(bytes);
        self
    }

    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.raw(&[value.into()])
    }

    pub fn i8(&mut self, value: i8) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i16(&mut self, value: i16) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i64(&mut self, value: i64) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn code(&mut self, code: Code) -> &mut Self {
        self.i16(code.0)
    }

    pub fn varint(&mut self, mut value: usize) -> &mut Self {
        while value >= 0x80 {
            self.out.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }

    pub fn nullable_string(&mut self, text: Option<&[u8]>) -> &mut Self {
        let length = text.map_or(0, |text| text.len() + 1);
        if self.flexible { self.varint(length) } else { self.i16((length as i32 - 1) as i16) }
            .raw(text.unwrap_or_default())
    }

    pub fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.nullable_string(Some(text.as_ref()))
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        if self.flexible { self.varint(count + 1) } else { self.i32(count as i32) }
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).raw(bytes)
    }

    pub fn null_array(&mut self) -> &mut Self {
        if self.flexible { self.varint(0) } else { self.i32(-1) }
    }

    pub fn strings(&mut self, texts: &[impl AsRef<[u8]>]) -> &mut Self {
        texts.iter().fold(self.count(texts.len()), |out, text| out.string(text))
    }

    /// Writes an array whose entries each end in tagged fields.
    pub fn structs<T>(&mut self, entries: impl ExactSizeIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.count(entries.len());
        for entry in entries {
            write(self, entry);
            self.tags();
        }
    }

    /// Ends a struct with no tagged fields.
    pub fn tags(&mut self) -> &mut Self {
        if self.flexible { self.varint(0) } else { self }
    }

    /// Writes fields that only some versions have.
    pub fn when(&mut self, present: bool, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if present { write(self) } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_and_every_prefix_is_truncated() {
        for flexible in [false, true] {
            let long = "x".repeat(200);
            let frame = Writer::new(flexible).nullable_string(None).strings(&["", &long]).i64(-7).tags().finish();
            let read = |frame: &[u8]| {
                let mut reader = Reader::new(frame, flexible);
                let is_null = reader.nullable_string()?.is_none();
                let lengths: Vec<_> = reader.list(Reader::string)?.map(<[u8]>::len).collect();
                let number = reader.i64()?;
                reader.tags().map(|()| (is_null, lengths, number))
            };
            assert_eq!(read(&frame), Ok((true, vec![0, 200], -7)));
            assert!((0..frame.len()).all(|length| read(&frame[..length]) == Err(Fault::Truncated)));
        }
    }

    #[test]
    fn copies_are_bounded_by_the_bytes_present_the_entry_limit_and_the_meter() {
        let strings = |count, present| Writer::new(true).count(count).raw(&vec![1; present]).finish();
        let copy = |frame: &[u8], meter: Meter| {
            let reader = Reader { meter, ..Reader::new(frame, true) };
            let direct: Decoded<Vec<_>> = reader.clone().array(Reader::owned_string);
            let listed = reader.clone().list(Reader::string);
            assert_eq!(direct, listed.and_then(|list| reader.clone().copy_list(list, Reader::copy)));
            direct.map(|copies| copies.len())
        };
        assert_eq!(copy(&strings(3, 3), &|_| true), Ok(3));
        assert_eq!(copy(&strings(3, 3), &|_| false), Err(Fault::OverBudget));
        assert_eq!(copy(&strings(1 << 30, 3), &|_| panic!("nothing is there to pay for")), Err(Fault::Truncated));
        assert_eq!(copy(&strings(MAX_ENTRIES + 1, MAX_ENTRIES + 1), &|_| true), Err(Fault::TooLarge));
    }
}
