from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import deform_conv2d

from vestigia.engine.detector import bundled_detectors
from vestigia.engine.errors import TrainingError
from vestigia.training.boxes import IGNORED, box_targets
from vestigia.training.export import check_against_torch
from vestigia.training.networks.fcos import Deformable
from vestigia.training.networks.kinds import new_network
from vestigia.training.recipe import load_recipe
from vestigia.training.regions import region_loss
from vestigia.training.taught.kinds import BoxSheets
from vestigia.training.weights import restored


def test_the_deformable_convolution_equals_torchvision_s():
    torch.manual_seed(0)
    layer, features = Deformable(5).eval(), torch.randn(2, 5, 7, 9)
    torch.nn.init.normal_(layer.taps.weight, std=0.2)
    down, across, mask = layer.taps(features).split(9, 1)
    offset = 2 * torch.stack((down, across), 2).flatten(1, 2).tanh()
    expected = deform_conv2d(features, offset, layer.mix[0].weight.view(5, 5, 3, 3), padding=1, mask=mask.sigmoid())
    torch.testing.assert_close(layer(features), layer.mix[1](expected), atol=1e-5, rtol=0)


@pytest.mark.parametrize("detector", bundled_detectors(), ids=lambda detector: detector.name)
def test_a_bundled_detector_s_weights_come_back_from_its_file(detector):
    network = restored(detector)
    check_against_torch(network, detector)
    with torch.no_grad():
        network.head.bias[-1] += 1
    with pytest.raises(TrainingError, match="does not give what torch gives"):
        check_against_torch(network, detector)


def test_made_up_widths_are_refused():
    qanat = bundled_detectors()[0]
    with pytest.raises(TrainingError, match="cannot be fine-tuned"):
        restored(replace(qanat, network={"kind": "compact", "widths": [16, 10**5, 10**5, 96]}))


def box_task(**shares):
    recipe = load_recipe("boxes")
    detector = recipe.detector | {"reads": "grey", "classes": ["kiln"], "resolution_m": 1}
    return BoxSheets(replace(recipe, detector=detector, **shares), [], [], None)


@given(st.integers(0, 1000), st.sampled_from([(0, 0), (0.5, 0), (0, 0.5)]))
def test_boxes_follow_their_pixels_through_mosaic_and_mixup(seed, shares):
    torch.manual_seed(seed)
    images, corners = torch.zeros(4, 1, 64, 64), torch.randint(0, 50, (4, 2)).tolist()
    for image, (x, y) in zip(images, corners, strict=True):
        image[0, y : y + 8, x : x + 12] = 1
    boxes, known = (
        torch.tensor(np.stack(p))
        for p in zip(*(box_targets([x, y, x + 12, y + 8, 0], 64) for x, y in corners), strict=True)
    )
    images, boxes, _ = box_task(mosaic_share=shares[0], mixup_share=shares[1]).varied((images, boxes, known))
    for image, own in zip(images, boxes.long(), strict=True):
        boxed = torch.zeros(64, 64, dtype=bool)
        for left, top, right, bottom, _ in own:
            boxed[top:bottom, left:right] = True
        assert torch.equal(boxed, image[0] > 0)


@pytest.mark.parametrize(
    ("known", "box", "punished"), [(1, [], True), (0, [], False), (1, [0, 0, 64, 64, IGNORED], False)]
)
def test_a_box_on_unknown_ground_costs_nothing(known, box, punished):
    task = box_task()
    network = new_network(task.recipe.detector, task.recipe.network)
    torch.nn.init.constant_(network.head.bias, 3)
    wanted = [torch.tensor(planes)[None] for planes in box_targets(box, 64, np.full((16, 16), known))]
    assert (task.loss(network, network(torch.rand(1, 1, 64, 64)), wanted).item() > 0) == punished


@pytest.mark.parametrize("name", ["entropy_dice", "dice", "jaccard_focal"])
def test_regions_learn_nothing_from_unknown_ground_or_against_unlabelled_classes(name):
    logits, shares = torch.zeros(1, 3, 4, 4, requires_grad=True), torch.zeros(1, 3, 4, 4)
    shares[0, 0, 0], shares[0, 2, 1] = 1, 1
    region_loss(name, logits, shares, [True, False]).backward()
    assert (logits.grad[0, 0, 0] < 0).all() and (logits.grad[0, 0, 1] > 0).all() and not logits.grad[0, :, 2:].any()
    torch.testing.assert_close(logits.grad[0, 1], logits.grad[0, 2])
