//! The shell script of a step, which runs the task whose number it is given.
//!
//! Invariant: users' text stands only between single quotes, where neither a shell nor a template expands it.

use super::Step;

/// That of a `step`, whose tasks run a `program` in the folder `home`. The shell gives way to it, so that it gets the farm's signals.
pub fn of(step: &Step, program: &str, home: &str) -> String {
    let task = |(number, words): (usize, &Vec<String>)| {
        format!(
            "{number}) exec {} {} ;;\n",
            quoted(program),
            Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
        )
    };
    let (tasks, last) =
        (String::from_iter(step.tasks.iter().enumerate().map(task)), step.tasks.len() - 1);
    format!(
        "#!/bin/sh\ncd {} || exit 1\ncase $1 in\n{tasks}*) echo 'expected the number of a task, from 0 to {last}' >&2; exit 2 ;;\nesac\n",
        quoted(home)
    )
}

/// Open Job Description has no escape for a double brace, so an empty string stands after each brace.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('{', "{''").replace('}', "}''"))
}
