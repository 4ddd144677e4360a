//! Image lookups and pyramids.

use std::f64::consts::{PI, TAU};

use super::*;

pub fn random_image(seed: u32, width: u32, height: u32, encoding: Option<Encoding>) -> Image {
    let texel = |index: u32| [0, 1, 2, 3].map(|channel| random(seed, 4 * index + channel) as f32);
    let texels = (0..width * height).map(texel);
    let pixels = match encoding {
        None => Pixels::Floats(texels.collect()),
        Some(encoding) => {
            Pixels::Bytes(texels.map(|texel| texel.map(|x| (x * 256.0) as u8)).collect(), encoding)
        }
    };
    Image { width, height, has_alpha: true, pixels }
}

/// Images of every format, which share lanes.
fn assorted() -> Vec<Image> {
    let pixels =
        Pixels::Bytes((0..6).map(|i| [i * 50, i * 50, i * 50, 255]).collect(), Encoding::Srgb);
    vec![
        random_image(1, 5, 3, Some(Encoding::Srgb)),
        random_image(2, 7, 13, None),
        Image { width: 2, height: 3, has_alpha: true, pixels },
        random_image(3, 1, 1, Some(Encoding::Gamma(2.2))),
        random_image(4, 37, 1, Some(Encoding::Linear)),
    ]
}

fn texel(image: &Image, wrap: Wrap, at: DVec2) -> glam::DVec4 {
    let size = DVec2::new(image.width.into(), image.height.into());
    let inside = at.clamp(DVec2::ZERO, size - 1.0);
    let at = match wrap {
        Wrap::Repeat => at.rem_euclid(size),
        Wrap::Mirror => at.rem_euclid(2.0 * size).min(2.0 * size - 1.0 - at.rem_euclid(2.0 * size)),
        Wrap::Black if inside != at => return glam::DVec4::ZERO,
        Wrap::Clamp | Wrap::Black => inside,
    };
    image.linear((at.y * size.x + at.x) as usize).map(f64::from).into()
}

pub fn finest(image: &Image, wrap: Wrap, interpolation: Interpolation, st: DVec2) -> glam::DVec4 {
    let at = DVec2::new(st.x * f64::from(image.width), (1.0 - st.y) * f64::from(image.height));
    if interpolation == Interpolation::Nearest {
        return texel(image, wrap, at.floor());
    }
    let corners =
        [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|step| (at - 0.5).floor() + step);
    let tent = |corner: DVec2| (1.0 - (corner + 0.5 - at).abs()).element_product();
    corners.into_iter().map(|corner| texel(image, wrap, corner) * tent(corner)).sum()
}

#[test]
fn lookups_match_a_direct_calculation() {
    let images = assorted();
    let (stretch, offset) = (Vec2::new(0.6, -0.4), Vec2::new(0.25, 0.5));
    for wrap in [Wrap::Repeat, Wrap::Clamp, Wrap::Black, Wrap::Mirror] {
        for (interpolation, channel, invert) in [
            (Interpolation::Linear, Channel::Colour, false),
            (Interpolation::Nearest, Channel::Colour, true),
            (Interpolation::Linear, Channel::Mask, false),
        ] {
            let mut scene = Scene::default();
            for image in &images {
                let image = scene.add_image(Asset::ready("image", image.clone()));
                let (mapping, scale) = (Mapping::Uv { scale: stretch, offset }, 1.5);
                let texture =
                    Texture::Image { image, mapping, wrap, interpolation, channel, scale, invert };
                paint(&mut scene, texture);
            }
            assert_eq!(try_compile(&scene).unwrap().view().program_count(), 1);
            let hits: Vec<_> = (0..200).map(|i| Hit::scattered(MaterialId(i % 5), i)).collect();
            check(&scene, &hits, 2e-5, |hit| {
                let st = hit.uv * stretch.as_dvec2() + offset.as_dvec2();
                let value = finest(&images[hit.material.0 as usize], wrap, interpolation, st) * 1.5;
                let value =
                    if channel == Channel::Mask { DVec3::splat(value.w) } else { value.truncate() };
                if invert { (1.0 - value).max(DVec3::ZERO) } else { value }
            });
        }
    }
}

#[test]
fn a_mask_without_alpha_is_the_mean() {
    let mut scene = Scene::default();
    let mut texture =
        image_texture(&mut scene, floats(1, 1, |_, _| [0.1, 0.2, 0.9, 1.0]), Wrap::Clamp);
    if let Texture::Image { channel, .. } = &mut texture {
        *channel = Channel::Mask;
    }
    let hits = scatter(paint(&mut scene, texture));
    check(&scene, &hits, 1e-7, |_| DVec3::splat(0.4));
}

#[test]
fn every_level_keeps_the_mean() {
    // The widest gap between sRGB's values is 0.009, and rounding moves a texel by half of that.
    for (encoding, tolerance) in [(None, 1e-6), (Some(Encoding::Srgb), 0.0045)] {
        let image = random_image(5, 45, 19, encoding);
        let mean = (0..45 * 19).map(|i| f64::from(image.linear(i)[0])).sum::<f64>() / (45.0 * 19.0);
        let mut scene = Scene::default();
        let texture = image_texture(&mut scene, image, Wrap::Repeat);
        let material = paint(&mut scene, texture);
        for (level, [width, height]) in
            (0..).zip([[45, 19], [22, 9], [11, 4], [5, 2], [2, 1], [1, 1]])
        {
            let centre = |at: u32, of: u32| (f64::from(at) + 0.5) / f64::from(of);
            let hit = |i| Hit::flat(material, centre(i % width, width), centre(i / width, height));
            let footprint = f64::from(1 << level) / 45.0;
            let hits: Vec<_> = (0..width * height).map(|i| hit(i).wide(footprint)).collect();
            let reds = shade(&scene, &hits).into_iter().map(|shaded| shaded.reflectance().x);
            let got = reds.sum::<f64>() / hits.len() as f64;
            assert!((got - mean).abs() < tolerance, "{got} is not {mean} in {level:?}");
        }
    }
}

/// The level that `mapping` reads at `hit`, from a pyramid whose texels are their level's number.
fn level_read(mapping: Mapping, hit: Hit) -> f64 {
    let mut scene = Scene::default();
    let mut texture = image_texture(&mut scene, floats(64, 32, |_, _| [0.0; 4]), Wrap::Repeat);
    if let Texture::Image { mapping: own, .. } = &mut texture {
        *own = mapping;
    }
    paint(&mut scene, texture);
    let materials = try_compile(&scene).unwrap();
    let mut shaders = materials.view();
    // Two pages, at lines 16 and 16 + 1024.
    let places = [16, 16 + 1024].map(std::sync::atomic::AtomicU32::new);
    let mut texels = vec![0; 1 << 15];
    for (number, level) in shaders.images.levels.iter().enumerate() {
        let start = 16 * (16 + 1024 * level.page) + 4 * level.offset;
        texels[start as usize..].fill((number as f32).to_bits());
    }
    (shaders.images.texels, shaders.images.places) = (&texels, &places);
    Isa::best().run(Shade(shaders, &[hit]))[0].reflectance().x
}

#[test]
fn the_level_follows_the_footprint_through_each_mapping() {
    let space = tilted();
    let stretched = Mapping::Uv { scale: Vec2::new(-0.5, 3.0), offset: Vec2::ZERO };
    let mappings = [Mapping::Planar, Mapping::Spherical, Mapping::Cylindrical];
    for mapping in mappings.map(|kind| kind(Space(space))).into_iter().chain([stretched]) {
        let mut levels = Vec::new();
        for seed in 0..30 {
            let hit = Hit::scattered(MaterialId(0), seed).wide(0.002 * 1.35f64.powi(seed as i32));
            let st = |step: DVec3| {
                let p = space.transform_point3(hit.position + step);
                let basis = glam::DMat3::from_cols(hit.dpdu, hit.dpdv, hit.normal);
                match mapping {
                    Mapping::Uv { scale, .. } => {
                        (basis.inverse() * step).truncate() * scale.as_dvec2()
                    }
                    Mapping::Planar(_) => p.truncate(),
                    Mapping::Spherical(_) => {
                        DVec2::new(p.normalize().z.acos() / PI, p.y.atan2(p.x) / TAU)
                    }
                    Mapping::Cylindrical(_) => DVec2::new(p.y.atan2(p.x) / TAU, p.z),
                }
            };
            let (a, b) = hit.normal.any_orthonormal_pair();
            let [a, b] =
                [a, b].map(|axis| (st(axis * 1e-6) - st(DVec3::ZERO)) * 1e6 * hit.footprint);
            let texels = (64.0 * a.x.hypot(b.x)).max(32.0 * a.y.hypot(b.y));
            let (got, want) = (level_read(mapping, hit), texels.log2().clamp(0.0, 6.0));
            assert!((got - want).abs() < 1e-4, "{got} is not {want} for {mapping:?}");
            levels.push(want);
        }
        assert!(levels.contains(&0.0) && levels.contains(&6.0));
    }
}

#[test]
fn wild_coordinates_and_footprints_give_finite_colours() {
    let mut scene = Scene::default();
    let (a, b, space) = (0.2.into(), 0.8.into(), Space(tilted()));
    let mut textures = vec![
        Texture::Checker { mapping: Mapping::Spherical(space), a, b },
        Texture::Checker3d { space, a, b },
        Texture::Dots { mapping: Mapping::UV, inside: a, outside: b },
        Texture::Fbm { space, octaves: 1000, roughness: 0.5, turbulent: true },
        Texture::Marble { space, octaves: 8, roughness: 0.5, scale: 1.0, variation: 0.2 },
    ];
    for wrap in [Wrap::Repeat, Wrap::Clamp, Wrap::Black, Wrap::Mirror] {
        textures.extend(assorted().into_iter().map(|image| image_texture(&mut scene, image, wrap)));
    }
    let wild = [f64::NAN, f64::INFINITY, -1e38, 3e9, -1e-30, 0.0, 1.0, 0.07];
    let mut hits = Vec::new();
    for texture in textures {
        let material = paint(&mut scene, texture);
        let at = |i: usize| Hit::flat(material, wild[i % 8], wild[i * 3 / 8 % 8]).wide(wild[i / 8]);
        hits.extend((0..64).map(at));
    }
    // Materials and footprints alternate from lane to lane.
    let hits: Vec<_> = (0..hits.len()).map(|i| hits[i * 27 % hits.len()]).collect();
    for (hit, shaded) in hits.iter().zip(shade(&scene, &hits)) {
        assert!(shaded.reflectance().is_finite(), "{hit:?}");
    }
}

#[test]
fn only_used_images_load_and_every_fault_is_listed() {
    let mut scene = Scene::default();
    for (index, name) in ["a.png", "unused.png", "b.png"].into_iter().enumerate() {
        let texture = image_texture(&mut scene, floats(1, 1, |_, _| [0.0; 4]), Wrap::Repeat);
        scene.images[index] = Asset::lazy(name, move |_| Err(sheaf_scene::Error::at(name, "lost")));
        let texture = scene.add_texture(texture);
        if index != 1 {
            paint(&mut scene, Texture::Product(texture.into(), 0.5.into()));
        }
    }
    assert_eq!(try_compile(&scene).unwrap_err().to_string(), "a.png: lost\nb.png: lost");
}
