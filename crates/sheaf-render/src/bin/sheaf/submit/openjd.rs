//! A job template of Open Job Description, in its revision 2023-09.

use serde_json::{Value, json};

use super::Step;

/// The seconds that a cancelled task has for its checkpoint.
const GRACE: u32 = 30;

/// That of a job with this `name`, and these `steps`, each with its script.
pub fn template<'a>(name: &str, steps: impl Iterator<Item = (&'a Step, &'a String)>) -> Value {
    let mut before = None;
    let step = |(step, script): (&Step, &String)| {
        let mut own = json!({
            "name": step.name,
            "parameterSpace": {
                "taskParameterDefinitions": [{ "name": "Number", "type": "INT", "range": format!("0-{}", step.tasks.len() - 1) }],
            },
            "script": {
                "embeddedFiles": [{ "name": "Script", "type": "TEXT", "data": script }],
                "actions": {
                    "onRun": {
                        "command": "sh",
                        "args": ["{{Task.File.Script}}", "{{Task.Param.Number}}"],
                        "cancelation": { "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": GRACE },
                    },
                },
            },
        });
        if step.needs_gpu {
            own["hostRequirements"] =
                json!({ "amounts": [{ "name": "amount.worker.gpu", "min": 1 }] });
        }
        before
            .replace(step.name)
            .into_iter()
            .for_each(|before| own["dependencies"] = json!([{ "dependsOn": before }]));
        own
    };
    json!({ "specificationVersion": "jobtemplate-2023-09", "name": name, "steps": Vec::from_iter(steps.map(step)) })
}
