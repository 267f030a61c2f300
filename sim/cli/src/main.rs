//! The `sim` command.

#[global_allocator]
static ALLOCATOR: dovetail_allocator::HugePages = dovetail_allocator::HugePages;

fn main() -> std::process::ExitCode {
    dovetail_sim::main_with(&[])
}
