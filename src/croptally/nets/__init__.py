"""Network blocks, backbones, necks and heads."""
