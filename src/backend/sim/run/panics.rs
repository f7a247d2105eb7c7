//! Turns a kernel's panic into a value, with nothing on stderr.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::backend::sim::SourceLine;

/// The panic payload that unwinds the remaining threads when a launch ends early.
pub struct Cancelled;

pub struct Panic {
    pub message: String,
    pub line: Option<SourceLine>,
}

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// The line of the last panic, which the hook saves because `catch_unwind` does not give it.
    static LAST_LINE: Cell<Option<SourceLine>> = const { Cell::new(None) };
}

/// Wraps the process's panic hook, once. Every panic outside a kernel still reaches it.
pub fn install_hook() {
    static INSTALLED: Once = Once::new();
    // The hook cannot be changed during a panic. And where a panic aborts, its message is all that the user gets.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let outer = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !IN_KERNEL.get() || LAST_LINE.try_with(|line| line.set(panic.location().map(Into::into))).is_err() {
                    outer(panic);
                }
            }));
        });
    }
}

pub fn is_in_kernel() -> bool {
    IN_KERNEL.get()
}

/// Runs a fiber, whose panics are not to be printed.
pub fn quietly<T>(resume: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IN_KERNEL.set(self.0);
        }
    }

    let _restore = Restore(IN_KERNEL.replace(true));
    resume()
}

/// Runs a kernel. Its buffers hold plain numbers, so a panic leaves nothing in them that is unsafe to see.
pub fn catch(kernel: impl FnOnce()) -> Option<Panic> {
    let payload = panic::catch_unwind(AssertUnwindSafe(kernel)).err().filter(|payload| !payload.is::<Cancelled>())?;
    let text = payload.downcast_ref::<&str>().copied().or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let message = text.map_or("the kernel panicked".into(), |text| format!("the kernel panicked: {text}"));
    Some(Panic { message, line: LAST_LINE.try_with(Cell::take).ok().flatten() })
}
