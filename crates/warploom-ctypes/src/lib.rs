//! The ready kernels behind a C interface, for the benchmarks in `warploom-bench/peers`.

#[cfg(feature = "gemm")]
mod gemm;
#[cfg(feature = "serving")]
mod serving;

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use warploom_cuda::{Cuda, Views};

type Card = Cuda<Views>;

fn card() -> &'static Card {
    static CARD: LazyLock<Card> = LazyLock::new(|| {
        let card = Cuda::on_device(0).expect("PyTorch has found the card").views();
        // SAFETY: Python uses one stream, and synchronises after each upload.
        unsafe { card.stream().context().disable_event_tracking() };
        card
    });
    &CARD
}

/// The result's text, or else `error: ` and the cause. The text lasts until the next call.
fn reply(result: anyhow::Result<String>) -> *const c_char {
    thread_local!(static REPLY: RefCell<CString> = RefCell::default());
    REPLY.set(CString::new(result.unwrap_or_else(|error| format!("error: {error:#}"))).unwrap_or_default());
    REPLY.with_borrow(|text| text.as_ptr())
}
