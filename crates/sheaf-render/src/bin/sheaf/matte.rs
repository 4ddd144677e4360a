//! `sheaf matte`.

use sheaf_film::{DeepMatte, Stamp, Viewer};
use sheaf_scene::Outputs;

use crate::arguments::MatteArguments;
use crate::{Result, outputs, print_table};

pub fn run(MatteArguments { file, output, element, material, mesh }: &MatteArguments) -> Result {
    let deep = DeepMatte::read(file)?;
    let Some(output) = output else {
        return print_table(
            &deep.names().map(|(kind, name)| (kind, name.to_owned())).collect::<Vec<_>>(),
        );
    };
    outputs::check(&[output], [file.as_path()])?;
    let (picture, overscan) = deep
        .extract([element, material, mesh])
        .map_err(|cause| format!("{}: {cause}", file.display()))?;
    let stamp = Stamp { outputs: Outputs { overscan, ..Outputs::default() }, ..Stamp::default() };
    Ok(picture.write_stamped(output, &Viewer::default(), &stamp, None)?)
}
