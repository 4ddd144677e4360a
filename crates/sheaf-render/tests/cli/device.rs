//! `--device`, and what of it can be tried without a GPU.

use crate::Folder;
use crate::layers::EVERYTHING;

const CARD: &str = "--set debug.emulated_card=64M";

#[test]
fn a_machine_without_a_gpu_says_so_and_writes_nothing() {
    let folder = Folder::new();
    let output = folder
        .command("render scene.pbrt -o a.exr --device CUDA")
        .env("CUDA_VISIBLE_DEVICES", "")
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(said.contains("error: device: ") && said.contains("--device cpu"), "{said}");
    assert_eq!(folder.names(), ["scene.pbrt"]);
    folder.refuses("render scene.pbrt --device metal", 2, "cpu, cuda");
    folder.sheaf("render scene.pbrt -o a.exr --set device=cuda --device cpu", 0);
}

#[test]
fn a_card_gives_the_same_layers_and_the_same_denoised_picture() {
    let folder = Folder::with_shot(&format!("{EVERYTHING}debug.shells = false"));
    let flags = "--set reference=false --spp 24 --outputs classes,categories,features,samples,depth,cryptomatte";
    folder.sheaf(&format!("render shot.toml -o cpu.exr {flags}"), 0);
    folder.sheaf(&format!("render shot.toml -o card.exr --stats card.json {flags} {CARD}"), 0);
    assert!(folder.layers("card.exr").channels == folder.layers("cpu.exr").channels);
    assert_eq!(folder.json("card.json")["engine"]["card"], "an emulated card");
}

#[test]
fn a_frame_goes_on_on_another_device() {
    let folder = Folder::new();
    let whole = folder.digest("render scene.pbrt -o whole.exr --reference --spp 48");
    folder.sheaf(&format!("render scene.pbrt -o a.exr --reference --spp 16 {CARD}"), 0);
    assert_eq!(folder.digest("render scene.pbrt -o a.exr --reference --spp 48 --resume"), whole);
    assert_eq!(folder.json("digest.json")["engine"]["counts"]["camera_samples"], 24 * 20 * 48);
    assert_ne!(folder.json("digest.json")["engine"]["counts"]["card_steps"], 0);
}

#[test]
fn only_the_tasks_that_render_ask_a_farm_for_a_gpu() {
    let folder = Folder::new();
    folder.sheaf("submit scene.pbrt -o a.exr --device cuda --split 2 --no-slurm --job job", 0);
    let steps = &folder.json("job/template.json")["steps"];
    assert_eq!(steps[0]["hostRequirements"]["amounts"][0]["name"], "amount.worker.gpu");
    assert!(steps[1]["name"] == "merge" && steps[1]["hostRequirements"].is_null());
}
