"""An endless stream of training batches, each fixed by the seed, the process and the step."""

import itertools
import sys
from collections.abc import Iterator
from types import ModuleType

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from croptally.core.errors import CroptallyError
from croptally.training.augmentation.geometric import Cropper
from croptally.training.losses.targets import PADDING, Targets

Batch = tuple[Tensor, Targets]  # uint8 images (batch, side, side, 3), and their truth


class Batches(data.Dataset):
    def __init__(self, cropper: Cropper, size: int, stages: int, seed: tuple[int, ...]) -> None:
        self.cropper, self.size, self.stages, self.seed = cropper, size, stages, seed
        self.plain = False  # set for the budget's ending

    def __getitem__(self, key: tuple[int, bool]) -> Batch | CroptallyError:
        step, plain = key
        rng = np.random.default_rng((*self.seed, step))
        try:
            crops = [self.cropper.draw(rng, plain) for _ in range(self.size)]
        except CroptallyError as error:
            return error  # raised in a loader process, it would come back as a whole traceback
        most = max(1, *(len(crop.boxes) for crop in crops))
        boxes = np.zeros((self.size, most, 4), np.float32)
        stages = np.full((self.size, most), PADDING, np.int64)
        labelled = np.zeros((self.size, self.stages), bool)
        for row, crop in enumerate(crops):
            boxes[row, : len(crop.boxes)] = crop.boxes
            stages[row, : len(crop.boxes)] = crop.stages
            labelled[row, list(crop.labelled)] = True
        images = torch.from_numpy(np.stack([crop.image for crop in crops]))
        return images, Targets(*map(torch.from_numpy, (boxes, stages, labelled)))

    def stream(self, first_step: int, workers: int, device: torch.device) -> Iterator[Batch]:
        loader = data.DataLoader(
            self,
            batch_size=None,
            sampler=((step, self.plain) for step in itertools.count(first_step)),
            num_workers=workers,
            pin_memory=device.type == "cuda",
            worker_init_fn=_use_one_thread,
        )
        # A new process imports the main script, and so would run a user's call to `train` again.
        # The workers need nothing from it.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            batches = iter(loader)
        finally:
            sys.modules["__main__"] = main
        for batch in batches:
            if isinstance(batch, CroptallyError):
                raise batch
            images, targets = batch
            # Only pinned memory is safe to copy without waiting.
            images, *truth = (
                tensor.to(device, non_blocking=loader.pin_memory) for tensor in (images, *targets)
            )
            yield images, Targets(*truth)


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
