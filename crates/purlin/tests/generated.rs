//! Runs random programs from `tests/generator` in every mode of execution, and compares what they give.

mod support;

use support::{output_of, purlin, repository, scratch};

const SEED: &str = "2";
const MODULES: &str = "3";
const FUNCTIONS: usize = 3 * 36;

#[test]
fn native_code_agrees_with_the_interpreter() {
    let directory = scratch("generated");
    let interpret = |arguments: &[&str]| {
        let mut command = purlin(&directory, arguments);
        command.env("PURLIN_JIT", "off");
        command
    };
    let sources =
        ["generator.erl", "exercise.erl"].map(|name| repository().join("tests/generator").join(name));
    output_of(interpret(&["erlc", "-Werror"]).args(sources));
    output_of(&mut interpret(&["run", "generator.beam", SEED, MODULES]));
    let files = std::fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path());
    let programs: Vec<_> = files.filter(|path| path.extension().is_some_and(|kind| kind == "erl")).collect();
    output_of(interpret(&["erlc", "-W0"]).args(programs));

    // `auto` compiles a function only after a thousand calls.
    for (rounds, modes) in
        [("1200", &[("auto", false)][..]), ("40", &[("eager", false), ("stress", false), ("stress", true)])]
    {
        let exercise = ["run", "exercise.beam", SEED, MODULES, rounds];
        let expected = output_of(&mut interpret(&exercise));
        assert_eq!(expected.lines().count(), FUNCTIONS);
        for &(jit, stresses_gc) in modes {
            let mut command = purlin(&directory, &exercise);
            command.env("PURLIN_JIT", jit).envs(stresses_gc.then_some(("PURLIN_GC_STRESS", "1")));
            let actual = output_of(&mut command);
            let difference =
                expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual);
            assert_eq!((difference, actual.lines().count()), (None, FUNCTIONS), "{command:?}");
        }
    }
}
