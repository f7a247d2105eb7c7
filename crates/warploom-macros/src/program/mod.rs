//! `#[program]`.

mod expand;
mod lists;
mod options;
mod signature;
mod source;

pub use expand::expand;
pub use options::Options;
pub use source::Source;
