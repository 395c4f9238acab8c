//! The one source of randomness. It is our own (SplitMix64), so that a seed means the same under any dependencies.

use std::ops::RangeInclusive;

pub struct Chance(u64);

impl Chance {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn fork(&mut self) -> Self {
        Self(self.next())
    }

    pub fn within(&mut self, range: RangeInclusive<i64>) -> i64 {
        range.start() + (self.next() % (range.end() - range.start() + 1) as u64) as i64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// As likely to be in one octave as in another.
    pub fn magnitude(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// A Poisson count, or for a large mean one with the same mean and variance.
    pub fn count(&mut self, mean: f64) -> i64 {
        if mean > 20.0 {
            let spread = (0..3).map(|_| self.between(-1.0, 1.0)).sum::<f64>();
            return (mean + spread * mean.sqrt()).round() as i64;
        }
        let products = std::iter::repeat_with(|| self.between(0.0, 1.0)).scan(1.0, |product, next| {
            *product *= next;
            Some(*product)
        });
        let limit = (-mean).exp();
        products.take_while(|product| *product > limit).count() as i64
    }

    pub fn percent(&mut self, likelihood: u64) -> bool {
        self.next() % 100 < likelihood
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.next() % choices.len() as u64) as usize]
    }

    pub fn any<T: Copy>(&mut self, choices: impl Iterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.collect();
        (!choices.is_empty()).then(|| self.pick(&choices))
    }
}
