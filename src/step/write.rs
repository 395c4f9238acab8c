//! The changes that a step asks for in the objects that a resource owns.

#[derive(Debug, PartialEq)]
pub enum Write<K> {
    Create(Box<K>),
    /// It is conditional on the version that was read.
    Replace(Box<K>),
    /// It is conditional on the UID that was read.
    Delete(Box<K>),
}
