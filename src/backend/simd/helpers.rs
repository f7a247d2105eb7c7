//! Threads of the caller's rayon pool that stay awake from one launch to the next.
//!
//! Waking a thread takes longer than many a kernel. A *helper* is a task that spins until its caller's next launch, for a
//! while. The caller never waits for one to come, so a busy pool only makes it do the work itself.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// The helpers that one thread wakes. They wake the rest, so that the caller can start on the work.
const FAN_OUT: usize = 4;

/// What a launch does on each of its threads, given that thread's number.
pub type Serve<'a> = &'a (dyn Fn(usize) + Sync);

/// Where one caller posts its launches.
struct Board {
    /// A count of launches in the high half. The low half is the threads that this one takes, or 0 once it is closed.
    launch: AtomicU64,
    serve: AtomicPtr<Serve<'static>>,
    helpers: Box<[Helper]>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Each has its own cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Helper {
    is_spawned: AtomicBool,
    is_working: AtomicBool,
}

/// Calls `serve(0)`, and `serve` of each other number under `threads` whose helper comes before that has returned.
pub fn with_helpers(threads: usize, spin: Duration, serve: Serve<'_>) {
    thread_local!(static BOARD: RefCell<Arc<Board>> = RefCell::new(Arc::new(Board {
        launch: AtomicU64::new(0),
        serve: AtomicPtr::default(),
        helpers: (0..rayon::current_num_threads()).map(|_| Helper::default()).collect(),
        panic: Mutex::new(None),
    })));
    // A launch within a launch finds the board in use.
    if BOARD.try_with(|board| board.try_borrow_mut().map(|board| board.run(threads, spin, serve)).is_ok()) != Ok(true) {
        serve(0);
    }
}

impl Board {
    fn run(self: &Arc<Self>, threads: usize, spin: Duration, serve: Serve<'_>) {
        let (closed, threads) = (self.launch.load(Relaxed).wrapping_add(1 << 32), threads.min(self.helpers.len()));
        self.serve.store(ptr::from_ref(&serve).cast_mut().cast(), Relaxed);
        self.launch.store(closed | threads as u64, SeqCst);
        let own = catch_unwind(AssertUnwindSafe(|| {
            self.wake(0, threads, spin);
            serve(0);
        }));
        self.launch.store(closed, SeqCst);
        for helper in &self.helpers[1..threads] {
            wait_until(|| !helper.is_working.load(SeqCst));
        }
        // The lock must be released first, or the panic would poison it.
        let of_helper = self.panic.lock().expect("nothing panics with it").take();
        if let Some(panic) = of_helper.or(own.err()) {
            resume_unwind(panic);
        }
    }

    /// Spawns any of the helpers that this thread answers for that have left.
    fn wake(self: &Arc<Self>, number: usize, threads: usize, spin: Duration) {
        for other in FAN_OUT * number + 1..threads.min(FAN_OUT * number + FAN_OUT + 1) {
            let is_spawned = &self.helpers[other].is_spawned;
            if !is_spawned.load(Relaxed) && !is_spawned.swap(true, SeqCst) {
                // The time counts from now, so a helper that was kept waiting by a busy pool leaves at once.
                let (board, since) = (Arc::clone(self), Instant::now());
                rayon::spawn(move || board.help(other, threads, spin, since));
            }
        }
    }

    fn help(self: &Arc<Self>, number: usize, threads: usize, spin: Duration, mut since: Instant) {
        let (helper, mut served) = (&self.helpers[number], 0);
        if since.elapsed() < spin {
            self.wake(number, threads, spin);
        }
        loop {
            let launch = self.launch.load(SeqCst);
            if launch != served && number < launch as u32 as usize {
                self.wake(number, launch as u32 as usize, spin);
                helper.is_working.store(true, SeqCst);
                if self.launch.load(SeqCst) == launch {
                    // SAFETY: the launch was still open after the flag was set. So the caller, which closes it before it
                    // reads the flag, is still waiting with `serve` borrowed.
                    let serve = unsafe { *self.serve.load(Relaxed) };
                    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| serve(number))) {
                        *self.panic.lock().expect("nothing panics with it") = Some(panic);
                    }
                }
                helper.is_working.store(false, Release);
                (served, since) = (launch, Instant::now());
            } else if since.elapsed() >= spin {
                return helper.is_spawned.store(false, SeqCst);
            }
            hint::spin_loop();
        }
    }
}

fn wait_until(is_done: impl Fn() -> bool) {
    for attempt in 0_u64.. {
        match attempt {
            _ if is_done() => return,
            ..4096 => hint::spin_loop(),
            // The helper may need this core.
            _ => thread::yield_now(),
        }
    }
}
