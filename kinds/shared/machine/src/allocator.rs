//! These Kinds are asked about thousands of resources, each of which takes small blocks of the same
//! few sizes. Splitting and merging those would be a quarter of their time.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use talc::wasm::{WasmDynamicTalc, new_wasm_dynamic_allocator};

/// A small block's size is a multiple of this, and so is its address.
const STEP: usize = 16;
const CLASSES: usize = 48;

/// Keeps a list of the freed blocks of each small size, and leaves the rest to `heap`.
struct FreeLists {
    heap: WasmDynamicTalc,
    /// A free block starts with the address of the next.
    heads: [AtomicPtr<u8>; CLASSES],
}

#[global_allocator]
static ALLOCATOR: FreeLists = FreeLists {
    heap: new_wasm_dynamic_allocator(),
    heads: [const { AtomicPtr::new(null_mut()) }; CLASSES],
};

impl FreeLists {
    /// `None` unless it is small.
    #[inline(always)]
    fn class(&self, layout: Layout) -> Option<(&AtomicPtr<u8>, Layout)> {
        let steps = layout.size().div_ceil(STEP);
        let head = self.heads.get(steps).filter(|_| layout.align() <= STEP)?;
        Some((head, Layout::from_size_align(steps * STEP, STEP).ok()?))
    }
}

#[expect(unsafe_code, reason = "an allocator has no safe interface")]
// SAFETY: a guest has one thread. A block is only ever reused for a layout of its own class, and
// each has room for an address, since no layout is empty.
unsafe impl GlobalAlloc for FreeLists {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((head, class)) = self.class(layout) else {
            return unsafe { self.heap.alloc(layout) };
        };
        let block = head.load(Relaxed);
        if block.is_null() {
            return unsafe { self.heap.alloc(class) };
        }
        head.store(unsafe { *block.cast() }, Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.class(layout) {
            Some((head, _)) => unsafe { *block.cast() = head.swap(block, Relaxed) },
            None => unsafe { self.heap.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        let new = unsafe { Layout::from_size_align_unchecked(size, old.align()) };
        if self.class(old).is_none() && self.class(new).is_none() {
            // A large one may grow in place.
            return unsafe { self.heap.realloc(block, old, size) };
        }
        let moved = unsafe { self.alloc(new) };
        if !moved.is_null() {
            unsafe {
                moved.copy_from_nonoverlapping(block, size.min(old.size()));
                self.dealloc(block, old);
            }
        }
        moved
    }
}
