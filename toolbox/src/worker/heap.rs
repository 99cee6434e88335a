//! The JavaScript heap: its cap, and a saved state that it returns to after each call.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ptr::{copy_nonoverlapping, null_mut};
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};

use crate::sandbox::wire::OUT_OF_MEMORY;

/// Holds all of one engine's state. Clones share it.
///
/// It ends the process at the cap. The engine's own limit throws instead, which a module could catch and hide, and which
/// sometimes arrives as a bare `null`.
#[derive(Clone)]
pub struct Heap(Rc<RefCell<Blocks>>);

/// Every block here was made by `RustAllocator`, and is freed only when it leaves.
struct Blocks {
    cap: usize,
    used: usize,
    /// The blocks that were made since the state was saved.
    new: HashSet<*mut u8>,
    /// The blocks of the saved state, each with its bytes. They stay in place even if the engine frees them.
    saved: Vec<(*mut u8, Box<[u8]>)>,
}

#[allow(unsafe_code)]
impl Heap {
    pub fn new(cap: usize) -> Self {
        Self(Rc::new(RefCell::new(Blocks { cap, used: 0, new: HashSet::new(), saved: Vec::new() })))
    }

    /// Saves the present state. It is called once.
    pub fn save(&self) {
        let Blocks { new, saved, .. } = &mut *self.0.borrow_mut();
        saved.extend(new.drain().map(|block| {
            // SAFETY: the block is live, and that is its size.
            (block, unsafe { std::slice::from_raw_parts(block, Self::usable_size(block)) }.into())
        }));
    }

    /// Puts back the saved state, byte for byte. No finaliser runs.
    ///
    /// # Safety
    /// The engine must not be running. Rust must hold exactly the engine's values that it held at [`Self::save`], and
    /// those must keep alive every value that then owned Rust data.
    pub unsafe fn rewind(&self) {
        let mut blocks = self.0.borrow_mut();
        blocks.free_new();
        for (block, bytes) in &blocks.saved {
            // SAFETY: a saved block is never freed or moved, and `bytes` has its size.
            unsafe { copy_nonoverlapping(bytes.as_ptr(), *block, bytes.len()) };
        }
    }
}

#[allow(unsafe_code)]
impl Blocks {
    fn grant(&mut self, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let block = if size > self.cap.saturating_sub(self.used) { null_mut() } else { allocate() };
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just made the block.
            self.used += unsafe { RustAllocator::usable_size(block) };
            self.new.insert(block);
        } else if size > 0 {
            std::process::exit(OUT_OF_MEMORY);
        }
        block
    }

    /// Stops counting a block, and says whether it is a new one, which the caller then owns.
    fn release(&mut self, block: *mut u8) -> bool {
        let is_new = self.new.remove(&block);
        if is_new {
            // SAFETY: it was in the set until now.
            self.used -= unsafe { RustAllocator::usable_size(block) };
        }
        is_new
    }

    fn free_new(&mut self) {
        for block in std::mem::take(&mut self.new) {
            // SAFETY: it was in the set until now.
            unsafe {
                self.used -= RustAllocator::usable_size(block);
                RustAllocator.dealloc(block);
            }
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.new.extend(self.saved.iter().map(|(block, _)| *block));
        self.free_new();
    }
}

// SAFETY: every block is made, measured and freed by `RustAllocator`, under the same contract.
#[allow(unsafe_code)]
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        // Saving reads every byte of a block, so none may be uninitialised.
        let is_saved = !self.0.borrow().saved.is_empty();
        self.0
            .borrow_mut()
            .grant(size, || if is_saved { RustAllocator.alloc(size) } else { RustAllocator.calloc(1, size) })
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.0.borrow_mut().grant(count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        if self.0.borrow_mut().release(block) {
            unsafe { RustAllocator.dealloc(block) };
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        let mut blocks = self.0.borrow_mut();
        if !blocks.saved.is_empty() && blocks.release(block) {
            return blocks.grant(size, || unsafe { RustAllocator.realloc(block, size) });
        }
        drop(blocks);
        let moved = self.alloc(size);
        unsafe {
            if !moved.is_null() {
                copy_nonoverlapping(block, moved, size.min(Self::usable_size(block)));
            }
            self.dealloc(block);
        }
        moved
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
