//! The folders that build scripts share.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::environment::Environment;
use crate::error::{AtPath, Error};

/// A folder in the cache, which no other build script, such as an editor's, can claim while this lives.
pub struct Workplace {
    pub name: String,
    pub folder: PathBuf,
    _lock: File,
}

impl Workplace {
    /// Locks the folder for `key`, waiting for any other build script that holds it.
    pub fn claim(environment: &Environment, label: &str, key: impl Hash) -> Result<Self, Error> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let name = format!("{label}_{:016x}", hasher.finish());
        let folder = environment.cache().join("crates").join(&name);
        fs::create_dir_all(&folder).at(&folder)?;
        let lock = File::create(folder.join("lock")).and_then(|file| file.lock().map(|()| file)).at(&folder)?;
        Ok(Self { name, folder, _lock: lock })
    }
}
