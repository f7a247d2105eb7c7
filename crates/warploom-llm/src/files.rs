//! A model's files, in a folder or on the hub.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, RepoTypeModel};
use serde::de::DeserializeOwned;

pub enum Files {
    Folder(PathBuf),
    Hub { name: String, repository: HFRepositorySync<RepoTypeModel> },
}

/// Shows how much of a file has been downloaded.
struct Meter {
    file: String,
    percent: AtomicU64,
}

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                (files[0].bytes_completed, files[0].total_bytes)
            }
            &ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. }) => {
                (bytes_completed, total_bytes)
            }
            _ => return,
        };
        let percent = (100 * done / total.max(1)).min(100);
        if self.percent.fetch_max(percent, Ordering::Relaxed) < percent {
            let end = if percent == 100 { "\n" } else { "" };
            eprint!("\r{}: {percent}% of {:.1} MB{end}", self.file, total as f64 / 1e6);
        }
    }
}

impl Files {
    pub fn open(model: &str) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Ok(Self::Folder(model.into()));
        }
        let is_word = |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(['\\', ':', ' ']);
        if Path::new(model).exists() || model.split('/').count() > 2 || !model.split('/').all(is_word) {
            bail!("`{model}` is neither a folder nor a name on the hub, such as HuggingFaceTB/SmolLM2-135M-Instruct");
        }
        let (owner, name) = hf_hub::split_id(model);
        Ok(Self::Hub { name: model.into(), repository: HFClientSync::new()?.model(owner, name) })
    }

    /// The path of a file, which is downloaded if need be, or nothing if the model has no such file.
    pub fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        let (Self::Hub { name, repository }, None) = (self, self.local(file)) else { return Ok(self.local(file)) };
        let meter = Meter { file: file.into(), percent: AtomicU64::new(0) };
        match repository.download_file().filename(file).progress(Progress::new(meter)).send() {
            Err(HFError::EntryNotFound { .. }) => Ok(None),
            found => found.map(Some).with_context(|| format!("cannot download {file} of `{name}`")),
        }
    }

    /// The path of a file that is here already, so that a model can start with no network.
    pub fn local(&self, file: &str) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(file)).filter(|path| path.is_file()),
            Self::Hub { repository, .. } => {
                repository.download_file().filename(file).local_files_only(true).send().ok()
            }
        }
    }

    pub fn get(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.with_context(|| match self {
            Self::Folder(folder) => format!("{} has no {file}", folder.display()),
            Self::Hub { name, .. } => format!("`{name}` is no folder, and the hub has no {file} under that name"),
        })
    }
}

/// The text of a file, without the byte order mark that an editor may have added.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}
