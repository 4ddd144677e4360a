//! Documents, good and bad.

use std::fs;

use crate::network::tests::{Loaded, elements};

const TINT: &str = "
<nodedef name='ND_tint' node='tint'>
  <input name='in' type='color3' value='1, 1, 1'/><input name='by' type='float' value='0.5'/>
  <output name='dim' type='color3'/><output name='same' type='color3'/>
</nodedef>
<nodegraph name='NG_tint' nodedef='ND_tint'>
  <multiply name='m' type='color3'>
    <input name='in1' type='color3' interfacename='in'/>
    <input name='in2' type='float' interfacename='by'/>
  </multiply>
  <output name='same' type='color3' interfacename='in'/>
  <output name='dim' type='color3' nodename='m'/>
</nodegraph>";

#[test]
fn each_use_of_a_definition_has_its_own_inputs() {
    let nodes = elements(&[
        "a tint multioutput in=1,2,4",
        "b tint multioutput in=@a.dim by=3",
        "s open_pbr_surface surfaceshader base_color=@b.dim coat_color=@b.same",
        "m surfacematerial material surfaceshader=@s",
    ]);
    let loaded = Loaded::document("", &(nodes + TINT)).unwrap();
    loaded.check(loaded.surface().base_color, [1.5, 3.0, 6.0]);
    loaded.check(loaded.surface().coat_color, [0.5, 1.0, 2.0]);
    assert_eq!(&*loaded.material.name, "m");
}

#[test]
fn included_graphs_find_their_files_and_colour_spaces() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("lib/maps")).unwrap();
    let graph =
        "\u{feff}<materialx fileprefix='maps/'>\r\n<nodegraph name='g' colorspace='srgb_texture'>
        <token name='kind' value='wood'/><input name='grey' type='color3' value='0.5, 0.5, 0.5'/>
        <image name='i' type='color3'>
          <input name='file' type='filename' value='[kind].<UDIM>.png'/>
        </image>
        <output name='map' type='color3' nodename='i'/>
        <output name='flat' type='color3' interfacename='grey'/>
        </nodegraph></materialx>";
    let main = "<materialx version='1.38'><xi:include href='lib/g.mtlx'/>
        <standard_surface name='s' type='surfaceshader'>
          <input name='base_color' type='color3' nodegraph='g' output='flat'/>
          <input name='metalness' type='float' nodegraph='g' output='map' channels='g'/>
        </standard_surface></materialx>";
    for (name, text) in [("lib/g.mtlx", graph), ("a.mtlx", main), ("lib/maps/wood.1001.png", "")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let loaded = Loaded::file(&folder.path().join("a.mtlx")).unwrap();
    loaded.check(loaded.surface().base_color, [0.214; 3]);
    loaded.check(loaded.surface().base_metalness, [0.75; 3]);
}

#[test]
fn faults_name_their_line() {
    let surface =
        |input: &str| format!("<gltf_pbr name='s' type='surfaceshader'>\n{input}</gltf_pbr>");
    let endless =
        TINT.replace("multiply", "tint").replace("nodename='m'", "nodename='m' output='dim'");
    let user = elements(&["a tint multioutput", "s gltf_pbr surfaceshader base_color=@a.dim"]);
    for (text, words) in [
        (
            surface("<input name='ior' type='float' value='1,2'/>"),
            "a.mtlx:3: \"1,2\" is not a float",
        ),
        (surface("<input name='ior' nodename='t'/>"), "a.mtlx:3: there is no node \"t\""),
        (surface("<input name='ior'>"), "a.mtlx:3: expected 'input' tag"),
        (
            surface("<input name='ior' output='o'/>") + "<output name='o' output='o'/>",
            "back to itself",
        ),
        ("<xi:include href='a.mtlx'/>".into(), "a.mtlx includes itself"),
        ("<xi:include href='b.mtlx'/>".into(), "b.mtlx does not exist"),
        ("<a>".repeat(100_000), "nested over 64 deep"),
        (endless + &user, "tint is defined by itself"),
    ] {
        let text = text + &elements(&["z gltf_pbr surfaceshader"]);
        let error = Loaded::document("", &text).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}
