use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use purlin_otp::{Cache, Error, Installation, Root, find};
use tempfile::{TempDir, tempdir};

fn minimal_otp(release: &str) -> TempDir {
    let root = tempdir().unwrap();
    for file in ["lib/erts-17.0.1/ebin/init.beam", &format!("releases/{release}/start.boot")] {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    root
}

#[test]
fn a_minimal_otp_gets_a_root_for_each_executable() {
    let (otp, directory) = (minimal_otp("29"), tempdir().unwrap());
    let cache = Cache::at(directory.path()).unwrap();
    let install = |name: &str, contents: &str| {
        let executable = directory.path().join(name);
        _ = fs::remove_file(&executable);
        fs::write(&executable, contents).unwrap();
        Root::present(&find(Some(otp.path()), &cache).unwrap(), &executable, &cache).unwrap()
    };
    let root = install("one", "first");
    assert!(root.directory.join("bin/start.boot").is_file());
    assert!(root.directory.join("lib/erts-17.0.1/ebin/init.beam").is_file());
    assert!(root.preloaded().join("init.beam").is_file());
    assert!(root.bindir.read_dir().unwrap().all(|entry| !entry.unwrap().path().is_symlink()));
    assert_ne!(root.directory, install("two", "other").directory);
    assert_eq!(Root::around(&root.bindir.join("purlin")).as_ref(), Some(&root));
    assert_eq!(Root::around(&directory.path().join("one")), None);

    assert_eq!(root, install("one", "upgraded"));
    assert_eq!(fs::read_to_string(root.directory.join("bin/erl")).unwrap(), "upgraded");
}

#[test]
fn other_directories_are_refused_with_the_cause() {
    let message = |root: TempDir| Installation::open(root.path()).unwrap_err().to_string();
    assert!(message(minimal_otp("27")).ends_with("holds Erlang/OTP 27, but Purlin needs 29"));
    assert!(message(tempdir().unwrap()).ends_with("it has no releases/29"));
}

#[test]
fn a_failed_or_killed_attempt_does_not_spoil_the_next() {
    let directory = tempdir().unwrap();
    let cache = Cache::at(directory.path()).unwrap();
    let failed = cache.entry("e", |partial| {
        fs::write(partial.join("half"), "").unwrap();
        Err(Error::NotFound)
    });
    assert!(failed.is_err() && !directory.path().join("e").exists());
    fs::create_dir_all(directory.path().join(".e.partial/left")).unwrap();
    assert_eq!(cache.entry("e", |_| Ok(())).unwrap().read_dir().unwrap().count(), 0);
}

#[test]
fn one_of_many_racers_fills_an_entry() {
    let directory = tempdir().unwrap();
    let (cache, fills) = (Cache::at(directory.path()).unwrap(), AtomicUsize::new(0));
    let fill = |partial: &Path| {
        fs::write(partial.join("file"), "").unwrap();
        fills.fetch_add(1, Ordering::Relaxed);
        Ok(())
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(cache.entry("e", fill).unwrap().join("file").exists()));
        }
    });
    assert_eq!(fills.into_inner(), 1);
}
