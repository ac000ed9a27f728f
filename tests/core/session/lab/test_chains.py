import json
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow
from skimage import filters, measure, metrics

import consilium
from core.inference.pipeline import Inference
from core.io import Image, read_image
from core.processing.methods import edges, geometry
from core.rendering.catalogue import view_names, views_of
from core.session.lab import figures, patterns, presets, readout
from core.session.lab.chain import OPERATIONS, Chain
from core.session.lab.predictions import predict
from core.session.lab.runner import ChainRunner
from core.support.errors import ConsiliumError, UsageError
from core.tasks import all_tasks, task_named
from tests.support import any_pictures, save_picture

CHAINS = [
    Chain.of(name, task) for task in all_tasks() for name in views_of(task) if name not in views_of(None)
]
CHAINS += [Chain.of(name) for name in views_of(None)]
CHAINS += [Chain.of("original").with_step(name, "original")[0] for name in OPERATIONS]
PLAIN = [chain for chain in CHAINS if not chain.from_model]


@pytest.fixture(scope="module")
def small(film):
    return geometry.fit(read_image(film).display, 400)


def runner(picture, store):
    return ChainRunner(Inference(Image.of(picture), store))


def check_declaration(stage):
    result, form = stage.result, stage.step.form
    assert np.isfinite(result).all(), stage.id
    if form == "numbers":
        return
    assert result.dtype == {"mask": bool, "share": np.float32}.get(form, np.uint8), stage.id
    assert result.ndim == 2 or (form == "picture" and result.shape[2:] == (3,)), stage.id
    assert result.size
    assert form != "share" or 0 <= result.min() <= result.max() <= 1 + 1e-6, stage.id
    assert form != "levels" or result.min() >= 1
    if stage.before is not None and not stage.step.resizes:
        assert result.shape[:2] == stage.before.result.shape[:2], stage.id


@settings(max_examples=4)
@example(picture=np.zeros((1, 1), np.uint8))
@example(picture=np.full((70, 3, 3), (255, 0, 9), np.uint8))
@given(picture=any_pictures)
def test_every_step_gives_what_it_declares(store, picture):
    shared = runner(picture, store)
    for chain in CHAINS:
        for stage in shared.run(chain):
            check_declaration(stage)


def test_every_parameter_works_at_both_ends_of_its_range(store):
    shared, seen = runner(np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8), store), set()
    for chain in PLAIN:
        for link, parameter in chain.parameters:
            assert parameter.at(parameter.share(parameter.default)) == parameter.default
            for end in () if (link.id, parameter.name) in seen else (0, 1):
                check_declaration(
                    shared.run(chain.with_value(link.id, parameter.name, parameter.at(end)), link.id)[-1]
                )
            seen.add((link.id, parameter.name))
            with pytest.raises(UsageError, match=f"from {parameter.low:g} to {parameter.high:g}"):
                chain.with_value(link.id, parameter.name, parameter.high + 1)


@given(
    st.sampled_from(PLAIN),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 99), st.sampled_from(list(OPERATIONS))), max_size=5),
)
def test_any_edited_chain_draws_or_says_why_not_and_survives_saving(store, chain, edits):
    for edit, place, operation in edits:
        names = [link.id for link in chain.links if link.step.form != "numbers"]
        name = names[place % len(names)]
        chain = (
            chain.switched(name),
            chain.moved(name, True),
            chain.moved(name, False),
            chain.with_step(operation, name)[0],
        )[edit]
    presets.save("edited", chain)
    assert presets.load("EDITED") == chain
    picture = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    try:
        assert runner(picture, store).run(chain)[-1].picture(picture).dtype == np.uint8
    except ConsiliumError as error:
        assert "cannot use what the steps before it give" in str(error)


def test_only_later_steps_run_again(store, small):
    own, chain = runner(small, store), Chain.of("ceed-canny")
    before, after = own.run(chain), own.run(chain.with_value("smoothing", "sigma", 3))
    fresh = [new.id for old, new in zip(before, after, strict=True) if old is not new]
    assert fresh == ["smoothing", "edges/gradient", "edges/thinning", "edges", "ceed-canny"]


def test_switching_and_reordering_do_what_they_say(store, small):
    def result(chain):
        return runner(small, store).run(chain)[-1].result

    plain = Chain.of("ceed-canny").switched("clahe").switched("toggle-contrast")
    assert np.array_equal(result(plain), result(Chain.of("canny")))
    chain, _ = Chain.of("equalised").with_step("median", "equalised")
    assert np.array_equal(result(chain), cv2.medianBlur(cv2.equalizeHist(small), 3))
    assert np.array_equal(
        result(chain.moved("median", later=False)), cv2.equalizeHist(cv2.medianBlur(small, 3))
    )


def test_last_stage_of_a_members_chain_is_its_exact_input(store, small):
    own, task = runner(small, store), task_named("chest-tb")
    for member in task.members:
        assert np.array_equal(
            own.run(Chain.of(f"input-{member.name}", task))[-1].result, own.inference.stages[member.input]
        )


def test_experiment_moves_the_score_and_never_the_opinion(store, small):
    own, task = runner(small, store), task_named("chest-tb")
    chain = Chain.of("input-efficientnet", task)
    (unaltered,) = predict(own, chain, task)
    (altered,) = predict(own, chain.with_step("noise", "original")[0].with_settings({"noise": 80}), task)
    assert unaltered.altered == pytest.approx(unaltered.opened) == altered.opened
    assert altered.altered != pytest.approx(altered.opened, abs=1e-3)
    assert own.inference.opinion(task) == Inference(Image.of(small), store).opinion(task)


def test_preset_set_and_python_give_the_same_pixels(cli, small, tmp_path):
    files = [save_picture(tmp_path / "in" / f"{turn}.png", np.rot90(small, turn)) for turn in range(2)]
    presets.save("Soft", Chain.of("ceed-canny").with_settings({"sigma": 3.5, "tiles": 4}))
    cli("render", tmp_path / "in", "--preset", "soft", "--out", tmp_path / "a")
    cli(
        "render",
        tmp_path / "in",
        "--view",
        "ceed-canny",
        "--set",
        "sigma=3.5",
        "--set",
        "tiles=4",
        "--out",
        tmp_path / "b",
    )
    for file in files:
        expected = consilium.view(file, "ceed-canny", sigma=3.5, tiles=4)
        assert not np.array_equal(expected, consilium.view(file, "ceed-canny"))
        assert all(
            np.array_equal(consilium.read(tmp_path / out / f"{file.name}.png"), expected) for out in "ab"
        )
    assert len(view_names()) > 20


@pytest.mark.parametrize("name", ["chest-tb-efficientnet", "chest-tb-mobilenet", "chest-covid-mobilenet"])
def test_released_preset_on_a_members_input_opens(name):
    chain = presets.load(str(Path(__file__).parents[3] / "stored" / f"preset-1-{name}.json"))
    assert (f"{chain.task.name}-{chain.member.name}", chain.links[-2].id) == (name, "noise")


def test_released_preset_opens_and_a_spoilt_one_is_refused(tmp_path):
    stored = Path(__file__).parents[3] / "stored" / "preset-1.json"
    expected = (
        Chain.of("ceed-canny").with_step("noise", "grey")[0].switched("clahe").with_settings({"sigma": 3})
    )
    assert presets.load(str(stored)) == expected
    for change, message in (
        ({"format": 2}, "newer"),
        ({"steps": [{}]}, "damaged"),
        ({"view": "x"}, "no view"),
    ):
        (tmp_path / "a.json").write_text(json.dumps(json.loads(stored.read_text()) | change))
        with pytest.raises(UsageError, match=message):
            presets.load(str(tmp_path / "a.json"))


def test_python_api_refuses_with_the_range(small):
    assert np.array_equal(
        consilium.apply(small, "clahe", clip_limit=4), cv2.createCLAHE(4, (8, 8)).apply(small)
    )
    assert "edges/thinning" in consilium.stages(small, "ceed-canny")
    assert consilium.opinions(small, "chest-tb")[0]["task"] == "chest-tb"
    with pytest.raises(consilium.UsageError, match=r"from 0\.1 to 40"):
        consilium.apply(small, "clahe", clip_limit=99)


@pytest.mark.parametrize(("name", "scale"), [("sobel", 2**-0.5), ("prewitt", 2**-0.5), ("roberts", 1)])
def test_edge_filters_match_scikit_image(name, scale, small):
    theirs = (16 * scale * getattr(filters, name)(small.astype(float))).clip(0, 255)
    ours = edges.slope(small, name)
    ours = np.roll(ours, (-1, -1), (0, 1)) if name == "roberts" else ours
    assert np.abs(ours - theirs)[2:-2, 2:-2].max() <= 1


def test_numbers_and_the_tile_curve_match_references(store, small):
    picture = geometry.resize(small, 392, 392)
    stage = runner(picture, store).run(Chain.of("clahe"))[-1]
    found = readout.read_out(stage)
    assert found.numbers["Entropy, bits"][1] == pytest.approx(measure.shannon_entropy(stage.result), abs=1e-3)
    assert found.likeness["PSNR, dB"] == pytest.approx(metrics.peak_signal_noise_ratio(picture, stage.result))
    for centre in (73, 171, 269):  # a tile's centre takes that tile's curve alone
        _, curve = readout.tile_curve(stage.before, np.full(2, (centre + 0.5) / 392), 2, 8)
        assert curve[picture[centre, centre]] == pytest.approx(stage.result[centre, centre], abs=8)


def test_figure_names_its_parameters_and_the_sweep_moves(store, tmp_path):
    own = ChainRunner(Inference(read_image(patterns.picture_for(None)), store))
    chain = Chain.of("ceed-canny").with_settings({"sigma": 3.5})
    for name in ("a.pdf", "a.png"):
        figures.write_figure(tmp_path / name, own, chain)
    text = pypdfium2.PdfDocument(tmp_path / "a.pdf")[0].get_textpage().get_text_range()
    assert [each in text for each in ("Thinning", "sigma (pixels): 3.5", "(j)", "Not a medical device")] == [
        True
    ] * 4
    assert read_image(tmp_path / "a.png").shape[1] > 2000
    link, parameter = chain.parameters[-3]
    figures.write_animation(tmp_path / "a.gif", own, chain, link.id, parameter, "edges")
    with Pillow.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames > 20
