// With glibc's allocator, a fleet takes 1.5 times the memory and CPU, and never gives its peak memory back.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> std::process::ExitCode {
    evenkeel::main()
}
