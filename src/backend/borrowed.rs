//! A device's buffer, whatever its element.

use super::Device;
use crate::tensor::Element;

pub enum Borrowed<'a, D: Device, T: Element> {
    Read(&'a D::Buffer<T>),
    Write(&'a mut D::Buffer<T>),
    Copy(Box<D::Buffer<T>>),
}

pub trait Buffer<D: Device> {
    fn lend<'a>(&'a mut self, device: &'a D, loans: &mut D::Loans<'a>, name: &'static str) -> u64;

    /// Replaces a writable buffer with a copy, so that later launches leave the caller's alone.
    fn redirect_to_copy(&mut self, device: &D) -> Result<(), D::Error>;

    /// The buffer's length, and its misalignment.
    fn measure(&self, device: &D) -> (usize, usize);
}

impl<D: Device, T: Element> Buffer<D> for Borrowed<'_, D, T> {
    fn lend<'a>(&'a mut self, device: &'a D, loans: &mut D::Loans<'a>, name: &'static str) -> u64 {
        match self {
            Self::Read(buffer) => device.lend::<T>(loans, name, buffer),
            Self::Write(buffer) => device.lend_mut::<T>(loans, name, buffer),
            Self::Copy(buffer) => device.lend_mut::<T>(loans, name, buffer),
        }
    }

    fn redirect_to_copy(&mut self, device: &D) -> Result<(), D::Error> {
        if let Self::Write(buffer) = self {
            *self = Self::Copy(device.duplicate::<T>(buffer)?);
        }
        Ok(())
    }

    fn measure(&self, device: &D) -> (usize, usize) {
        let buffer: &D::Buffer<T> = match self {
            Self::Read(buffer) => buffer,
            Self::Write(buffer) => buffer,
            Self::Copy(buffer) => buffer,
        };
        (device.length::<T>(buffer), device.misalignment::<T>(buffer))
    }
}
