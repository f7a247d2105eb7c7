//! OpenBLAS, loaded at run time.

use std::env;
use std::ffi::{CStr, c_char, c_int};

use anyhow::{Context, Result};
use libloading::Library;
use num_traits::Float;
use warploom::tensor::Order;
use warploom_bench::product::Product;

use crate::options::Options;

#[derive(Clone, Copy)]
pub struct OpenBlas(&'static Library);

impl OpenBlas {
    /// Call it before any thread is started.
    pub fn load(options: &Options) -> Result<Option<Self>> {
        let Ok(path) = env::var("WARPLOOM_OPENBLAS") else {
            println!("OpenBLAS is left out, since WARPLOOM_OPENBLAS is not set");
            return Ok(None);
        };
        // SAFETY: no other thread reads the environment. The user says that the library is OpenBLAS, whose header
        // gives these types.
        unsafe {
            if options.forces_avx2 {
                env::set_var("OPENBLAS_CORETYPE", "Haswell");
            }
            let library = Box::leak(Box::new(Library::new(&path).with_context(|| format!("cannot load {path}"))?));
            library.get::<extern "C" fn(c_int)>("openblas_set_num_threads")?(options.cpu.threads() as c_int);
            let configuration = library.get::<extern "C" fn() -> *const c_char>("openblas_get_config")?();
            println!("{}", CStr::from_ptr(configuration).to_string_lossy());
            Ok(Some(Self(library)))
        }
    }

    /// Its product for `f32` or `f64`.
    pub fn gemm<T: Float>(self) -> Result<impl Fn(&Product<T>, &mut [T]) + use<T>> {
        #[rustfmt::skip]
        type Gemm<T> = unsafe extern "C" fn(
            c_int, c_int, c_int, c_int, c_int, c_int, T, *const T, c_int, *const T, c_int, T, *mut T, c_int,
        );
        const ROW_MAJOR: c_int = 101;
        const AS_IT_IS: c_int = 111;
        const TRANSPOSED: c_int = 112;

        // SAFETY: the header gives this type, and the library is never unloaded.
        let gemm = *unsafe { self.0.get::<Gemm<T>>(if size_of::<T>() == 4 { "cblas_sgemm" } else { "cblas_dgemm" }) }?;
        Ok(move |Product { shape, a, b }: &Product<T>, d: &mut [T]| {
            assert_eq!(d.len(), shape.size[0] * shape.size[1]);
            let ([m, n, k], a, b, d) = (shape.size.map(|size| size as c_int), a.as_ptr(), b.as_ptr(), d.as_mut_ptr());
            let (form, stride) = if shape.b_order == Order::RowMajor { (AS_IT_IS, n) } else { (TRANSPOSED, k) };
            // SAFETY: each buffer is just the size of its matrix.
            unsafe { gemm(ROW_MAJOR, AS_IT_IS, form, m, n, k, T::one(), a, k, b, stride, T::zero(), d, n) }
        })
    }
}
