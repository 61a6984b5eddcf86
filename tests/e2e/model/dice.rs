//! Choices that follow from a seed, and are the same with every compiler.

use sha2::{Digest, Sha256};

pub struct Dice([u8; 32]);

impl Dice {
    pub fn new(seed: usize) -> Self {
        Self(Sha256::digest(seed.to_string()).into())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = Sha256::digest(self.0).into();
        usize::from(u16::from_le_bytes([self.0[0], self.0[1]])) % limit
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices = Vec::from_iter(choices);
        let at = self.below(choices.len().max(1));
        choices.into_iter().nth(at)
    }
}
