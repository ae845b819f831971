from graphlemon.workspace import disk
from harness import write_files


def test_a_large_folder_goes_whole_and_what_its_links_lead_to_stays(tmp_path):
    write_files(tmp_path, {"outside/kept": "1"})
    write_files(root := tmp_path / "env", {f"{x % 70}/lib/{x}": "" for x in range(200)})
    for package in root.iterdir():
        (package / "link").symlink_to(tmp_path / "outside")
        (package / "lib").chmod(0o500)
    disk.remove(root)
    assert sorted(one.name for one in tmp_path.rglob("*")) == ["kept", "outside"]
