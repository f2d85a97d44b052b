//! Parses and decodes each `.beam` file named on standard input, and prints its MD5 or its fault.

use std::time::{Duration, Instant};

use purlin_beamfile::BeamFile;

fn main() -> std::io::Result<()> {
    let (mut parsing, mut instructions) = (Duration::ZERO, 0);
    for path in std::io::stdin().lines() {
        let path = path?;
        let bytes = std::fs::read(&path)?;
        let start = Instant::now();
        let parsed = BeamFile::parse(&bytes);
        parsing += start.elapsed();
        match parsed {
            Ok(file) => {
                instructions += file.functions.iter().map(|f| file.decode(f).len()).sum::<usize>();
                println!("{path} {:032x}", u128::from_be_bytes(file.md5));
            }
            Err(error) => println!("{path} {error}"),
        }
    }
    eprintln!("{instructions} instructions, parsed in {parsing:?}");
    Ok(())
}
