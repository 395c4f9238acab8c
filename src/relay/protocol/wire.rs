//! Kafka's primitive types in both encodings. Unlike the operator's codec it keeps null apart from empty, tells a frame
//! that is still arriving from a bad one, and knows where each field stands, as it must to pass messages on unchanged.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// More of the frame is needed.
    Truncated,
    Malformed,
}

pub type Decoded<T> = Result<T, Fault>;

/// New bytes for the start of a frame.
#[derive(Debug, Default, PartialEq)]
pub struct Edit {
    pub head: Vec<u8>,
    /// How many of the frame's bytes they stand for.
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

#[derive(Clone)]
pub struct Reader<'a> {
    frame: &'a [u8],
    at: usize,
    pub flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(frame: &'a [u8], flexible: bool) -> Self {
        Self { frame, at: 0, flexible }
    }

    /// Starts after a reply's header.
    pub fn reply(frame: &'a [u8], flexible: bool) -> Decoded<Self> {
        let mut reader = Self::new(frame, flexible);
        reader.skip(4)?;
        reader.tags()?;
        Ok(reader)
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// What `read` returns, and where it stood.
    pub fn located<T>(&mut self, read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<(T, Range<usize>)> {
        let start = self.at;
        Ok((read(self)?, start..self.at))
    }

    fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let taken = self.frame[self.at..].get(..length).ok_or(Fault::Truncated)?;
        self.at += length;
        Ok(taken)
    }

    pub fn skip(&mut self, length: usize) -> Decoded<()> {
        self.take(length).map(drop)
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
        self.nullable_string()?.map(str::from_utf8).transpose().map_err(|_| Fault::Malformed)
    }

    pub fn text(&mut self) -> Decoded<&'a str> {
        self.nullable_text().map(Option::unwrap_or_default)
    }

    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    /// An array's length, which nothing may be reserved for. Null counts as empty.
    pub fn count(&mut self) -> Decoded<usize> {
        self.length(Self::i32).map(Option::unwrap_or_default)
    }

    /// Visits an array whose entries each end in tagged fields.
    pub fn structs(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<()>) -> Decoded<()> {
        (0..self.count()?).try_for_each(|_| entry(self).and_then(|()| self.tags()))
    }

    pub fn tags(&mut self) -> Decoded<()> {
        for _ in 0..if self.flexible { self.varint()? } else { 0 } {
            self.varint()?;
            self.varint().and_then(|length| self.skip(length))?;
        }
        Ok(())
    }
}

/// An unsigned varint, a byte at a time.
#[derive(Default)]
pub struct Varint {
    value: u64,
    shift: u32,
}

impl Varint {
    /// The number, once it is whole. It is then ready for the next.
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
    flexible: bool,
}

impl Writer {
    pub fn new(flexible: bool) -> Self {
        Self { out: Vec::new(), flexible }
    }

    pub fn request(key: i16, version: i16, correlation_id: i32, client_id: Option<&[u8]>, flexible: bool) -> Self {
        let mut out = Self::new(false);
        out.i16(key).i16(version).i32(correlation_id).nullable_string(client_id).flexible = flexible;
        out.tags();
        out
    }

    pub fn reply(correlation_id: i32, flexible: bool) -> Self {
        let mut out = Self::new(flexible);
        out.i32(correlation_id).tags();
        out
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.out.extend(bytes);
        self
    }

    pub fn i16(&mut self, value: i16) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.raw(&value.to_be_bytes())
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

    pub fn tags(&mut self) -> &mut Self {
        if self.flexible { self.varint(0) } else { self }
    }

    /// Writes fields that only some versions have.
    pub fn when(&mut self, present: bool, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if present { write(self) } else { self }
    }
}
