//! Kafka's primitive types. No length from the wire is trusted: memory grows only with bytes that are really there.

use bytes::BufMut;

/// Decoded entries are larger than their bytes, so the size of a reply alone does not bound its memory.
pub const MAX_ENTRIES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Malformed,
    TooLarge,
}

pub type Decoded<T> = Result<T, Fault>;

pub struct Reader<'a> {
    rest: &'a [u8],
    compact: bool,
    entries_left: usize,
}

impl<'a> Reader<'a> {
    /// For the flexible versions of requests.
    pub fn compact(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, compact: true, entries_left: MAX_ENTRIES }
    }

    /// For fixed-width lengths, as in a member's subscription and assignment.
    pub fn classic(bytes: &'a [u8]) -> Self {
        Self { compact: false, ..Self::compact(bytes) }
    }

    /// Reads bytes that a member wrote. Garbage is `None`, but its entries count toward the reply's limit.
    pub fn blob<T>(&mut self, bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<Option<T>> {
        let mut blob = Self { entries_left: self.entries_left, ..Self::classic(bytes) };
        let value = read(&mut blob);
        self.entries_left = blob.entries_left;
        if matches!(value, Err(Fault::TooLarge)) { Err(Fault::TooLarge) } else { Ok(value.ok()) }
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
        Ok(String::from_utf8_lossy(self.take(length)?).into_owned())
    }

    /// Null and empty both read as `None`.
    pub fn optional_string(&mut self) -> Decoded<Option<String>> {
        Ok(Some(self.string()?).filter(|text| !text.is_empty()))
    }

    pub fn array<T, C: FromIterator<T>>(&mut self, mut entry: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<C> {
        let count = self.length()?;
        self.entries_left = self.entries_left.checked_sub(count).ok_or(Fault::TooLarge)?;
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

    pub fn skip_i32_array(&mut self) -> Decoded<()> {
        let count = self.length()?;
        self.take(count.saturating_mul(4)).map(drop)
    }

    pub fn skip_tags(&mut self) -> Decoded<()> {
        for _ in 0..self.varint()? {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Ok(())
    }
}

/// Writes the flexible encoding.
pub trait Writer: BufMut + Sized {
    fn put_length(&mut self, length: usize) {
        let mut value = length + 1;
        while value >= 0x80 {
            self.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.put_u8(value as u8);
    }

    fn put_null(&mut self) {
        self.put_u8(0);
    }

    fn put_no_tags(&mut self) {
        self.put_u8(0);
    }

    fn put_bool(&mut self, value: bool) {
        self.put_u8(value.into());
    }

    fn put_counted(&mut self, bytes: &[u8]) {
        self.put_length(bytes.len());
        self.put_slice(bytes);
    }

    fn put_string(&mut self, text: &str) {
        self.put_counted(text.as_bytes());
    }

    fn put_optional_string(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.put_string(text),
            None => self.put_null(),
        }
    }

    fn put_strings(&mut self, texts: &[String]) {
        self.put_length(texts.len());
        texts.iter().for_each(|text| self.put_string(text));
    }

    fn put_structs<T>(&mut self, entries: impl ExactSizeIterator<Item = T>, mut put: impl FnMut(&mut Self, T)) {
        self.put_length(entries.len());
        for entry in entries {
            put(self, entry);
            self.put_no_tags();
        }
    }
}

impl Writer for Vec<u8> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_length_must_be_backed_by_bytes() {
        let huge = [0xff, 0xff, 0xff, 0xff, 0x0f, 1, 2, 3];
        assert_eq!(Reader::compact(&huge).string(), Err(Fault::Malformed));
        assert_eq!(Reader::compact(&huge).array::<_, Vec<_>>(Reader::i64), Err(Fault::Malformed));
        assert_eq!(Reader::compact(&huge).skip_tags(), Err(Fault::Malformed));
        assert_eq!(Reader::compact(&[0xff; 12]).bytes(), Err(Fault::Malformed));
        assert_eq!(Reader::classic(&[0x7f, 0xff, 0xff, 0xff]).bytes(), Err(Fault::Malformed));
    }

    #[test]
    fn too_many_entries_are_refused_even_when_they_are_there() {
        let mut bytes = Vec::new();
        bytes.put_length(MAX_ENTRIES + 1);
        bytes.put_bytes(1, MAX_ENTRIES + 1);
        assert_eq!(Reader::compact(&bytes).array::<_, Vec<_>>(Reader::string), Err(Fault::TooLarge));
    }
}
