//! Bindings and shader networks.

use sheaf_scene::{OpenPbr, Surface, Texture};

use super::*;
use crate::assert_mentions;

/// A material at the top of the stage, with a preview surface.
pub fn material(name: &str) -> String {
    format!(
        r#"
        def Material "{name}" {{
            token outputs:surface.connect = </{name}/S.outputs:surface>
            def Shader "S" {{ uniform token info:id = "UsdPreviewSurface" }}
        }}"#
    )
}

fn bound(body: &str) -> Vec<String> {
    let scene = read(&[body.to_owned(), material("A"), material("B"), material("C")].concat(), &[]);
    surfaces(&scene)
        .iter()
        .map(|(object, _)| material_of(&scene, object).name.to_string())
        .collect()
}

fn surface(scene: &Scene) -> &OpenPbr {
    let Surface::OpenPbr(surface) = &material_of(scene, &scene.objects[0]).surface else {
        panic!()
    };
    surface
}

#[test]
fn bindings_follow_purpose_strength_and_collections() {
    let set = |bindings: &str| {
        bound(&format!(
            r#"class "Pair" {{ def Sphere "X" {{}} def Sphere "Y" {{}} }}
            def "Set" {{
                rel collection:some:includes = [</Set/Bare>, </Set/Pair/Y>]
                {bindings}
                def Sphere "Own" {{ rel material:binding = </B> }}
                def Sphere "Bare" {{}}
                def "Pair" (instanceable = true; references = </Pair>) {{}}
            }}"#
        ))
    };
    let direct = "rel material:binding = </A>";
    assert_eq!(set(direct), ["/B", "/A", "/A", "/A"]);
    assert_eq!(set(&format!("{direct} (bindMaterialAs = \"strongerThanDescendants\")")), ["/A"; 4]);
    assert_eq!(set("rel material:binding:full = </C>"), ["/C"; 4]);
    assert_eq!(set("rel material:binding:preview = </C>"), ["/B", "/C", "/C", "/C"]);
    let collection = "rel material:binding:collection:x = [</Set.collection:some>, </C>]";
    assert_eq!(set(&format!("{direct}\n{collection}")), ["/B", "/C", "/A", "/C"]);
}

#[test]
fn subsets_take_their_faces_and_leave_the_rest() {
    let body = r#"def Mesh "M" {
        point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]
        int[] faceVertexCounts = [3, 3, 3]
        int[] faceVertexIndices = [0, 1, 2, 1, 3, 2, 0, 1, 3]
        rel material:binding = </A>
        def GeomSubset "S" {
            int[] indices = [0, 2]
            rel material:binding = </B>
        }
        def GeomSubset "Selection" { int[] indices = [1] } }"#;
    assert_eq!(bound(body), ["/B", "/A"]);
    let scene = read(body, &["usd.subdivide=false"]);
    assert_eq!(names(&scene), ["/M/S", "/M"]);
    let sizes = scene.objects.iter().map(|object| mesh_of(&scene, object));
    let sizes: Vec<_> = sizes.map(|mesh| (mesh.positions.len(), mesh.triangles.len())).collect();
    assert_eq!(sizes, [(4, 2), (3, 1)]);
}

const GRAPH: &str = r#"
    def Sphere "Ball" { rel material:binding = </M> }
    def Sphere "Twin" { rel material:binding = </M> }
    def Material "M" {
        color3f inputs:tint = (0.5, 0.5, 0.5) (colorSpace = "g22_rec709")
        float inputs:unset
        token outputs:surface.connect = </M/Preview.outputs:surface>
        token outputs:mtlx:surface.connect = </M/Graph.outputs:out>
        def Shader "Preview" { uniform token info:id = "UsdPreviewSurface" }
        def NodeGraph "Graph" {
            color3f inputs:colour = (1, 0, 0)
            color3f inputs:colour.connect = </M.inputs:tint>
            token outputs:out.connect = </M/Graph/S.outputs:out>
            def Shader "S" {
                uniform token info:id = "ND_open_pbr_surface_surfaceshader"
                color3f inputs:base_color.connect = </M/Graph.inputs:colour>
                float inputs:coat_weight = 0.25
                float inputs:coat_weight.connect = </M.inputs:unset>
            }
        }
    }"#;

#[test]
fn materialx_is_preferred_and_interfaces_are_followed() {
    let scene = read(GRAPH, &[]);
    assert_near(surface(&scene).base_color.constant().unwrap(), [0.5f64.powf(2.2); 3]);
    assert_eq!((surface(&scene).coat_weight, scene.materials.len()), (0.25.into(), 1));
    let circle = GRAPH.replace("</M.inputs:tint>", "</M/Graph.inputs:colour>");
    assert_mentions(refusal(&circle), &["/M/Graph/S", "circle"]);
}

#[test]
fn an_unknown_shader_gives_way_to_the_preview_and_then_to_the_display_colour() {
    let body = GRAPH.replace("ND_open_pbr_surface_surfaceshader", "PxrSurface");
    assert_mentions(try_read("", &body, &[]).unwrap().1, &["PxrSurface", "the preview is used"]);
    let body = body.replace("UsdPreviewSurface", "AiStandard").replace(
        "\"Ball\" {",
        "\"Ball\" { color3f[] primvars:displayColor = [(1, 0, 0)]\nfloat[] primvars:displayOpacity = [0.5]\n",
    );
    let (scene, notes) = try_read("", &body, &[]).unwrap();
    assert_mentions(notes, &["AiStandard", "displayColor is used"]);
    let material = material_of(&scene, &scene.objects[0]);
    let Surface::Diffuse { reflectance, .. } = material.surface else { panic!() };
    for (value, wanted) in [(reflectance, "displayColor"), (material.opacity, "displayOpacity")] {
        let texture = &scene[value.texture().unwrap()];
        assert!(matches!(texture, Texture::Primvar { name, .. } if &**name == wanted));
    }
    assert_eq!(scene.objects[0].primvars[0], ("displayColor".into(), Vec3::X));
}

#[test]
fn a_texture_is_beside_the_layer_that_names_it() {
    let look = r#"def Material "M" {
        token outputs:surface.connect = </M/S.outputs:surface>
        def Shader "S" {
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>
        }
        def Shader "T" {
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @./wood.png@
        }
        def Shader "Unused" { asset inputs:file = @./nowhere.png@ } }"#;
    let root = r#"def Sphere "Ball" { rel material:binding = </M> }
        over "M" { over "T" { asset inputs:file (colorSpace = "raw") } }"#;
    let root = layer("subLayers = [@looks/m.usda@]", root);
    let folder = Folder::with(&[("a.usda", &root), ("looks/m.usda", &layer("", look))]);
    assert_mentions(
        folder.load(&["a.usda"], &[]).unwrap_err(),
        &["1 file is missing", "looks/./wood.png"],
    );
}

#[test]
fn a_materialx_document_can_be_referenced_and_overridden() {
    let document = r#"<materialx version="1.39">
        <open_pbr_surface name="s" type="surfaceshader">
            <input name="base_metalness" type="float" value="0.75" />
        </open_pbr_surface>
        <surfacematerial name="gold" type="material">
            <input name="surfaceshader" type="surfaceshader" nodename="s" />
        </surfacematerial></materialx>"#;
    let root = r#"def Sphere "Ball" { rel material:binding = </Looks/gold> }
        def Scope "Looks" (references = @looks/gold.mtlx@</MaterialX/Materials>) {
            over "gold" { float inputs:coat_weight = 0.5 }
        }"#;
    let folder = Folder::with(&[("a.usda", &layer("", root)), ("looks/gold.mtlx", document)]);
    let scene = folder.load(&["a.usda"], &[]).unwrap();
    assert_eq!(
        (surface(&scene).base_metalness, surface(&scene).coat_weight),
        (0.75.into(), 0.5.into())
    );
}

#[test]
fn a_surface_whose_opacity_varies_is_not_a_light() {
    let body = r#"
        def Sphere "Ball" { rel material:binding = </A> }
        def Material "A" {
            token outputs:surface.connect = </A/S.outputs:surface>
            def Shader "S" {
                uniform token info:id = "UsdPreviewSurface"
                float inputs:opacity.connect = </A/P.outputs:result>
            }
            def Shader "P" {
                uniform token info:id = "UsdPrimvarReader_float"
                string inputs:varname = "fade"
            }
        }"#;
    let scene = read(body, &[]);
    let material = material_of(&scene, &scene.objects[0]);
    assert!(material.opacity.texture().is_some() && material.emission.is_none());
}
