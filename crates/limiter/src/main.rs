use std::process::ExitCode;

fn main() -> ExitCode {
    let about = "Counts sends in Redis for Hongyan's gateways and workers";
    hongyan_runtime::service_main("hongyan-limiter", about, hongyan_limiter::start)
}
