//! Native code that outlives a run, and the settings that steer the compiler.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{finish, output_of, purlin, repository, scratch};

/// A build of `tests/native_code` in `ebin`, with a cache of its own.
struct Project(PathBuf);

impl Project {
    fn new(name: &str) -> Project {
        let project = Project(scratch(&format!("native-code/{name}")));
        fs::create_dir(project.0.join("ebin")).unwrap();
        project.compile(1);
        project
    }

    fn compile(&self, step: u32) {
        let sources = ["hot.erl", "step.erl"].map(|name| repository().join("tests/native_code").join(name));
        output_of(purlin(&self.0, &["erlc", "-o", "ebin", &format!("-DSTEP={step}")]).args(sources));
    }

    fn purlin(&self, arguments: &[&str]) -> Command {
        let find = r#"io:put_chars(code:root_dir()), halt()."#;
        let root = output_of(&mut purlin(&self.0, &["erl", "-noinput", "-eval", find]));
        let mut command = purlin(&self.0, arguments);
        command
            .env("PURLIN_OTP_ROOT", root)
            .env("PURLIN_CACHE_DIR", self.0.join("cache"))
            .env("PURLIN_JIT", "auto");
        command
    }

    fn eval(&self, code: &str) -> Command {
        self.purlin(&["erl", "-noinput", "-pa", "ebin", "-eval", code, "-s", "erlang", "halt"])
    }

    /// The result, and whether any code was restored.
    fn run(&self, kind: &str) -> (String, bool) {
        let output = output_of(&mut self.eval(&format!("hot:main([{kind:?}])")));
        (output.split(' ').next().unwrap().to_owned(), output.contains("restored"))
    }

    fn cached_files(&self) -> Vec<PathBuf> {
        let list = |path: &Path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        list(&self.0.join("cache/code")).flat_map(|folder| list(&folder)).collect()
    }
}

fn result(text: &str, was_restored: bool) -> (String, bool) {
    (text.to_owned(), was_restored)
}

const ONE: &str = "{1500,{step,[1]}}";

#[test]
fn a_later_run_uses_the_code_unless_its_guesses_or_what_it_inlined_have_changed() {
    let project = Project::new("later");
    assert_eq!(project.run("integers"), result(ONE, false));
    assert_eq!(project.run("integers"), result(ONE, true));
    assert_eq!(project.run("floats").0, "{1.5e3,{step,[1]}}");
    project.compile(2);
    assert_eq!(project.run("integers").0, "{3000,{step,[2]}}");
}

#[test]
fn damaged_misplaced_or_exposed_files_are_not_used() {
    let project = Project::new("damaged");
    let spoilers: [fn(&[PathBuf]); 4] = [
        |files| files.iter().for_each(|file| fs::write(file, &fs::read(file).unwrap()[..40]).unwrap()),
        |files| {
            for file in files {
                let mut bytes = fs::read(file).unwrap();
                let middle = bytes.len() / 2;
                bytes[middle] ^= 1;
                fs::write(file, bytes).unwrap();
            }
        },
        |files| {
            let contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
            files
                .iter()
                .zip(contents.iter().cycle().skip(1))
                .for_each(|(file, other)| fs::write(file, other).unwrap());
        },
        |files| {
            files
                .iter()
                .for_each(|file| fs::set_permissions(file, fs::Permissions::from_mode(0o666)).unwrap())
        },
    ];
    project.run("integers");
    for spoil in spoilers {
        spoil(&project.cached_files());
        assert_eq!(project.run("integers"), result(ONE, false));
    }
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_speed() {
    let project = Project::new("unwritable");
    fs::create_dir(project.0.join("cache")).unwrap();
    fs::write(project.0.join("cache/code"), "in the way").unwrap();
    assert_eq!([project.run("integers"), project.run("integers")], [result(ONE, false), result(ONE, false)]);
}

#[test]
fn nodes_share_a_cache_at_the_same_time() {
    let project = Project::new("shared");
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert_eq!(project.run("integers").0, ONE)))
    });
    assert_eq!(project.run("integers"), result(ONE, true));
}

#[test]
fn precompiled_code_moves_with_its_files() {
    for (name, is_trained) in [("untrained", false), ("trained", true)] {
        let built = Project::new(name);
        is_trained.then(|| built.run("integers"));
        let summary = output_of(&mut built.purlin(&["precompile", "--cpu", "x86-64-v3", "ebin"]));
        assert!(
            summary.starts_with("modules: 2,") && summary.contains("optimized functions: 0") != is_trained,
            "{summary}"
        );
        let moved = Project(scratch(&format!("native-code/{name} moved é")));
        fs::rename(built.0.join("ebin"), moved.0.join("ebin")).unwrap();
        assert_eq!(moved.run("integers"), result(ONE, true));
    }
}

#[test]
fn precompile_changes_nothing_if_a_file_is_bad() {
    let project = Project::new("bad");
    let before = fs::read(project.0.join("ebin/hot.beam")).unwrap();
    fs::write(project.0.join("ebin/z.beam"), "text").unwrap();
    let finished = finish(&mut project.purlin(&["precompile", "ebin"]));
    assert!(finished.code == Some(1) && finished.output.contains("ebin/z.beam: "), "{}", finished.output);
    assert_eq!(fs::read(project.0.join("ebin/hot.beam")).unwrap(), before);
}

#[test]
fn optimize_compiles_at_once() {
    let code = "Count = fun() -> maps:get(compiled, purlin:statistics()) end,
        {error, not_loaded} = purlin:optimize(hot), code:ensure_loaded(hot), Before = Count(),
        {error, not_loaded} = purlin:optimize({hot, loop, 3}), ok = purlin:optimize({hot, loop, 2}),
        true = Count() > Before, ok = purlin:optimize(hot), true = Count() >= Before + 4,
        {'EXIT', {badarg, _}} = catch purlin:optimize(1), io:write(hot:loop(3000, 0))";
    assert_eq!(output_of(&mut Project::new("optimize").eval(code)), ONE);
}

#[test]
fn quick_modules_are_compiled_without_guesses() {
    let project = Project::new("quick");
    for (quick, guesses) in [("", true), ("lists, hot", false), ("all", false)] {
        let mut command = project.eval("hot:main()");
        let output = output_of(command.env("PURLIN_JIT_QUICK", quick).env("PURLIN_JIT_PRINT", "hot:loop"));
        assert!(output.contains("hot:loop/2, version 1") && output.contains(ONE), "{output}");
        assert_eq!(output.contains("guard.guess"), guesses, "{output}");
    }
}
