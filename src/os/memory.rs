//! Gives memory back to the system after a burst of work.

/// Runs `work`, which allocates and frees tens of megabytes, and returns them. glibc would keep them for good.
#[allow(unsafe_code, reason = "the allocator has no safe interface")]
pub fn returning<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_env = "gnu")]
    for threshold in [nix::libc::M_MMAP_THRESHOLD, nix::libc::M_TRIM_THRESHOLD] {
        // Left alone, both grow with the largest block freed so far.
        // SAFETY: it takes no pointers, and locks the allocator while it sets a number.
        unsafe { nix::libc::mallopt(threshold, 2 << 20) };
    }
    let result = work();
    // SAFETY: it takes no pointers and touches only free memory.
    #[cfg(target_env = "gnu")]
    unsafe {
        nix::libc::malloc_trim(0);
    }
    result
}
