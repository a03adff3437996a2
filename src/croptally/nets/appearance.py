"""DeepSORT's appearance network. The tomato paper does not describe its own, so this is ours."""

from torch import Tensor, nn
from torch.nn import functional

SIDE = 48
EMBEDDING_WIDTH = 64
LAYERS = ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2))  # width and stride


class AppearanceNet(nn.Module):
    """From uint8 RGB (batch, 48, 48, 3) to unit-length embeddings. It runs on every box."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs, side = 3, SIDE
        for width, stride in LAYERS:
            self.layers.append(nn.Conv2d(inputs, width, 3, stride, 1, bias=False))
            self.layers.extend([nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
            inputs, side = width, side // stride
        # No pooling: fruit look alike, and differ in where their stalk, gleam and neighbours lie.
        self.project = nn.Conv2d(inputs, EMBEDDING_WIDTH, side, bias=False)
        self.spread = nn.BatchNorm2d(EMBEDDING_WIDTH, affine=False)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.layers((crops.float() / 127.5 - 1).permute(0, 3, 1, 2))
        return functional.normalize(self.spread(self.project(features)).flatten(1))
