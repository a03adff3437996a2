import io
import json
import re
import shutil
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
from fastapi.testclient import TestClient
from filelock import FileLock

from croptally import correct, count, load_datasets, open_run
from croptally.core.errors import RunError
from croptally.farm import store
from croptally.farm.farm import FILES_LOCK
from croptally.media.photos import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from croptally.review.frames import export_frames
from croptally.review.proposals import teaching_order
from croptally.runs import layout
from croptally.runs.harvest import read_harvest
from croptally.web.app import MAX_UPLOAD_BYTES, STATIC, open_app
from croptally.web.workspace import safe_name
from tests.farm.seasons import filmed, make_farm
from tests.report.rows import make_run


@contextmanager
def connect(folder, **limits):
    with open_app(folder, **limits) as app:
        yield TestClient(app, base_url="http://127.0.0.1:8765/api")


@pytest.fixture
def folder(tmp_path):
    make_run(tmp_path / "runs/row", undetected={(11, 4)})
    return tmp_path / "runs"


@pytest.fixture
def client(folder):
    with connect(folder) as client:
        yield client


@pytest.fixture
def run(client):
    return f"/runs/{client.get('/runs').json()['runs'][0]['id']}"


def upload(client, content, name="row.mp4"):
    return client.post("/videos", params={"name": name}, content=content)


def until(check):
    deadline = time.monotonic() + 300
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def ended(client, job):
    def look():
        now = client.get(f"/jobs/{job['id']}").json()
        return now["state"] not in ("waiting", "running") and now

    return until(look)


def stray_files(folder):
    return [path for path in folder.glob(".croptally/work/**/*") if path.is_file()]


def test_a_correction_reaches_the_answer_the_downloads_and_the_folder(client, run, folder):
    answer = client.post(f"{run}/corrections", json={"action": "merge", "organs": [1, 3]}).json()
    assert (answer["totals"]["total"], answer["gone"]) == (9, [3])
    until(lambda: json.loads((folder / "row" / layout.COUNTS).read_bytes())["total"] == 9)
    client.post(f"{run}/corrections", json={"action": "reject", "organs": [2]})
    assert len(client.get(f"{run}/files/organs.csv").text.splitlines()) == 1 + 8
    assert 'id="total">8<' in client.get(f"{run}/files/report.html").text
    last = client.get(run).json()["organs"][-1]
    assert (last["id"], last["review"]) == (2, "rejected")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("{run}/corrections", {"action": "reject", "organs": [99]}, 400),
        ("{run}/corrections", {"action": "reject"}, 422),
        ("/runs/other/corrections", {"action": "undo"}, 404),
        ("/jobs", {"kind": "count", "video": "../row/result.json"}, 404),
        ("/jobs", {"kind": "recount", "run": "{id}", "model": "tomato"}, 400),
        ("/jobs", {"kind": "train", "runs": ["{id}"], "name": "none is reviewed"}, 400),
    ],
)
def test_a_refusal_is_one_line(client, run, path, body, status):
    body = json.loads(json.dumps(body).replace("{id}", run.split("/")[-1]))
    answer = client.post(path.format(run=run), json=body)
    assert answer.status_code == status
    assert len(answer.json()["detail"].splitlines()) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "farm.example"},
        {"Host": "127.0.0.1.farm.example:8765"},
        {"Origin": "http://farm.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_hosts_are_refused(client, run, headers):
    reject = {"action": "reject", "organs": [1]}
    assert client.get(run, headers=headers).status_code == 403
    assert client.post(f"{run}/corrections", json=reject, headers=headers).status_code == 403
    own = {"Origin": "http://127.0.0.1:8765"}
    assert client.get(run, headers=own).json()["totals"]["total"] == 10


def test_only_a_runs_own_files_are_served(client, run, folder):
    (folder / "notes.txt").write_text("private")
    for path in "files/result.json", "files/..%2Fnotes.txt", "files/..%5Cnotes.txt", "organs/0.jpg":
        assert client.get(f"{run}/{path}").status_code == 404


def test_uploads_stay_in_the_folder_and_never_replace_each_other(client, folder, video):
    names = "../../row.mp4", "..\\..\\row.MP4", "/tmp/菜心 é.mp4", "nul.mp4", ".hidden.mp4"
    stored = [upload(client, video.read_bytes(), name).json()["video"] for name in names]
    assert stored == ["row.mp4", "row-2.mp4", "菜心 é.mp4", "_nul.mp4", "hidden.mp4"]
    assert {path.parent for path in folder.parent.rglob("*.mp4")} == {folder / "videos"}


@pytest.mark.parametrize("name", ["", "..", "a/b\\c", "tab\t\0", "菜" * 500, "COM1.x", "end. "])
def test_any_name_makes_one_visible_file(tmp_path, name):
    (tmp_path / safe_name(name)).touch()
    [path] = tmp_path.iterdir()
    assert path.name == path.name.strip(". ")
    assert not re.search(r'[<>:"/\\|?*\0-\x1f]|^com1', path.name, re.IGNORECASE)


def test_a_bad_or_oversized_upload_leaves_nothing(folder):
    with connect(folder, max_upload_bytes=5000) as client:
        assert upload(client, bytes(5001)).status_code == 413
        assert upload(client, (bytes(1000) for _ in range(6))).status_code == 413  # no length
        for content, name in (b"text", "row.mp4"), (b"", "row.mp4"), (b"text", "row.html"):
            answer = upload(client, content, name)
            assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (400, name)
        assert client.post("/jobs", content=bytes(2**20 + 1)).status_code == 413
    assert not stray_files(folder) and not (folder / "videos").exists()


def test_the_page_states_the_servers_limit():
    assert f"MAX_GIGABYTES = {MAX_UPLOAD_BYTES // 10**9};" in (STATIC / "api.js").read_text("utf-8")


def test_the_page_knows_the_kinds_of_file_that_the_server_takes():
    patterns = re.findall(r"= /\\\.\((.+)\)\$/i;", (STATIC / "dropped.js").read_text("utf-8"))
    kinds = [{f".{suffix}" for suffix in pattern.split("|")} for pattern in patterns]
    assert kinds == [VIDEO_SUFFIXES, PHOTO_SUFFIXES]


def test_long_names_stay_whole_or_keep_their_ends():
    assert safe_name("row " * 30 + "v1.2") == "row " * 30 + "v1.2"
    assert safe_name("菜" * 500 + " east").endswith("菜 east")


def test_a_run_is_renamed_and_keeps_its_id(client, run):
    client.put(f"{run}/title", json={"title": " Row 4, east/west "}).raise_for_status()
    assert client.get("/runs").json()["runs"][0]["title"] == "Row 4, east/west"
    assert "<h1>Row 4, east/west</h1>" in client.get(f"{run}/files/report.html").text
    assert client.put(f"{run}/title", json={"title": " "}).status_code == 400


def test_a_folder_of_frames_is_kept_only_when_it_is_whole(client, folder):
    draft, frame = f"/folders/{uuid4()}", layout.view_path(folder / "row", 1).read_bytes()
    for sent, status in (1, 400), (2, 201):
        for number in range(sent):
            client.put(draft, params={"name": f"../{number}.jpg"}, content=frame).raise_for_status()
        assert client.post(draft, params={"name": "v1.2", "frames": 2}).status_code == status
    assert sorted(path.name for path in (folder / "videos/v1.2").iterdir()) == ["0.jpg", "1.jpg"]
    assert client.put(draft, params={"name": "page.html"}, content=frame).status_code == 400
    assert not stray_files(folder)


def test_an_organ_that_no_stored_frame_shows_still_has_a_frame(tmp_path):
    unseen = {(frame, 4) for frame in (1, 11, 21)}
    make_run(tmp_path / "mapped", undetected=unseen)
    make_run(tmp_path / "unmapped", undetected=unseen, pose=lambda index: None)
    with connect(tmp_path) as client:
        best = {
            run["path"]: client.get(f"/runs/{run['id']}/organs/4/sightings").json()[0]
            for run in client.get("/runs").json()["runs"]
        }
    assert best["mapped"] == {"frame": 11, "box": [128, 78, 152, 102]}
    assert best["unmapped"] == {"frame": 1, "box": None}


def test_more_frames_of_a_run_come_with_its_models_boxes(folder, video, disc_model):
    (folder / "models").mkdir()
    shutil.copy(disc_model, folder / "models")
    count(video, disc_model, out=folder / "counted")
    with connect(folder) as client:
        run = client.get("/runs").json()["runs"][0]["id"]
        request = {"kind": "frames", "run": run, "stages": ["green", "red"], "frames": 3}
        job, again = (
            client.post("/jobs", json=request | {"model": "models/discs.onnx"}).json() for _ in "12"
        )
        assert job["id"] == again["id"]
        labels = f"/runs/{ended(client, job)['result']}"
        frame, *others = client.get(labels).json()["totals"]["teaching_order"]
        first, *rest = client.get(f"{labels}/frames/{frame}").json()["proposed"]
        assert len(others) == 2 and rest
        client.post(f"{labels}/corrections", json={"action": "add", "frame": frame, **first})
        assert client.get(f"{labels}/frames/{frame}").json()["proposed"] == rest


def test_the_most_doubtful_frames_are_offered_first_but_not_side_by_side():
    doubts = {10: 0, 20: 9, 30: 8, 40: 0, 50: 0, 60: 6}
    assert teaching_order(doubts)[:3] == (20, 60, 30)
    assert teaching_order(doubts, taught={10})[:2] == (60, 30)


def test_jobs_are_cancelled_fail_alone_and_outlast_a_restart(folder, video):
    with connect(folder) as client:

        def start(name):
            stored = upload(client, video.read_bytes(), name).json()["video"]
            request = {"kind": "frames", "video": stored, "stages": ["bud"], "frames": 2}
            return client.post("/jobs", json=request).json()

        cancelled = start("cancelled.mp4")
        assert client.delete(f"/jobs/{cancelled['id']}").json()["state"] == "cancelled"
        failing, resumed = start("failing.mp4"), start("resumed.mp4")
    (folder / "videos/failing.mp4").write_text("overwritten since")
    with connect(folder) as client:
        assert "failing.mp4" in ended(client, failing)["error"]
        result = ended(client, resumed)["result"]
        assert len(client.get(f"/runs/{result}").json()["frames"]) == 2
    assert [path.name for path in (folder / "labels").iterdir()] == ["resumed"]
    assert not stray_files(folder)


def test_a_waiting_worker_is_replaced_if_it_dies_and_ends_with_the_app(folder, video):
    def workers():
        children = psutil.Process().children()
        return [child for child in children if "croptally.web.job_child" in child.cmdline()]

    with connect(folder) as client:
        (first,) = until(workers)
        first.kill()
        until(lambda: first.status() == psutil.STATUS_ZOMBIE)
        stored = upload(client, video.read_bytes()).json()["video"]
        request = {"kind": "frames", "video": stored, "stages": ["bud"], "frames": 2}
        assert ended(client, client.post("/jobs", json=request).json())["state"] == "done"
    assert not workers()


def test_a_farms_job_takes_in_a_change_that_came_after_it_had_looked(tmp_path):
    farm = make_farm(tmp_path / "farm", [filmed(1, 3, 2)])
    run = farm.folder / farm.rows[0].name
    with connect(farm.folder) as client:

        def ask(share):
            client.put("/farm/harvest", json={"stages": ["red"], "share": share})
            return client.post("/jobs", json={"kind": "farm"}).json()

        with FileLock(farm.folder / FILES_LOCK):  # which the job needs last
            job = ask(0.75)
            until(lambda: store.load(farm.folder).listed[0].run.harvest.share == 0.75)
            assert ask(0.25)["id"] == job["id"]
        assert ended(client, job)["state"] == "done"
    assert read_harvest(open_run(run)).share == 0.25


def test_a_recount_keeps_the_settings_and_the_old_run_in_a_moved_folder(folder, video, disc_model):
    for name, source in ("videos", video), ("models", disc_model):
        (folder / name).mkdir()
        shutil.copy(source, folder / name)
    choices = {"row_length": 2, "method": "line"}
    old = count(folder / "videos/row.mp4", disc_model, out=folder / "old", **choices)
    correct(old.folder, {"action": "reject", "organs": [old.organs[0].id]})
    moved = folder.rename(folder.with_name("moved"))
    with connect(moved) as client:
        [run] = [run["id"] for run in client.get("/runs").json()["runs"] if run["path"] == "old"]
        request = {"kind": "recount", "run": run, "model": "models/discs.onnx"}
        assert ended(client, client.post("/jobs", json=request).json())["error"] == ""
    new = open_run(moved / "old (discs)")
    assert (new.result.row_metres, new.result.settings["method"]) == (2, "line")
    assert new.total == old.total == open_run(moved / "old").total + 1


def test_a_folder_is_served_once(client, folder):
    with pytest.raises(RunError, match="already being served"), open_app(folder):
        pass


def test_a_damaged_run_is_listed_and_a_removed_one_is_kept(client, run, folder):
    (folder / "broken").mkdir()
    (folder / "broken" / layout.RESULT).write_text("{")
    moved = client.delete(run).json()["moved_to"]
    assert (folder / moved / layout.RESULT).exists()
    listed = client.get("/runs").json()
    assert listed["runs"] == [] and "damaged" in listed["problems"][0]


@pytest.mark.parametrize("format", ["voc", "yolo"])
def test_reviewed_frames_export_as_a_set_that_training_reads(client, run, tmp_path, format):
    assert "no frame is marked" in client.get(f"{run}/dataset.zip").json()["detail"]
    for correction in (
        {"action": "reject", "organs": [2]},
        {"action": "stage", "organs": [3], "stage": "green"},
        {"action": "add", "frame": 11, "box": [280, 10, 310, 30], "stage": "red"},
        {"action": "frame", "frame": 11},
    ):
        client.post(f"{run}/corrections", json=correction).raise_for_status()
    archive = client.get(f"{run}/dataset.zip", params={"format": format})
    zipfile.ZipFile(io.BytesIO(archive.content)).extractall(tmp_path / "set")

    dataset = load_datasets([tmp_path / "set"])
    [photo] = dataset.photos
    labels = {
        round(float(box[0])): "unsure" if difficult else dataset.stages[stage]
        for box, stage, difficult in zip(photo.boxes, photo.stages, photo.difficult, strict=True)
    }
    # Organ 4 is counted, but has no box on this frame. Only VOC can say that it is no background.
    unsure = {128: "unsure"} if format == "voc" else {}
    assert labels == {68: "green", 188: "red", 248: "green", 280: "red", **unsure}


def test_organs_of_a_row_that_was_left_out_are_not_taught_as_background(tmp_path):
    folder = make_run(tmp_path / "run", left_out=1).folder
    with (folder / layout.DETECTIONS).open("a") as file:
        file.write("1,99,5,5,20,20,0.8,1,1\n")
    correct(folder, {"action": "frame", "frame": 1})
    assert export_frames(folder, tmp_path / "set").boxes == 5
    [photo] = load_datasets([tmp_path / "set"]).photos
    assert photo.boxes[photo.difficult].tolist() == [[5, 5, 25, 25]]


def test_organs_behind_are_no_background_until_they_are_rejected(tmp_path):
    make_run(tmp_path / "run", behind={1, 2, 3})
    verdicts = {"action": "restore", "organs": [1]}, {"action": "reject", "organs": [2]}
    correct(tmp_path / "run", *verdicts, {"action": "frame", "frame": 1})
    assert export_frames(tmp_path / "run", tmp_path / "set").boxes == 3
    [photo] = load_datasets([tmp_path / "set"]).photos
    assert photo.boxes[photo.difficult].tolist() == [[168, 38, 192, 62]]


def test_frames_export_at_full_size_if_they_can(video, disc_model, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "VIEW_LONG_SIDE", 160)
    run = count(shutil.copy(video, tmp_path), disc_model, out=tmp_path / "run")

    def width(name):
        export_frames(run.folder, tmp_path / name, unreviewed=True)
        [width] = {photo.size[0] for photo in load_datasets([tmp_path / name]).photos}
        return width

    assert width("from the video") == 320
    (tmp_path / video.name).unlink()
    assert width("from the stored frames") == 160


def test_the_manual_lists_every_route(client):
    manual = Path(__file__).parents[2].joinpath("docs/http-api.md").read_text("utf-8")
    paths = client.get("/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"^\| `(\w+ /api[^`?]*)", manual, re.MULTILINE)) == served
