//! What every `--help` has to hold.

use clap::{Command, CommandFactory as _, Parser as _};

use crate::Arguments;

/// Each command, with the words that call it.
fn commands(command: Command, words: String) -> Vec<(String, Command)> {
    let below = command.get_subcommands().map(|sub| commands(sub.clone(), format!("{words} {}", sub.get_name())));
    let below: Vec<_> = below.flatten().collect();
    [(words, command)].into_iter().chain(below).collect()
}

/// The calls of `coracle` in the examples of a help text, without the shell's syntax around them.
fn examples(help: &str) -> Vec<&str> {
    let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
    let calls = examples.split(['\n', '(', ')', '>', '&']).map(str::trim);
    calls.filter(|call| call.starts_with("coracle ")).collect()
}

#[test]
fn every_help_has_an_example_of_its_command_and_each_example_parses() {
    for (words, mut command) in commands(Arguments::command(), "coracle".to_owned()) {
        for help in [command.render_help(), command.render_long_help()].map(|help| help.to_string()) {
            let examples = examples(&help);
            assert!(examples.iter().any(|example| example.starts_with(&words)), "no example of `{words}`:\n{help}");
            for example in examples {
                let parsed = Arguments::try_parse_from(shlex::split(example).unwrap());
                parsed.unwrap_or_else(|error| panic!("`{example}`, in the help of `{words}`:\n{error}"));
            }
        }
    }
}

#[test]
fn every_command_and_argument_that_is_shown_is_described() {
    for (words, command) in commands(Arguments::command(), "coracle".to_owned()) {
        assert!(command.get_about().is_some(), "`{words}`");
        for argument in command.get_arguments().filter(|argument| !argument.is_hide_set() && !command.is_hide_set()) {
            assert!(argument.get_help().is_some(), "{} of `{words}`", argument.get_id());
        }
    }
}
