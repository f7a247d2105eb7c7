//! The type of an array's elements, as a value.

use std::fmt;

use warploom::tensor::Element;

macro_rules! data_types {
    ($($variant:ident = $name:literal, $bytes:literal;)*) => {
        /// The type of an [`Array`](crate::Array)'s elements.
        ///
        /// ```
        /// use warploom::half::bf16;
        /// use warploom_interop::DataType;
        ///
        /// assert_eq!(DataType::of::<bf16>(), DataType::Bf16);
        /// assert_eq!((DataType::Bf16.to_string(), DataType::Bf16.bytes()), ("bfloat16".into(), 2));
        /// ```
        #[doc(alias = "dtype", alias = "DType")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DataType {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl DataType {
            #[cfg(feature = "python")]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The size of an element.
            pub const fn bytes(self) -> usize {
                match self {
                    $(Self::$variant => $bytes,)*
                }
            }

            /// Its name in NumPy and PyTorch.
            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

data_types! {
    Bool = "bool", 1;
    I8 = "int8", 1;
    U8 = "uint8", 1;
    I16 = "int16", 2;
    U16 = "uint16", 2;
    I32 = "int32", 4;
    U32 = "uint32", 4;
    I64 = "int64", 8;
    U64 = "uint64", 8;
    F8E4M3 = "float8_e4m3fn", 1;
    F8E5M2 = "float8_e5m2", 1;
    F16 = "float16", 2;
    Bf16 = "bfloat16", 2;
    F32 = "float32", 4;
    F64 = "float64", 8;
}

impl DataType {
    /// The value that stands for `T`.
    pub const fn of<T: Element>() -> Self {
        const {
            match T::NAME.as_bytes() {
                b"i8" => Self::I8,
                b"u8" => Self::U8,
                b"i16" => Self::I16,
                b"u16" => Self::U16,
                b"i32" => Self::I32,
                b"u32" => Self::U32,
                b"i64" => Self::I64,
                b"u64" => Self::U64,
                b"F8E4M3" => Self::F8E4M3,
                b"F8E5M2" => Self::F8E5M2,
                b"f16" => Self::F16,
                b"bf16" => Self::Bf16,
                b"f32" => Self::F32,
                b"f64" => Self::F64,
                _ => panic!("this element has no data type"),
            }
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
