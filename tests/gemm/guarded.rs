//! A buffer that ends where a forbidden page begins, so that any access past it kills the test.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::slice;

use region::{Allocation, Protection};
use warploom::tensor::Element;

pub struct Guarded<T> {
    pages: Allocation,
    /// In bytes.
    start: usize,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Element> Guarded<T> {
    pub fn new(elements: &[T]) -> Self {
        let (page, bytes) = (region::page::size(), size_of_val(elements));
        let end = page + bytes.next_multiple_of(page);
        let pages = region::alloc(end + page, Protection::READ_WRITE).unwrap();
        for guard in [0, end] {
            // SAFETY: the page is part of this allocation, and nothing refers to it.
            unsafe { region::protect(pages.as_ptr::<u8>().add(guard), page, Protection::NONE) }.unwrap();
        }
        let mut guarded = Self { pages, start: end - bytes, length: elements.len(), element: PhantomData };
        guarded.copy_from_slice(elements);
        guarded
    }
}

impl<T: Element> Deref for Guarded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements lie between the guards and end at a page, so they are aligned. Any bits are valid.
        unsafe { slice::from_raw_parts(self.pages.as_ptr::<T>().byte_add(self.start), self.length) }
    }
}

impl<T: Element> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.pages.as_mut_ptr::<T>().byte_add(self.start), self.length) }
    }
}
