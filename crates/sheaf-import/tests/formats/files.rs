use std::io::{Cursor, Write};

use sheaf_import::Context;
use sheaf_import::colour::Tag;
use sheaf_import::file::{File, Package};
use sheaf_scene::{Scene, Tiles};

use crate::{Folder, assert_mentions};

pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn package(folder: &Folder, entries: &[(&str, &[u8])]) -> sheaf_scene::Result<File> {
    let package = Package::open(&folder.write("a.usdz", zip(entries)).into())?;
    Ok(File::Packed { entry: package.first_entry().to_owned(), package })
}

#[test]
fn paths_lead_through_packages_but_never_out_of_them() {
    let folder = Folder::with(&[("secret.png", "outside")]);
    let inner = zip(&[("b.usda", b""), ("é.png", b"nested")]);
    let entries: [(&str, &[u8]); 4] =
        [("a.usda", b""), ("maps\\Wood[1].png", b"wood"), ("sub/l.usda", b""), ("b.usdz", &inner)];
    let root = package(&folder, &entries).unwrap();
    let mut context = Context::new(&folder.diagnostics);
    let layer = context.find(&root, "./sub/l.usda", "here").unwrap();
    let disk = File::from(folder.path("shot.usda"));
    for (beside, written, name, contents) in [
        (&layer, r"..\maps\Wood[1].png", "a.usdz[maps/Wood[1].png]", "wood"),
        (&layer, "maps/Wood[1].png", "a.usdz[maps/Wood[1].png]", "wood"),
        (&root, "b.usdz[é.png]", "a.usdz[b.usdz[é.png]]", "nested"),
        (&disk, "a.usdz[b.usdz[é.png]]", "a.usdz[b.usdz[é.png]]", "nested"),
        (&disk, "a.usdz[maps/Wood[1].png]", "a.usdz[maps/Wood[1].png]", "wood"),
    ] {
        let file = context.find(beside, written, "here").expect(written);
        assert!(file.name().ends_with(name), "{}", file.name());
        assert_eq!((&*file.bytes().unwrap(), &*file.format()), (contents.as_bytes(), "png"));
    }
    assert_eq!(folder.notes(), "");
    assert!(context.find(&disk, "A.USDZ[B.usdz[É.PNG]]", "here").is_some());
    assert_mentions(folder.notes(), &["a.usdz[b.usdz[é.png]]", "letter case"]);
    assert!(context.files.contains(&folder.path("a.usdz")));

    let absolute = folder.path("secret.png").display().to_string();
    for written in ["../secret.png", &absolute, r"C:\secret.png", "secret.png"] {
        assert!(context.find(&root, written, "here").is_none(), "{written}");
    }
    let error = context.finish(Ok(())).unwrap_err().to_string();
    assert_eq!(error.matches("points outside its package").count(), 3, "{error}");
    assert_mentions(error, &["4 files", "a.usdz[secret.png] does not exist"]);
}

#[test]
fn bad_packages_are_refused() {
    let folder = Folder::with(&[]);
    for name in ["../x.png", "a/../../x.png", "/x.png", r"C:\x.png", r"..\x.png"] {
        let error = package(&folder, &[("a.usda", b""), (name, b"")]).unwrap_err();
        assert_mentions(error, &["a.usdz", name, "outside"]);
    }
    assert_mentions(package(&folder, &[]).unwrap_err(), &["a.usdz", "empty"]);
    let read = |bytes: &[u8]| {
        let package = Package::open(&File::Memory { name: "m.usdz".into(), bytes: bytes.into() })?;
        File::Packed { package, entry: "a.usda".into() }.bytes()
    };
    let whole = zip(&[("a.usda", &[7; 1000])]);
    assert_eq!(*read(&whole).unwrap(), [7; 1000]);
    (0..whole.len()).for_each(|end| assert_mentions(read(&whole[..end]).unwrap_err(), &["m.usdz"]));
    // The unpacked size, in the central directory.
    let at = whole.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    for size in [10, u32::MAX - 1] {
        let lying = [&whole[..at], &size.to_le_bytes(), &whole[at + 4..]].concat();
        assert_mentions(read(&lying).unwrap_err(), &["m.usdz[a.usda]"]);
    }

    let nested = (0..17).fold(Vec::new(), |inner, _| zip(&[("n.usdz", &inner)]));
    let mut context = Context::new(&folder.diagnostics);
    let written = format!("{}x{}", "n.usdz[".repeat(17), "]".repeat(17));
    assert!(context.find(&folder.write("n.usdz", nested).into(), &written, "here").is_none());
    assert_mentions(context.finish(Ok(())).unwrap_err(), &["limit of 16"]);
}

#[test]
fn udim_tiles_are_found_on_disk_and_in_packages() {
    let names = [
        "a.usda",
        "Maps/g.1001.png",
        "Maps/G.1012.PNG",
        "Maps/g.1999.png",
        "Maps/g.1000.png",
        "Maps/g.2001.png",
        "Maps/g.1003.exr",
        "Maps/g.10040.png",
        "1002/h.png",
    ];
    let folder = Folder::with(&names.map(|name| (name, "")));
    let packed = package(&folder, &names.map(|name| (name, &b""[..]))).unwrap();
    for beside in [folder.path("a.usda").into(), packed] {
        let (mut scene, mut context) = (Scene::default(), Context::new(&folder.diagnostics));
        let mut numbers =
            |written, tag| match context.tiles(&mut scene, &beside, written, tag, "m")? {
                Tiles::Udim(tiles) => Some(tiles.iter().map(|tile| tile.0).collect::<Vec<_>>()),
                Tiles::Single(_) => Some(Vec::new()),
            };
        assert_eq!(numbers(r".\maps\g.<UDIM>.png", Tag::Colour).unwrap(), [1001, 1012, 1999]);
        assert_eq!(folder.notes().lines().count(), 1);
        assert_eq!(numbers("<UDIM>/h.png", Tag::Colour).unwrap(), [1002]);
        assert_eq!(numbers("Maps/../Maps/g.1001.png", Tag::Colour), Some(Vec::new()));
        assert_eq!(numbers("Maps/g.1001.png", Tag::Data), Some(Vec::new()));
        assert_eq!(numbers("Maps/g.<UDIM>.jpg", Tag::Data), None);
        assert_eq!(scene.images.len(), 5);
        assert_mentions(context.finish(Ok(())).unwrap_err(), &["g.<UDIM>.jpg", "has no tile"]);
    }
}

const MODEL: &str =
    "mtllib c:\\old\\a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n";

#[test]
fn the_longest_rule_remaps_whole_parts_of_a_path() {
    let library = "newmtl m\nmap_Kd C:\\old\\maps\\a.png\nmap_d C:/old/maps2/b.png\n";
    let shot = r#"
        include = "/mnt/show/a.obj"
        [remap]
        'C:\old' = "../new"
        "C:/old/maps/" = '..\textures'
        "/mnt/show" = "../new"
        "/mnt/sh" = "nowhere"
    "#;
    let folder = Folder::with(&[
        ("shots/s.toml", shot),
        ("new/a.obj", MODEL),
        ("new/a.mtl", library),
        ("new/maps2/b.png", ""),
        ("textures/a.png", ""),
        ("other/a.png", ""),
    ]);
    let images = |overrides: &[&str]| {
        let scene = folder.load(&["shots/s.toml"], overrides).unwrap();
        scene.images.iter().map(|image| image.name().replace('\\', "/")).collect::<String>()
    };
    assert_mentions(images(&[]), &["textures/a.png", "new/maps2/b.png"]);
    let notes = folder.notes();
    assert_eq!(notes.matches("no path starts").count(), 1, "{notes}");
    assert_mentions(notes, &["s.toml:7", "\"/mnt/sh\""]);
    let rule = format!("remap.'c:/old/maps'={}", folder.path("other").display());
    assert_mentions(images(&[&rule]), &["other/a.png"]);
}

#[test]
fn only_images_may_be_missing() {
    let folder = Folder::with(&[("a.obj", &MODEL.replace("c:\\old\\", ""))]);
    assert_mentions(folder.load(&["a.obj"], &["allow_missing=true"]).unwrap_err(), &["a.mtl"]);
    folder.write("a.mtl", "newmtl m\nmap_Kd Z:\\a.png\nmap_d b.tx\n");
    let error = folder.load(&["a.obj"], &[]).unwrap_err();
    assert_mentions(error, &["2 files", ": Z:/a.png", "b.tx", "allow_missing"]);
    assert!(folder.load(&["a.obj"], &["allow_missing=true"]).unwrap().images.is_empty());
    assert_mentions(folder.notes(), &["Z:/a.png", "b.tx does not exist, and is left out"]);
}

#[test]
fn a_bump_map_is_decoded_once() {
    let model = MODEL.replace("c:\\old\\", "");
    let folder = Folder::with(&[("a.obj", &model), ("a.mtl", "newmtl m\nmap_Bump b.png\n")]);
    image::GrayImage::new(3, 2).save(folder.path("b.png")).unwrap();
    let scene = folder.load(&["a.obj"], &[]).unwrap();
    folder.write("b.png", "");
    assert_eq!(scene.images[0].load(&folder.diagnostics).unwrap().width, 3);
    // The pixels were handed on, and not kept.
    assert!(scene.images[0].load(&folder.diagnostics).is_err());
}
