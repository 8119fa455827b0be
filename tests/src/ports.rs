use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};

use parking_lot::Mutex;

/// Below those that the system gives to outgoing connections, so that a process that is restarted
/// finds its own still free.
const PORTS: std::ops::Range<u16> = 22_000..32_000;
const BLOCK: u16 = 100;

/// The rest of this process's current block, and the locks that keep other runs out of its blocks.
static OWN: Mutex<(std::ops::Range<u16>, Vec<File>)> = Mutex::new((0..0, Vec::new()));

/// The first of `count` successive ports that nothing is using or will be given.
pub fn free_ports(count: u16) -> u16 {
    let (unused, locks) = &mut *OWN.lock();
    loop {
        if unused.len() < count.into() {
            let (first, lock) =
                PORTS.step_by(BLOCK.into()).find_map(lock_block).expect("a free block");
            *unused = first..first + BLOCK;
            locks.push(lock);
        }
        let first = unused.start;
        unused.start += count;
        if (first..first + count).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        {
            return first;
        }
    }
}

fn lock_block(first: u16) -> Option<(u16, File)> {
    let file =
        File::create(std::env::temp_dir().join(format!("hongyan-ports-{first}.lock"))).ok()?;
    file.try_lock().ok().map(|()| (first, file))
}
