from dataclasses import replace

import numpy as np
import pytest

from dbt_mass import InputError, Scan
from dbt_mass.cohort.dataset import Case, Mark, read_dataset
from dbt_mass.imaging.box import Box
from dbt_mass.models.recipes import load_recipe
from dbt_mass.training.examples import prepare_examples
from dbt_mass.training.patches import PatchSampler
from dbt_mass.training.targets import UNKNOWN, mass_targets
from simulated_files import write_dataset


def test_a_box_is_a_weak_label_on_its_own_slice_and_unknown_on_the_others():
    marks = (Mark(Box(10, 10, 20, 20, z=2)), Mark(Box(40, 40, 10, 10, z=2), is_mass=False))
    targets = dict(mass_targets(Case(None, marks=marks), Scan.from_array(np.zeros((5, 60, 60)))))
    assert [targets[2][y, x] for x, y in ((20, 20), (11, 11), (5, 5), (45, 45))] == [1, UNKNOWN, 0, UNKNOWN]
    assert (targets[2] == 1).sum() == pytest.approx(np.pi * 7**2, rel=0.05)
    assert (targets[3][20, 20], targets[3][5, 5]) == (UNKNOWN, 0)


def test_labels_that_do_not_fit_their_scan_are_refused(dataset, tmp_path):
    (volume,) = read_dataset(write_dataset(tmp_path, [{"seed": 1}], depth=6))
    flat = read_dataset(dataset)[0]
    for case, cause in (
        (replace(flat, mask=volume.mask), "300 x 400 x 6 pixels, but its image is 300 x 400 x 1"),
        (replace(flat, marks=(Mark(Box(900, 0, 5, 5)),)), "outside the image"),
        (replace(volume, marks=(Mark(Box(9, 9, 5, 5)),)), "needs its slice"),
    ):
        with pytest.raises(InputError, match=cause):
            prepare_examples([case], load_recipe(), tmp_path)


def test_the_papers_patches_are_balanced_new_each_step_and_turned_by_quarters(dataset, tmp_path):
    recipe = load_recipe("lai2020", ["sampling.patch=32", "preprocess.constraint=false"])
    (example,) = prepare_examples(read_dataset(dataset)[:1], recipe, tmp_path)
    sampler = PatchSampler([example], recipe.sampling, margin=94)
    batches = [sampler(np.random.default_rng(step)) for step in range(200)]
    assert (batches[0][0].shape, batches[0][1].shape) == ((1, 1, 220, 220), (1, 1, 32, 32))
    assert np.mean([bool(labels.any()) for _, labels in batches]) == pytest.approx(0.5, abs=0.1)
    assert len({images.numpy().tobytes() for images, _ in batches}) > 170
    image, labels = (np.pad(array, 32) for array in example.load())
    windows = np.lib.stride_tricks.sliding_window_view(image, (32, 32))
    turns = set()
    for images, target in [batch for batch in batches if batch[1].any()][:20]:
        for turn in range(4):
            patch = np.rot90(images[0, 0, 94:-94, 94:-94].numpy(), turn)
            for y, x in np.argwhere(abs(windows[:, :, 16, 16] - patch[16, 16]) < 1e-4):
                if np.allclose(windows[y, x], patch, atol=1e-4):
                    assert (labels[y : y + 32, x : x + 32] == np.rot90(target[0, 0].numpy(), turn)).all()
                    turns.add(turn)
    assert turns == {0, 1, 2, 3}
