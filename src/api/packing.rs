//! Keeps the status of a very large group small. Seats resemble each other, so they compress well.

use base64::{Engine, engine::general_purpose::STANDARD};
use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib_with_limit};

use super::{Seat, Status};

const MOST_PLAIN_SEATS: usize = 100;
const MOST_UNPACKED_BYTES: usize = 16 << 20;

impl Status {
    pub fn with_seats_packed(self) -> Self {
        match (self.seats.len() > MOST_PLAIN_SEATS).then(|| serde_json::to_vec(&(self.next_seat, &self.seats))) {
            Some(Ok(json)) => {
                let packed_seats = Some(STANDARD.encode(compress_to_vec_zlib(&json, 6)));
                Self { packed_seats, seats: Vec::new(), next_seat: None, ..self }
            }
            _ => self,
        }
    }

    /// The next seat number is packed with the seats. So if they cannot be unpacked, the operator treats the status as
    /// lost and rebuilds it.
    pub fn unpack_seats(&mut self) {
        if let Some(unpacked) = self.packed_seats.take().as_deref().and_then(unpack) {
            (self.next_seat, self.seats) = unpacked;
        }
    }
}

fn unpack(text: &str) -> Option<(Option<u32>, Vec<Seat>)> {
    let json = decompress_to_vec_zlib_with_limit(&STANDARD.decode(text).ok()?, MOST_UNPACKED_BYTES).ok()?;
    serde_json::from_slice(&json).ok()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::api::{Identity, Phase};

    /// Seats that change in one pass have the same timestamp, so here fifty at a time share one.
    fn status(seats: u32) -> Status {
        let identity = Identity::new("a-rather-long-name-for-a-group-of-consumers", "3f9c1");
        let seat = |number: u32| {
            let since = Timestamp::from_nanosecond(i128::from(number * number % 101) * 1_234_567_891_011).unwrap();
            let pod = identity.pod_name(number, 1 + number * number % 7);
            Seat { phase: Phase::Active, revision: Some("5d41402abc".into()), ..Seat::new(number, pod, since) }
        };
        Status { seats: (0..seats).map(seat).collect(), next_seat: Some(seats), ..Status::default() }
    }

    #[test]
    fn five_thousand_seats_fit_in_100_kib_and_come_back_whole() {
        let stored = serde_json::to_string(&status(5000).with_seats_packed()).unwrap();
        assert!(stored.len() < 100 << 10, "{}", stored.len());
        let mut read: Status = serde_json::from_str(&stored).unwrap();
        read.unpack_seats();
        assert!(read == status(5000));
    }

    #[test]
    fn an_ordinary_group_keeps_its_seats_readable() {
        let mut small = status(100).with_seats_packed();
        assert_eq!(small.packed_seats, None);
        small.unpack_seats();
        assert_eq!(small, status(100));
    }
}
